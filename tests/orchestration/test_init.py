import re
from pathlib import Path

from click.testing import CliRunner

from towerline import config_file
from towerline.cli.main import main


def init(*arguments):
    return CliRunner().invoke(main, ["init", *arguments], catch_exceptions=False)


def test_the_config_finds_the_tables_and_its_suggestions_are_valid(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    init("project", "--events", "logs/a: #1.csv", "--items", "gs://bucket/items.csv")
    file = tmp_path / "project/towerline.yaml"
    file.write_text(re.sub(r"(?m)^# (?=\w+:| )", "", file.read_text()))

    config = config_file.load(file, {})
    assert Path(config.locations["events"]).resolve() == tmp_path / "logs/a: #1.csv"
    assert config.locations["items"] == "gs://bucket/items.csv"
    assert config.pipeline == str(tmp_path / "project/pipeline.py")
    assert config.deploy.vertex
    assert config.deploy.schedules.keys() == {"train", "refresh"}


def test_edits_to_the_copy_reach_the_service(tmp_path, towerline, vertex):
    init(str(tmp_path / "mine"))
    component, dag = tmp_path / "mine/components/label.py", tmp_path / "mine/pipeline.py"
    component.write_text(component.read_text().replace("    from towerline", "    'edited'\n    from towerline", 1))
    dag.write_text(
        dag.read_text()
        .replace("skip_health_check: bool", "lenient: bool")
        .replace(", skip_health_check,", ", lenient,")
    )

    assert towerline(vertex, "submit", "--pipeline", str(dag)).exit_code == 0
    [run] = vertex.runs
    assert "edited" in str(run["pipelineSpec"]["deploymentSpec"]["executors"]["exec-label"])
    assert "skip_health_check" not in vertex.arguments(run)


def test_nothing_is_overwritten(tmp_path):
    (tmp_path / "pipeline.py").write_text("mine")
    assert init(str(tmp_path)).exit_code == 2
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("pipeline.py", "mine")]
