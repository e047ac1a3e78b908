from datetime import UTC, datetime, timedelta
from itertools import count

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from towerline.errors import InputError
from towerline.labeling import run as labeling
from towerline.labeling.config import LabelsConfig
from towerline.runtime.beam_config import BeamConfig
from towerline.tables import ingest
from towerline.tables.config import DataConfig
from towerline.tables.events import EVENTS

START = datetime(2024, 3, 1, tzinfo=UTC)
COLUMNS = (
    "user_id",
    "item_id",
    "event",
    "timestamp",
    "value",
    "session_id",
    "visible_ms",
    "visible_fraction",
    "position",
    "propensity",
)


def at(minute):
    return START + timedelta(minutes=minute)


def event(kind, minute, user="u", item="a", **others):
    return dict.fromkeys(COLUMNS) | {"user_id": user, "item_id": item, "event": kind, "timestamp": at(minute), **others}


@pytest.fixture
def label(tmp_path):
    """Ingest and label events; return the counts, observations and impressions."""
    numbers = count()

    def run(events, as_of=1000, rows_a_shard=1000, options=(), **settings):
        folder = tmp_path / str(next(numbers))
        folder.mkdir()
        pq.write_table(pa.Table.from_pylist(events), folder / "log.parquet")
        ingest.run(DataConfig(events={"path": str(folder / "log.parquet")}), at(as_of), folder)
        counts = labeling.run(
            folder, folder, LabelsConfig(**settings), BeamConfig(options=options), rows_a_shard=rows_a_shard
        )
        return counts, *(
            pq.read_table(folder / f"{name}.parquet").to_pylist() for name in ("observations", "impressions")
        )

    return run


def picked(rows, *names):
    return [tuple(row[name] for name in names) for row in rows]


def test_each_kind_has_its_label_and_confidence(label):
    cases = [
        ("view", None, 0.5, 0.25, True),
        ("view", 0.125, 0.125, 0.25, True),
        ("view", 40, 0.5, 0.25, True),
        ("share", None, 0.75, 1, True),
        ("purchase", None, 1, 2, True),
        ("rating", 4, 0.75, 5, True),
        ("rating", 3, 0.5, 5, False),
        ("dismiss", None, 0, 5, False),
        ("like", None, 0.75, 3, True),
        ("impression", None, 0, pytest.approx(0.1), False),
    ]
    events = [event(kind, 0, item=str(number), value=value) for number, (kind, value, *_) in enumerate(cases)]
    _, rows, _ = label(events, evidence={"like": {"confidence": 3}})
    assert picked(rows, "label", "confidence", "positive") == [case[2:] for case in cases]


def test_a_visit_keeps_its_strongest_evidence_from_the_time_it_is_known(label):
    counts, rows, _ = label([event("view", 0), event("like", 20), event("view", 50), event("view", 81)])
    assert picked(rows, "event", "valid_until", "visit") == [("view", at(20), 0), ("like", None, 0), ("view", None, 3)]
    assert counts["dropped_no_stronger_in_visit"] == 1


def test_a_session_is_a_visit_however_long_it_idles(label):
    _, rows, _ = label(
        [event("view", 0, session_id="s"), event("view", 1, session_id="t"), event("view", 500, session_id="s")]
    )
    assert picked(rows, "row", "visit") == [(0, 0), (1, 1)]


def test_dismissal_beats_the_latest_rating_which_beats_implicit_evidence(label):
    kinds = [("click", None), ("rating", 5), ("purchase", None), ("rating", 2), ("dismiss", None), ("rating", 5)]
    counts, rows, _ = label([event(kind, 100 * step, value=value) for step, (kind, value) in enumerate(kinds)])
    assert picked(rows, "row", "valid_until") == [(0, at(100)), (1, at(300)), (3, at(400)), (4, None)]
    assert (counts["dropped_after_rating"], counts["dropped_after_dismissal"]) == (1, 1)


def test_an_impression_is_ignored_only_when_seen_and_its_window_has_passed(label):
    events = [
        event("impression", 0, item="ignored", visible_ms=1000, visible_fraction=0.5),
        event("impression", 0, item="brief", visible_ms=999),
        event("impression", 0, item="hidden", visible_fraction=0.4),
        event("impression", 0, item="clicked", position=3, propensity=0.25),
        event("impression", 0, user=None),
        event("click", 30, item="clicked"),
        event("impression", 70, item="open"),
    ]
    _, rows, impressions = label(events, as_of=100)
    assert picked(rows, "item_id", "known_at", "position", "propensity") == [
        ("ignored", at(30), None, None),
        ("clicked", at(30), 3, 0.25),
    ]
    assert [row["engaged"] for row in impressions] == [False, None, None, True, None, None]


def test_a_click_with_the_time_of_its_impression_counts_in_either_order(label):
    _, rows, impressions = label(
        [event("click", 0), event("impression", 0), event("impression", 0, "v"), event("click", 0, "v")]
    )
    assert picked(rows, "event") == [("click",), ("click",)]
    assert picked(impressions, "engaged") == [(True,), (True,)]


def test_lateness_keeps_a_delayed_click_from_turning_into_a_negative(label):
    undelivered = [event("impression", 0)]
    assert label(undelivered, as_of=60)[0]["observed_impression"] == 1
    assert label(undelivered, as_of=60, lateness="1h")[1] == []
    assert picked(label(undelivered, as_of=91, lateness="1h")[1], "known_at") == [(at(90),)]


def test_anonymous_events_do_not_overrule_each_other(label):
    _, rows, _ = label([event("dismiss", 0, None), event("view", 1, None), event("view", 2, None)])
    assert picked(rows, "user_id", "valid_until") == [(None, None)] * 3


def test_a_log_of_only_negatives_at_one_time_has_no_positives(label):
    counts, rows, _ = label([event("rating", 0, value=1), event("dismiss", 0), event("dismiss", 0, item="b")])
    assert counts["positives"] == 0
    assert picked(standing(rows, at(1)), "item_id", "event") == [("a", "dismiss"), ("b", "dismiss")]


def test_ratings_off_the_scale_show_what_was_found(label):
    with pytest.raises(InputError, match=r"from 0.5 to 10, but the scale is 1 to 5.*labels.rating_scale"):
        label([event("rating", 0, value=0.5), event("rating", 1, value=10)])


def random_log(seed, rows=1500):
    """Few items and coarse times, so that rules collide and ties abound."""
    random = np.random.default_rng(seed)
    kinds = [*EVENTS, *["impression"] * 12, *["view"] * 4]
    return [
        event(
            kind := kinds[random.integers(len(kinds))],
            int(minute),
            user=None if random.random() < 0.1 else f"u{random.integers(30)}",
            item=f"i{random.integers(4)}",
            value=float(random.integers(1, 6)) if kind == "rating" else random.integers(5) / 4,
            session_id=f"s{random.integers(3)}" if random.random() < 0.3 else None,
            visible_ms=float(random.integers(500, 5000)),
        )
        for minute in np.sort(random.integers(60, size=rows) * 10)
    ]


def standing(rows, time):
    known = [row for row in rows if row["known_at"] < time and not (row["valid_until"] and row["valid_until"] < time)]
    return [row | {"valid_until": None} for row in known]


@pytest.mark.parametrize(("seed", "lateness"), [(0, "0s"), (1, "20min"), (2, "3h")])
def test_what_stands_at_a_time_is_what_labeling_gave_then(label, seed, lateness):
    events = random_log(seed)
    _, whole, _ = label(events, lateness=lateness)
    for cut in (200, 335):
        _, then, _ = label(events, as_of=cut, lateness=lateness)
        assert standing(whole, at(cut)) == [row for row in then if row["valid_until"] is None] != []


@pytest.mark.parametrize("seed", [3, 4, 5])
def test_every_event_is_accounted_for_and_each_visit_has_one_observation_of_an_item(label, seed):
    events = random_log(seed)
    counts, rows, impressions = label(events)
    assert len(rows) + sum(number for name, number in counts.items() if name.startswith("dropped_")) == len(events)
    assert len(impressions) == sum(row["event"] == "impression" for row in events)
    assert picked(rows, "known_at", "row") == sorted(picked(rows, "known_at", "row"))
    final = standing(rows, at(1000))
    assert len(set(picked(final, "visit", "item_id"))) == len(final)

    def pairs(table, kinds):
        return {(row["user_id"], row["item_id"]) for row in table if row["user_id"] and row["event"] in kinds}

    assert pairs(rows, set(EVENTS) - {"impression"}) == pairs(events, set(EVENTS) - {"impression"})
    assert pairs(final, {"dismiss"}) == pairs(events, {"dismiss"})
    assert not pairs(final, {"dismiss"}) & pairs(final, set(EVENTS) - {"dismiss"})
    assert not pairs(final, {"rating"}) & pairs(final, set(EVENTS) - {"rating"})


def test_many_shards_in_other_processes_give_the_same_output(label, tmp_path):
    events, shared = random_log(6), tmp_path / "shared"
    options = ["--direct_running_mode=multi_processing", "--direct_num_workers=2", f"--temp_location={shared}"]
    assert label(events, rows_a_shard=100, options=options) == label(events, rows_a_shard=10_000)
    assert shared.is_dir()
    assert not list(shared.rglob("*.arrow*"))


def test_a_remote_runner_needs_a_shared_folder(label):
    with pytest.raises(InputError, match="--temp_location"):
        label([event("view", 0)], options=["--runner=FlinkRunner"])
