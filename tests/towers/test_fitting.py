import shutil
from dataclasses import replace
from datetime import timedelta

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from benchmarks import steps
from tests import simulated
from towerline.errors import TowerlineError
from towerline.features.slices import Slices
from towerline.gate import metrics
from towerline.graph.replay import Replay
from towerline.learning.record import Record
from towerline.ranking import fit as ranking
from towerline.ranking.config import RankerConfig
from towerline.runtime.tensorflow import tf
from towerline.state.log import Log
from towerline.towers import fit, sequence
from towerline.towers.config import TowersConfig
from towerline.towers.model import Towers
from towerline.towers.presets import PRESETS
from towerline.weights import JUDGED_TOWERS, Card

pytestmark = pytest.mark.xdist_group("towers")


def fit_towers(inputs, prepared, output, preset="default", champion=None, **settings):
    config = TowersConfig(**{"max_epochs": 6} | settings)
    fit.run(
        inputs, prepared / "features", prepared / "content", output, config, preset=preset, seed=0, champion=champion
    )
    return output


@pytest.mark.parametrize("preset", sorted(PRESETS.keys() - {"default"}))
def test_each_preset_learns_and_serves(inputs, fitted, tmp_path, preset):
    towers = fit_towers(inputs, fitted, tmp_path / "towers", preset)
    ranking.run(inputs, towers, tmp_path / "ranker", RankerConfig(queries=300), seed=0)
    epochs = Record.read(towers / "towers").epochs
    assert epochs[-1].loss < epochs[0].loss
    assert (tmp_path / "ranker/ranker").exists() == (preset == "classic")

    log, start = Log.load(inputs), Slices.read(towers).gate_start.timestamp()
    replay, (users, _) = Replay(tmp_path / "ranker", inputs, log), log.relevant(start, log.as_of, False)
    replay.move_to(start)
    lists = replay.lists(users, 10, "feed")
    assert lists.all() and len({*map(tuple, lists)}) > 10
    vectors = replay.vectors(users)
    assert vectors.shape[-1] == PRESETS[preset].width
    if PRESETS[preset].unit_length:
        np.testing.assert_allclose(np.linalg.norm(replay.recommender.vectors[1:], axis=1), 1, atol=1e-3)


def test_the_context_preset_learns_items_that_have_nothing_but_an_id(inputs, fitted, tmp_path):
    bare = replace(inputs, snapshot=shutil.copytree(inputs.snapshot, tmp_path / "snapshot"))
    items = pq.read_table(bare.snapshot / "items.parquet")
    nothing = pa.array([[]] * len(items), items.schema.field("categories").type)
    items = items.set_column(items.column_names.index("categories"), "categories", nothing)
    pq.write_table(items, bare.snapshot / "items.parquet")
    towers = Towers.load(fit_towers(bare, fitted, tmp_path / "towers", "context", max_epochs=1))
    assert towers.item_ids.numpy().any(axis=1).mean() > 0.5


def test_towers_that_were_saved_without_a_newer_variable_load(weights, tmp_path):
    shutil.copytree(weights, tmp_path, dirs_exist_ok=True)
    saved = dict(np.load(weights / "towers/variables.npz"))
    del saved["next/disliked"]
    np.savez(tmp_path / "towers/variables.npz", **saved)
    np.testing.assert_equal(Towers.load(tmp_path).values(), saved | {"next/disliked": np.zeros(64)})


def test_the_towers_recommend_items_that_they_never_saw_by_their_content(inputs, weights):
    log, slices = Log.load(inputs), Slices.read(weights)
    start = slices.gate_start.timestamp()
    replay, (users, wanted) = Replay(weights, inputs, log), log.relevant(start, log.as_of, False)
    replay.move_to(start)
    unseen = np.setdiff1d(np.flatnonzero(wanted.sum(axis=0)), log.seen.before(slices.towers_until.timestamp()).item)
    scores, taken = replay.vectors(users)[:, 0] @ replay.recommender.vectors[unseen].T, wanted[:, unseen].toarray() > 0
    assert np.nanmean(metrics.auc(scores, taken, ~taken)) > 0.7


def test_a_loss_that_is_not_finite_fails_the_step(inputs, fitted, tmp_path):
    with pytest.raises(TowerlineError, match="not finite"):
        fit_towers(inputs, fitted, tmp_path, "context", learning_rate=1e30)


def test_a_warm_start_follows_ids_and_is_never_judged_on_what_it_learned(feed, inputs, weights, tmp_path):
    """The next day's catalogue has lost some items, so rows shrink and reorder as well as grow."""
    items = pd.read_parquet(feed / "items.parquet")
    shutil.copytree(feed, tmp_path / "feed")
    items[items.index % 10 > 0].to_parquet(tmp_path / "feed/items.parquet")
    config = simulated.config(tmp_path / "feed")
    later = steps.prepare(config, simulated.AS_OF + timedelta(hours=12), tmp_path / "inputs")
    steps.describe(config, later, tmp_path)
    shutil.copytree(weights, tmp_path / "champion/weights")
    warm = fit_towers(later, tmp_path, tmp_path / "warm", champion=tmp_path / "champion")

    record, card = Record.read(warm / "towers"), Card.read(warm)
    assert record.warm and card.warm_starts == 1
    assert record.epochs[0].loss < Record.read(weights / "towers").epochs[0].loss - 0.5
    assert Card.read(weights).towers_until <= card.towers_until < Slices.read(warm).gate_start

    earlier, carried = Towers.load(weights, JUDGED_TOWERS), Towers.load(warm)
    carried.carry_over(earlier)
    ids = items.item_id[items.index % 10 > 0].to_numpy(object)
    before, after = (towers.transform.apply("item", ids) for towers in (earlier, carried))
    assert (before != after).any()
    np.testing.assert_array_equal(carried.item_ids.numpy()[after], earlier.item_ids.numpy()[before])


def test_histories_that_share_a_row_do_not_mix():
    x, rates = tf.random.stateless_normal((1, 9, 8), (0, 0)), tf.constant([0.5, 0.05])
    packed = sequence.decayed_means(x, tf.constant([[0, 0, 0, 0, 4, 4, 4, 4, 4]]), rates)
    alone = sequence.decayed_means(x[:, 4:], tf.zeros((1, 5), tf.int32), rates)
    last = sequence.decayed_means(x, tf.constant([[0, 1, 2, 3, 4, 4, 4, 4, 4]]), rates, last=True)
    np.testing.assert_allclose(packed[:, 4:], alone, atol=1e-5)
    np.testing.assert_allclose(last, alone[:, -1:], atol=1e-5)
