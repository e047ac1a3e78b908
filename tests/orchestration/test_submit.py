import json

import pytest

from tests.storage.buckets import gcs_emulator
from towerline.releases.history import History
from towerline.storage.open import open_store


@pytest.fixture(scope="module")
def history():
    with gcs_emulator() as bucket:
        yield History(open_store(f"{bucket.uri}/news"))


def tasks(spec):
    dags = [spec["root"], *spec["components"].values()]
    return {name: task for dag in dags for name, task in dag.get("dag", {}).get("tasks", {}).items()}


def test_kubeflow_gets_the_run_with_its_token_namespace_and_secrets(towerline, kubeflow, monkeypatch):
    monkeypatch.setenv("TOWERLINE_KUBEFLOW_TOKEN", "letmein")
    result = towerline(kubeflow, "submit", s3={"secret": "s3-keys"}, webhook_secret="hook")

    [run], [experiment] = kubeflow.runs, kubeflow.experiments
    assert result.exit_code == 0
    assert result.output == f"Started {run['display_name']}: {kubeflow.url}/#/runs/details/{run['run_id']}\n"
    assert (experiment["display_name"], experiment["namespace"]) == ("news", "team")
    assert (run["experiment_id"], run["service_account"]) == (experiment["experiment_id"], "runner")
    assert {request["authorization"] for request in kubeflow.requests} == {"Bearer letmein"}
    executors = run["pipeline_spec"]["platform_spec"]["platforms"]["kubernetes"]["deploymentSpec"]["executors"]
    secrets = {name: {each["secretName"] for each in executor["secretAsEnv"]} for name, executor in executors.items()}
    assert secrets.pop("exec-notify") == {"s3-keys", "hook"}
    assert set(map(frozenset, secrets.values())) == {frozenset({"s3-keys"})}


def test_vertex_gets_the_run_with_its_account_resources_and_caching(towerline, vertex):
    steps = {"fit_towers": {"cpu": 8, "accelerator": "NVIDIA_TESLA_T4"}}
    result = towerline(vertex, "submit", "--as-of", "2026-01-02", steps=steps, resources={"memory": "12G"})

    [run] = vertex.runs
    assert result.exit_code == 0
    assert run["serviceAccount"] == "pipeline@acme.iam.gserviceaccount.com"
    assert run["runtimeConfig"]["gcsOutputDirectory"] == "gs://bucket/news/artifacts"
    assert vertex.arguments(run)["as_of"].startswith("2026-01-02T00:00:00")
    executors = run["pipelineSpec"]["deploymentSpec"]["executors"]
    assert {each["container"]["image"] for each in executors.values()} == {"example.com/pipeline:1"}
    resources = executors["exec-fit-towers"]["container"]["resources"]
    assert (resources["resourceCpuLimit"], resources["resourceMemoryLimit"]) == ("8", "12G")
    assert resources["accelerator"]["resourceType"] == "NVIDIA_TESLA_T4"
    cached = {name for name, task in tasks(run["pipelineSpec"]).items() if task.get("cachingOptions")}
    assert "fit-towers" in cached
    assert not cached & {"resolve", "push", "notify"}


def test_refresh_is_submitted_without_training(towerline, vertex):
    towerline(vertex, "submit", "--refresh")
    names = set(tasks(vertex.runs[0]["pipelineSpec"]))
    assert "push" in names
    assert "fit-towers" not in names


def test_a_run_by_hand_has_the_horizon_of_the_schedules(towerline, kubeflow):
    towerline(kubeflow, "submit", schedules={"train": "0 */6 * * *"})
    assert json.loads(kubeflow.arguments(kubeflow.runs[0])["config"])["horizon"] == "6h"


@pytest.mark.parametrize(
    ("outcome", "status"), [({"release": 7, "message": "Published 7"}, 0), ({"message": "Kept the champion"}, 3)]
)
def test_waiting_passes_on_what_was_published(towerline, service, history, outcome, status):
    service.on_submit = lambda arguments: history.start("train", arguments["run_id"], **outcome)
    service.states = ["running", "succeeded"]
    result = towerline(service, "submit", "--wait")
    assert result.exit_code == status
    assert outcome["message"] in result.output


def test_a_green_run_without_a_record_is_no_success(towerline, vertex, history):
    vertex.states = ["succeeded"]
    result = towerline(vertex, "submit", "--wait")
    assert result.exit_code == 1
    assert "no outcome" in result.output


@pytest.mark.parametrize("state", ["failed", "cancelled"])
def test_waiting_outlasts_an_outage_and_ends_when_the_run_does(towerline, service, state):
    service.on_submit = lambda _: service.faults.update(GET=[503, 502, 429])
    service.states = ["running", state]
    result = towerline(service, "submit", "--wait")
    assert result.exit_code == 1
    assert state in result.output


def test_waiting_ends_at_the_timeout_and_leaves_the_run(towerline, kubeflow):
    result = towerline(kubeflow, "submit", "--wait", "--timeout", "0")
    assert result.exit_code == 1
    assert "the run goes on" in result.output


def test_a_refusal_is_shown_in_the_services_own_words(towerline, service):
    service.faults["POST"] = [403]
    result = towerline(service, "submit")
    assert result.exit_code == 1
    assert "403" in result.output
    assert "Told to refuse" in result.output


def test_a_service_that_is_down_is_named(towerline, service):
    service.__exit__()
    result = towerline(service, "submit")
    assert result.exit_code == 1
    assert "Could not start the run" in result.output


@pytest.mark.parametrize(
    ("options", "deploy", "named"),
    [
        (["--root", "local"], {}, "`root`"),
        (["--items", "items.csv"], {}, "`data.items.path`"),
        (["--root", "s3://bucket"], {}, "gs:// only"),
        ([], {"image": None}, "`deploy.image`"),
        ([], {"vertex": None}, "`deploy.kubeflow`"),
        ([], {"steps": {"fit_tower": {}}}, "fit_tower"),
    ],
)
def test_what_could_not_run_is_refused_before_any_request(towerline, vertex, options, deploy, named):
    result = towerline(vertex, "submit", *options, **deploy)
    assert result.exit_code == 2
    assert named in result.output
    assert not vertex.requests
