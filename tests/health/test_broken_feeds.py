from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
import pytest

from towerline.errors import TowerlineError
from towerline.health.check import problems, require_healthy
from towerline.health.config import HealthConfig
from towerline.simulation import feed
from towerline.tables import ingest
from towerline.tables.config import DataConfig

pytestmark = pytest.mark.xdist_group("health")

NOW = datetime(2024, 4, 1, tzinfo=UTC)  # A Monday.
THEN = NOW - timedelta(days=2)
DAY = timedelta(days=1)


class Feed:
    def __init__(self, folder):
        self.folder = folder
        feed.write(folder, end=NOW, users=300, items=300, events=20_000)
        self.events, self.items = (pd.read_parquet(folder / f"{name}.parquet") for name in ("events", "items"))
        self.new = self.events.timestamp >= THEN
        self.chance = np.random.default_rng(0).random(len(self.events))
        self.previous = self.summary(as_of=THEN)

    def summary(self, events=None, items=None, as_of=NOW, **settings):
        for name, given in {"events": events, "items": items}.items():
            (getattr(self, name) if given is None else given).to_parquet(path := self.folder / f"given-{name}.parquet")
            settings[name] = {"path": str(path)}
        return ingest.run(DataConfig(**settings), as_of, None)

    def renamed(self, column, rename, rows=True):
        return self.events.assign(**{column: self.events[column].mask(np.broadcast_to(rows, len(self.events)), rename)})


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    return Feed(tmp_path_factory.mktemp("feed"))


BROKEN = {
    "stopped": (lambda log: log.summary(log.events[~log.new]), "volume collapsed: 0 events"),
    "trickles": (lambda log: log.summary(log.events[~log.new | (log.chance < 0.05)]), "volume collapsed"),
    "stopped long ago": (lambda log: log.summary(as_of=NOW + 200 * DAY), "volume collapsed"),
    "history lost": (lambda log: log.summary(log.events[log.new]), "volume collapsed: 0 events on days"),
    "no events": (lambda log: log.summary(log.events[:0]), "volume collapsed"),
    "kind stopped": (lambda log: log.summary(log.events[~log.new | (log.events.event != "click")]), "click vanished"),
    "kind gone": (lambda log: log.summary(log.events[log.events.event != "rating"]), "rating vanished"),
    "half the catalogue": (lambda log: log.summary(items=log.items[::2]), "catalogue is missing"),
    "new user ids": (
        lambda log: log.summary(log.renamed("user_id", "user-" + log.events.user_id, log.new)),
        "User ids changed form",
    ),
    "new item ids": (
        lambda log: log.summary(log.renamed("item_id", log.events.item_id.str[1:], log.new)),
        "Item ids changed form",
    ),
    "rehashed users": (
        lambda log: log.summary(log.renamed("user_id", log.events.user_id + "0")),
        "User ids changed: about 0%",
    ),
    "items behind": (
        lambda log: log.summary(log.renamed("item_id", log.events.item_id + "0", log.new)),
        "missing from the catalogue",
    ),
}
SOUND = {
    "as usual": lambda log: log.summary(),
    "a much quieter weekend": lambda log: log.summary(log.events[~log.new | (log.chance < 0.3)]),
    "a look-back is set": lambda log: log.summary(lookback="5D"),
    "a backfill": lambda log: log.summary(as_of=NOW - 25 * DAY),
    "an outage that is over": lambda log: log.summary(log.events[~log.events.timestamp.between(THEN, NOW - DAY)]),
}


@pytest.mark.parametrize("fault", BROKEN)
def test_a_broken_feed_is_stopped_with_its_cause(log, fault):
    make, cause = BROKEN[fault]
    summary = make(log)
    with pytest.raises(TowerlineError, match=cause):
        require_healthy(summary, log.previous, HealthConfig())
    assert problems(summary, log.previous, HealthConfig(enabled=False)) == []
    assert problems(summary, None, HealthConfig()) == []


@pytest.mark.parametrize("case", SOUND)
def test_a_sound_feed_passes(log, case):
    assert problems(SOUND[case](log), log.previous, HealthConfig()) == []


@pytest.mark.parametrize(
    ("shape", "delay"),
    [
        (lambda events, now: events[events.timestamp.dt.day_of_week < 5], 0),
        (lambda events, now: events[events.timestamp >= now - 7 * DAY], 0),
        (lambda events, now: events[events.timestamp < now].assign(timestamp=events.timestamp.dt.floor("D")), 1.5),
        (lambda events, now: events[events.timestamp < THEN], 1000),
    ],
    ids=["shut at weekends", "rolling export", "late dates without times", "the same old export"],
)
def test_a_log_that_is_always_like_that_passes(log, shape, delay):
    previous, summary = (log.summary(shape(log.events, now), as_of=now + delay * DAY) for now in (THEN, NOW))
    assert problems(summary, previous, HealthConfig()) == []
