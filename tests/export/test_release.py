import gzip
import shutil

import numpy as np
import pandas as pd
import pytest

from benchmarks import steps
from tests import simulated
from towerline.errors import TowerlineError
from towerline.export import probe, sources
from towerline.export import release as exporting
from towerline.features.transform import Transform
from towerline.graph.config import ServingConfig
from towerline.graph.replay import Replay
from towerline.graph.signatures import CONTENT_SIGNATURES, SIGNATURES
from towerline.state.log import Log

pytestmark = pytest.mark.xdist_group("export")


def test_signatures_have_defaults_and_only_stock_operations(release):
    from tensorflow.core.protobuf import saved_model_pb2

    for folder, signatures in ((release, SIGNATURES), (release / "content", CONTENT_SIGNATURES)):
        [graph] = saved_model_pb2.SavedModel.FromString((folder / "saved_model.pb").read_bytes()).meta_graphs
        for name, signature in signatures.items():
            assert set(graph.signature_def[name].defaults) == set(signature.inputs)
        used = {op.name for op in graph.meta_info_def.stripped_op_list.op}
        assert "TopKV2" in used and not [name for name in used if "PyFunc" in name or "Xla" in name or ">" in name]


def test_a_moved_release_loads_in_plain_tensorflow_and_a_damaged_one_is_refused(release, tmp_path):
    moved = shutil.copytree(release, tmp_path / "moved", ignore=shutil.ignore_patterns("inputs", "weights"))
    next((moved / "content/variables").glob("*.data-*")).write_bytes(b"cut short")
    with probe.prober() as prober:
        prober.send(moved)
        assert (prober.receive(SIGNATURES)["feed"]["item_id"] != "").all()
        prober.send(moved / "content")
        with pytest.raises(TowerlineError, match="does not run in a fresh process"):
            prober.receive(CONTENT_SIGNATURES)


def test_an_export_that_disagrees_with_the_trained_model_is_refused(inputs, fitted, tmp_path, monkeypatch):
    scores = Replay.scores
    monkeypatch.setattr(Replay, "scores", lambda *asked: scores(*asked) + 0.1)
    with pytest.raises(TowerlineError, match="scores differ from the trained model's"):
        exporting.run(inputs, fitted / "content", tmp_path, ServingConfig())


def test_an_erased_user_is_in_nothing_that_a_release_keeps(feed, inputs, weights, tmp_path):
    erased, other = pd.read_parquet(feed / "events.parquet").user_id.value_counts().index[:2]
    kept, kept_weights = sources.keep(inputs, weights, tmp_path, {erased})
    assert erased not in Log.load(kept).user_ids and other in Log.load(kept).user_ids
    assert erased.encode() not in gzip.decompress((kept_weights / "transform/assets/user.tfrecord.gz").read_bytes())
    before, after = (Transform(each / "transform").apply("user", [erased, other]) for each in (weights, kept_weights))
    assert before.all() and after.tolist() == [0, before[1]]


def test_later_rows_change_no_artifact_and_a_seed_gives_the_same_recommendations(
    feed, inputs, weights, release, tmp_path
):
    from towerline.serving.open import open_recommender

    (tmp_path / "feed").mkdir()
    for name, time in {"events": "timestamp", "items": "published_at", "users": "valid_from"}.items():
        table = pd.read_parquet(feed / f"{name}.parquet")
        later = table.sample(frac=0.3, random_state=0).assign(**{time: simulated.AS_OF})
        changes = {"events": {"event": "dismiss"}, "items": {"title": "Rewritten"}, "users": {"country": "AQ"}}[name]
        later = pd.concat([later.assign(**changes), later.assign(**{table.columns[0]: "new " + later.iloc[:, 0]})])
        pd.concat([later, table]).to_parquet(tmp_path / f"feed/{name}.parquet", index=False)
    config = simulated.config(tmp_path / "feed")
    again = steps.prepare(config, simulated.AS_OF, tmp_path / "inputs")
    exporting.run(again, steps.fit(config, again, tmp_path / "fitted"), tmp_path / "release", config.serving)

    # Left out: how long the fits took, and graphs, whose node names count up within a process.
    for path in release.rglob("*"):
        twin = tmp_path / "release" / path.relative_to(release)
        if path.suffix == ".npz":
            np.testing.assert_equal(dict(np.load(path)), dict(np.load(twin)))
        elif path.suffix in (".npy", ".parquet", ".json", ".gz") and path.name != "fit.json":
            assert path.read_bytes() == twin.read_bytes(), path
    ours, theirs = (open_recommender(folder) for folder in (release, tmp_path / "release"))
    for first, second in zip(
        *(each.recommend_each(ours.users(), at=simulated.AS_OF) for each in (ours, theirs)), strict=True
    ):
        assert first[1].items == second[1].items
