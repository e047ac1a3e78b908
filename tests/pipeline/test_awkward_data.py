"""Each of these logs ends in a release that serves."""

from datetime import timedelta

import numpy as np
import pandas as pd
import pytest

from tests.pipeline.commands import QUICK, TFIDF, models, tables, towerline
from tests.simulated import AS_OF
from towerline.serving.open import open_recommender


def one_user_and_one_item_without_text(items, users, events):
    return {"events": events[events.event == "click"].assign(user_id="only", item_id="one").head(300)}


def only_negatives_all_at_one_time_and_a_megabyte_of_text(items, users, events):
    negatives = events[events.event.isin(["dismiss", "impression"])].assign(timestamp=AS_OF - timedelta(hours=5))
    return {"items": items.assign(text=["word " * 200_000, *[None] * (len(items) - 1)]), "events": negatives}


def dates_alone_long_ago_with_a_bot_that_saw_everything(items, users, events):
    random, events = np.random.default_rng(0), events[events.event != "impression"].iloc[:, :5]
    bot = events.sample(1_000_000, replace=True, random_state=0).assign(user_id="bot", event="click", value=None)
    bot["item_id"] = np.resize(random.permutation(items.item_id), len(bot))
    events = pd.concat([events, bot])
    return {
        "items": items[["item_id", "categories"]],
        "users": users.drop(columns="valid_from").assign(occupation=users.user_id),
        "events": events.assign(timestamp=(events.timestamp - timedelta(days=3_000)).dt.date),
    }


@pytest.mark.parametrize(
    ("shape", "kind"),
    [
        (one_user_and_one_item_without_text, "content"),
        (only_negatives_all_at_one_time_and_a_megabyte_of_text, "content"),
        (dates_alone_long_ago_with_a_bot_that_saw_everything, "personalized"),
    ],
)
def test_awkward_data(feed, tmp_path, shape, kind):
    given = shape(*(pd.read_parquet(feed / f"{name}.parquet") for name in ("items", "users", "events")))
    for name, table in given.items():
        table.to_parquet(tmp_path / f"{name}.parquet", index=False)
    options = [*QUICK, TFIDF] if "title" in given.get("items", ()) else QUICK
    output = towerline("run", *tables(tmp_path), "--as-of", AS_OF, "--root", tmp_path / "root", *options)
    assert models(tmp_path / "root")["kind"] == kind, output
    recommender = open_recommender(tmp_path / "root")
    assert len(recommender.recommend("newcomer", at=AS_OF).items) == min(10, len(recommender.release.catalogue))
    if kind == "personalized":
        assert "--as-of" in output
        assert recommender.recommend("bot", at=AS_OF).items == []
