from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
import pytest

from towerline.simulation import feed
from towerline.tables import ingest
from towerline.tables.config import DataConfig
from towerline.tables.events import EVENTS

END = datetime(2024, 4, 1, tzinfo=UTC)
TABLES = ("items", "users", "events")
SMALL = {"users": 300, "items": 300, "events": 20_000}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("feed")
    feed.write(folder, end=END, vectors=True, **SMALL)
    return folder


@pytest.fixture(scope="module")
def log(folder):
    items, users, events = (pd.read_parquet(folder / f"{name}.parquet") for name in TABLES)
    return events.merge(items.assign(topic=items.categories.str[0]), on="item_id").merge(users, on="user_id")


def test_the_seed_fixes_the_feed(folder, tmp_path):
    for seed in (0, 1):
        feed.write(tmp_path, end=END, seed=seed, **SMALL)
        assert ((tmp_path / "events.parquet").read_bytes() == (folder / "events.parquet").read_bytes()) == (seed == 0)


def test_every_row_meets_the_contracts(folder):
    summary = ingest.run(DataConfig(**{name: {"path": str(folder / f"{name}.parquet")} for name in TABLES}), END, None)
    assert (summary.items, summary.users, summary.events, summary.dropped) == (300, 300, 20_000, {})
    assert set(EVENTS) - set(summary.events_by_kind) == {"follow", "comment", "purchase"}


def test_new_items_and_users_arrive_and_nothing_happens_outside_their_time(log):
    assert ((log.timestamp >= log.published_at) & (log.timestamp >= log.valid_from)).all()
    assert not (log.timestamp >= log.expires_at).any()
    assert min(log.published_at.max(), log.valid_from.max()) > END - timedelta(days=4)


def test_taste_predicts_far_better_than_popularity(log):
    views = log[log.event == "view"]
    past, future = (views[(views.timestamp < END - timedelta(days=7)) == before] for before in (True, False))

    def hit_rate(by):
        return (future[by].map(past.groupby(by).topic.agg(lambda topics: topics.mode()[0])) == future.topic).mean()

    popular = (future.topic == past.topic.mode()[0]).mean()
    assert hit_rate("user_id") > 3 * popular
    assert hit_rate("occupation") > 1.3 * popular
    assert (views.interests.str[0] == views.topic)[views.interests.str.len() > 0].mean() > 3 * popular


def test_supplied_vectors_carry_the_topic(folder):
    items = pd.read_parquet(folder / "items.parquet")
    vectors, topics = np.stack(items.embedding), items.categories.str[0].to_numpy()
    assert (topics[np.argsort(vectors @ vectors.T)[:, -2]] == topics).mean() > 0.95


def test_one_user_and_one_item_are_enough(tmp_path):
    feed.write(tmp_path, end=END, users=1, items=1, days=2)
    assert len(pd.read_parquet(tmp_path / "items.parquet")) == 1
