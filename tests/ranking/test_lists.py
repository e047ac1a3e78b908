from dataclasses import replace

import numpy as np
import pytest

from towerline.features.slices import Slices
from towerline.graph.replay import Replay
from towerline.ranking.config import RankerConfig
from towerline.ranking.lists import lists
from towerline.state.log import Log


def test_lists_end_before_the_gate_and_correct_for_logged_propensities(inputs, fitted):
    """A third of the items were shown a quarter as readily as the rest."""
    log, slices = Log.load(inputs), Slices.read(fitted / "towers")
    propensity = np.where(log.seen.item % 3 == 0, 0.1, 0.4).astype(np.float32)
    replay = Replay(fitted / "towers", inputs, replace(log, seen=replace(log.seen, propensity=propensity)))
    bounds = slices.towers_until.timestamp(), slices.gate_start.timestamp()
    plain, corrected = (
        lists(replay, *bounds, RankerConfig(queries=200, max_inverse_propensity=cap), np.random.default_rng(0))
        for cap in (1, 10)
    )
    assert plain.time.max() < bounds[1]
    ratios = corrected.gain[plain.gain > 0] / plain.gain[plain.gain > 0]
    assert set(ratios.round(3)) == {1, 4}
    assert (ratios > 2).mean() == pytest.approx(1 / 3, abs=0.15)


def test_a_log_without_new_users_still_gives_lists_for_strangers(inputs, fitted):
    log, slices = Log.load(inputs), Slices.read(fitted / "towers")
    regulars = log.by_user.counts(log.seen.time[len(log.seen) // 20]) > 0
    replay = Replay(fitted / "towers", inputs, replace(log, seen=log.seen[regulars[log.seen.user]]))
    bounds = slices.towers_until.timestamp(), slices.gate_start.timestamp()
    found = lists(replay, *bounds, RankerConfig(queries=600), np.random.default_rng(0))
    strangers = found.signals[:, 0, replay.recommender.ranker.signals.index("activity/new")] > 0
    assert 0.02 < strangers.mean() < 0.12
    assert found.gain[strangers].any()
