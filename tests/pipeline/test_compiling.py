import json
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from kfp import compiler, components, dsl

from components.ingest import ingest
from components.label import label
from towerline import config_file
from towerline.bundled import BUNDLED
from towerline.errors import InputError
from towerline.orchestration import dag
from towerline.orchestration.arguments import arguments
from towerline.orchestration.resolve import from_parameters

NEVER_CACHED = {"resolve", "check-feed", "report", "push", "notify"}
CLOUD = {
    "root": "s3://bucket/root",
    "data.events.path": "s3://bucket/events/*.parquet",
    "deploy.image": "registry.example.com/towerline:1.2",
    "deploy.s3": {"endpoint": "http://store:9000", "secret": "store-keys"},
    "deploy.steps.fit_towers": {"cpu": "8", "accelerator": "nvidia.com/gpu", "retries": 3},
    "deploy.webhook_secret": "hook",
}


def compiled(folder, which="train", **overrides):
    dag.compile(config_file.load(None, CLOUD | overrides), which, folder / "pipeline.yaml")
    return list(yaml.safe_load_all((folder / "pipeline.yaml").read_text()))


def steps(spec):
    graphs = [part["dag"] for part in (spec["root"], *spec["components"].values()) if "dag" in part]
    tasks = {name: task for graph in graphs for name, task in graph["tasks"].items()}
    return {name: task for name, task in tasks.items() if f"exec-{name}" in spec["deploymentSpec"]["executors"]}


@pytest.fixture(scope="module")
def training(tmp_path_factory):
    return compiled(tmp_path_factory.mktemp("compiled"))


def test_kfps_own_command_takes_the_file(training, tmp_path):
    command = [Path(sys.executable).with_name("kfp"), "dsl", "compile", "--py", BUNDLED / "pipeline.py"]
    subprocess.run([*command, "--output", "plain.yaml"], cwd=tmp_path, check=True, capture_output=True)
    assert steps(yaml.safe_load((tmp_path / "plain.yaml").read_text())).keys() == steps(training[0]).keys()


def test_steps_that_touch_the_root_are_never_cached(training):
    tasks = steps(training[0])
    assert {name for name, task in tasks.items() if not task["cachingOptions"].get("enableCache")} == NEVER_CACHED


def test_the_config_gives_image_resources_secrets_and_defaults(training):
    spec, platform = training
    containers = {name: executor["container"] for name, executor in spec["deploymentSpec"]["executors"].items()}
    assert {container["image"] for container in containers.values()} == {CLOUD["deploy.image"]}
    assert containers["exec-fit-towers"]["resources"]["resourceCpuLimit"] == "8"
    assert [name for name, container in containers.items() if "accelerator" in container["resources"]] == [
        "exec-fit-towers"
    ]
    assert steps(spec)["fit-towers"]["retryPolicy"]["maxRetryCount"] == 3
    executors = platform["platforms"]["kubernetes"]["deploymentSpec"]["executors"]
    assert [name for name in containers if "store-keys" not in json.dumps(executors[name])] == []
    assert [name for name in containers if '"hook"' in json.dumps(executors[name])] == ["exec-notify"]
    defaults = {name: found["defaultValue"] for name, found in spec["root"]["inputDefinitions"]["parameters"].items()}
    assert (defaults["root"], defaults["events"], defaults["as_of"]) == (CLOUD["root"], CLOUD["data.events.path"], "")


def test_every_input_is_documented(training):
    spec = training[0]
    parts = {"root": spec["root"], **{name: spec["components"][f"comp-{name}"] for name in steps(spec)}}
    undocumented = [
        f"{part}.{name}"
        for part, component in parts.items()
        for inputs in component["inputDefinitions"].values()
        for name, definition in inputs.items()
        if not definition.get("description")
    ]
    assert undocumented == []


def test_the_report_has_the_artifact_types_that_the_uis_show(training):
    outputs = training[0]["components"]["comp-report"]["outputDefinitions"]["artifacts"].values()
    titles = {output["artifactType"]["schemaTitle"] for output in outputs}
    assert titles == {"system.HTML", "system.Markdown", "system.ClassificationMetrics"}


def test_refresh_reuses_components_and_fits_nothing(training, tmp_path):
    names = steps(compiled(tmp_path, "refresh")[0]).keys()
    assert {"export", "push", "check-feed"} < names < steps(training[0]).keys()
    assert not [name for name in names if name.startswith(("fit", "gate"))]


def test_components_load_into_someone_elses_pipeline(tmp_path):
    for component in (ingest, label):
        compiler.Compiler().compile(component, str(tmp_path / f"{component.name}.yaml"))
    first, second = (components.load_component_from_file(tmp_path / f"{name}.yaml") for name in ("ingest", "label"))

    @dsl.pipeline
    def theirs(config: str):
        second(snapshot=first(config=config, as_of="2024-05-01", fingerprint="1").outputs["snapshot"])

    assert set(theirs.pipeline_spec.root.dag.tasks) == {"ingest", "label"}


def test_a_misspelt_step_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"names fit_tower; the steps are: .*fit_towers"):
        compiled(tmp_path, **{"deploy.steps.fit_tower.cpu": "4"})


def test_a_users_copy_of_the_dag_is_compiled_and_its_faults_are_placed(tmp_path):
    copy, source = tmp_path / "mine.py", (BUNDLED / "pipeline.py").read_text()
    copy.write_text(source.replace("        uncached(report(", "        # uncached(report("))
    assert "report" not in steps(compiled(tmp_path, pipeline=str(copy))[0])
    copy.write_text("\nimport absent\n")
    with pytest.raises(InputError, match=r"mine\.py, line 2: ModuleNotFoundError"):
        compiled(tmp_path, pipeline=str(copy))


def test_text_that_engines_would_rewrite_reaches_the_steps_unchanged():
    odd = "/data/python3/{{$}}/[[ScheduledTime]]\\u0033.csv"
    config = config_file.load(None, {"root": "/root", "data.events.path": odd, "data.events.columns.item_id": odd})
    values = arguments(config)
    assert not [trigger for trigger in ("python3", "{{", "[[") if trigger in json.dumps(values)]
    assert from_parameters(values["config"], values["root"], events=values["events"]) == config
