import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.releases.publishing import small_export
from tests.releases.scenes import Scene
from towerline.errors import NotFoundError


def test_hourly_refreshes_do_not_defeat_a_nightly_run(any_scene):
    any_scene.train("monday", 0)
    nightly = any_scene.begin_training("tuesday", 24)
    for hour in (25, 26, 27):
        any_scene.refresh(hour)
        assert any_scene.pair() == ("monday", hour)
    assert any_scene.finish(nightly).release == 5
    assert any_scene.pair() == ("tuesday", 27)


def test_a_release_that_nothing_overtook_is_not_exported_again(scene):
    scene.train("monday", 0)
    assert scene.finish(scene.begin_training("tuesday", 24), export=None).release == 2
    assert scene.finish(scene.begin_refresh(25), export=None).release == 3


def test_a_refresh_that_lands_during_the_second_export_is_carried_over_too(scene):
    scene.train("monday", 0)
    nightly, late = scene.begin_training("tuesday", 24), [26]
    scene.refresh(25)

    def export(*arguments):
        small_export(*arguments)
        if late:
            scene.refresh(late.pop())

    scene.finish(nightly, export)
    assert scene.pair() == ("tuesday", 26)


def test_a_refresh_that_training_overtook_goes_out_under_the_new_weights(scene):
    scene.train("monday", 0)
    refresh = scene.begin_refresh(25)
    scene.train("tuesday", 24)
    scene.finish(refresh)
    assert scene.pair() == ("tuesday", 25)


def test_a_backfill_replaces_neither_weights_nor_state(scene):
    scene.train("tuesday", 24)
    assert "backfill" in scene.train("monday", 0).message
    assert "newer state" in scene.refresh(23).message
    assert scene.pair() == ("tuesday", 24)
    assert scene.stored() == [1]


def test_at_the_same_time_the_data_that_was_read_last_serves(scene):
    scene.train("monday", 0)
    slow = scene.begin_refresh(1)
    assert scene.refresh(1).release
    assert scene.finish(slow).release is None
    assert scene.refresh(1).release


def test_rollback_returns_to_earlier_weights_under_the_current_state(any_scene):
    for name, hour in (("monday", 0), ("tuesday", 24), ("wednesday", 48)):
        any_scene.train(name, hour)
    any_scene.refresh(49)
    any_scene.rollback()
    assert any_scene.pair() == ("tuesday", 49)
    any_scene.rollback()
    assert any_scene.pair() == ("monday", 49)
    with pytest.raises(NotFoundError, match="No weights older"):
        any_scene.rollback()
    any_scene.rollback(to=3)
    assert any_scene.pair() == ("wednesday", 49)


def test_a_rollback_stays_in_force_against_runs_already_under_way(scene):
    scene.train("monday", 0)
    scene.train("tuesday", 24)
    nightly, refresh = scene.begin_training("wednesday", 48), scene.begin_refresh(49)
    scene.rollback()
    assert scene.finish(nightly).release is None
    scene.finish(refresh)
    assert scene.pair() == ("monday", 49)
    scene.train("thursday", 72)
    assert scene.pair() == ("thursday", 72)


def test_a_content_model_never_replaces_personalized_weights(scene):
    assert scene.train("content", 0, kind="content").release
    assert scene.train("personalized", 1).release
    assert scene.train("content again", 2, kind="content").release is None


def test_an_erasure_reaches_runs_under_way_and_rollbacks(scene):
    scene.train("monday", 0)
    nightly = scene.begin_training("tuesday", 24)
    scene.registry.erase("007")
    scene.finish(nightly)
    assert scene.serving() == {"weights": "tuesday", "state": "24", "erased": ["007"]}
    scene.rollback()
    assert scene.serving() == {"weights": "monday", "state": "24", "erased": ["007"]}


def test_a_retried_push_does_not_publish_twice(scene):
    proposal = scene.begin_training("monday", 0)
    assert scene.finish(proposal).release == 1
    scene.refresh(1)
    assert scene.finish(proposal).release == 1
    assert scene.pair() == ("monday", 1)


_MOVES = st.tuples(st.sampled_from(["train", "refresh", "finish", "finish", "rollback"]), st.integers(0, 9))


@settings(max_examples=25, deadline=None, derandomize=True, database=None)
@given(st.lists(_MOVES, min_size=6, max_size=14))
def test_in_any_interleaving_state_never_goes_back_and_only_a_rollback_takes_weights_back(moves):
    with tempfile.TemporaryDirectory() as scratch:
        scene, under_way = Scene(Path(scratch, "root"), Path(scratch), keep_weights=2), []
        scene.train("0", 0)
        for move, number in moves:
            weights, state = scene.pair()
            pointer = scene.registry.require()
            if move == "train":
                under_way.append(scene.begin_training(str(number), number))
            elif move == "refresh":
                under_way.append(scene.begin_refresh(number))
            elif move == "finish" and under_way:
                proposal = under_way.pop(number % len(under_way))
                scene.finish(proposal)
                assert int(scene.pair()[0]) >= int(weights)
                assert proposal.cause == "train" or scene.pair()[0] == weights
            elif move == "rollback" and pointer.kept[0].weights < pointer.weights:
                scene.rollback()
            assert scene.pair()[1] >= state
            assert scene.stored() == [kept.version for kept in scene.registry.require().kept]
