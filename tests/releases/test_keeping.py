import json
import shutil

import pytest
from click.testing import CliRunner

from tests.releases.publishing import small_export
from towerline.cli.main import main
from towerline.errors import NotFoundError
from towerline.gate.verdict import Verdict
from towerline.inputs import Inputs
from towerline.releases import candidates, history, overrides
from towerline.releases.history import History


def towerline(scene, *words):
    return CliRunner().invoke(main, [words[0], "--root", scene.root, *words[1:]])


def refuse(scene, name, hour):
    """Leave a candidate as the report step does after a refusal."""
    proposal = scene.begin_training(name, hour)
    verdict = Verdict(kind="none", reasons=["Worse than the champion."], as_of=proposal.weights.as_of)
    record = History(scene.store).start("train", name, judgement=verdict, message="Refused.")
    weights, folder = proposal.weights.model_copy(update={"verdict": verdict}), proposal.folder
    candidates.keep(
        scene.store, record.key, weights, proposal.state, folder / "weights", Inputs.under(folder / "inputs")
    )


def catch_up(inputs, folder, output, weights):
    shutil.copytree(folder, output)
    return weights


def test_retention_counts_weights_and_not_refreshes(scene):
    scene.keep_weights = 2
    scene.train("monday", 0)
    scene.train("tuesday", 24)
    for hour in range(25, 31):
        scene.refresh(hour)
    assert scene.stored() == [1, 2, 7, 8]
    scene.train("wednesday", 48)
    assert scene.stored() == [2, 8, 9]


def test_a_pinned_release_outlives_retention_until_it_is_unpinned(scene):
    scene.keep_weights = 1
    scene.train("0", 0)
    assert towerline(scene, "pin", "1").exit_code == 0
    for hour in (1, 2, 3):
        scene.train(str(hour), hour)
    assert scene.stored() == [1, 3, 4]
    assert towerline(scene, "unpin", "1").exit_code == 0
    scene.refresh(4)
    assert scene.stored() == [4, 5]
    gone = towerline(scene, "pin", "1")
    assert (gone.exit_code, gone.stderr) == (2, "Error: There is no release 1; these are kept: 4, 5\n")


def test_tensorflow_servings_config_names_only_the_serving_release(scene):
    from google.protobuf import text_format
    from tensorflow_serving.config.model_server_config_pb2 import ModelServerConfig

    scene.train("monday", 0)
    scene.refresh(1)
    [model] = text_format.Parse(scene.store.read("models.config"), ModelServerConfig()).model_config_list.config
    assert (model.base_path, list(model.model_version_policy.specific.versions)) == (f"{scene.root}/releases", [2])


def test_a_promotion_over_the_verdict_is_recorded_and_keeps_newer_state(any_scene):
    any_scene.train("monday", 0)
    refuse(any_scene, "tuesday", 24)
    any_scene.refresh(25)
    outcome = overrides.promote(any_scene.registry, catch_up, small_export, run_id=None, reason="a known outage")
    assert any_scene.pair() == ("tuesday", 25)
    weights = any_scene.registry.manifest(outcome.release).weights
    assert (weights.verdict.kind, weights.promoted_because) == ("none", "a known outage")
    [record] = History(any_scene.store).latest(1)
    assert (record.cause, record.note, record.release) == ("promote", "a known outage", outcome.release)


def test_only_the_latest_refused_candidates_can_be_promoted(scene):
    for hour, name in enumerate(("first", "second", "third")):
        refuse(scene, name, hour)
    with pytest.raises(NotFoundError, match="these did: second, third"):
        overrides.promote(scene.registry, catch_up, small_export, run_id="first", reason="why not")
    overrides.promote(scene.registry, catch_up, small_export, run_id="second", reason="why not")
    assert scene.pair() == ("second", 1)


def test_models_lists_releases_and_verdicts(scene):
    assert json.loads(towerline(scene, "models", "--json").stdout)["current"] is None
    scene.train("monday", 0, kind="content")
    scene.refresh(1)
    refuse(scene, "tuesday", 24)
    listed = json.loads(towerline(scene, "models", "--json").stdout)
    assert (listed["current"], listed["kind"]) == (2, "content")
    assert [(release["version"], release["weights"]) for release in listed["releases"]] == [(1, 1), (2, 1)]
    text = towerline(scene, "models").stdout
    assert "Worse than the champion." in text
    assert "towerline promote --run tuesday" in text


def test_refreshes_do_not_push_verdicts_out_of_the_history(scene, monkeypatch):
    monkeypatch.setattr(history, "_KEPT", 2)
    records = History(scene.store)
    for cause, run_id in [("train", "a"), ("train", "b"), ("train", "c"), *[("refresh", "hourly")] * 5]:
        records.start(cause, run_id)
    assert [record.run_id for record in records.latest(10)] == ["c", "b"]
    assert len(scene.store.list("history/")) == 4


def test_block_unblock_and_erase_keep_ids_as_text(scene):
    assert towerline(scene, "block", "007").exit_code == 2, "a root without releases is probably misspelt"
    scene.train("monday", 0)
    towerline(scene, "block", "007", "7", "a b")
    towerline(scene, "unblock", "7")
    towerline(scene, "erase", "null")
    assert (scene.registry.blocked(), scene.registry.erased()) == ({"007", "a b"}, {"null"})
    assert towerline(scene, "unblock", "never blocked").exit_code == 2
