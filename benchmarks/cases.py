"""The published cases: what a recommender may see of a data set, and what it is then judged on."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from towerline.state.log import Log

K = 10
# By the data set's folder: the horizon, and the cutoffs in UTC.
WINDOWS = {
    "deskdrop": ("2D", ["2016-05-18", "2016-06-15", "2016-08-17", "2016-09-21", "2016-10-19", "2017-02-08"]),
    "ebnerd": ("3h", ["2023-05-24 07:00", "2023-05-27 12:00", "2023-05-30 17:00"]),
    "retail": ("14D", ["2011-09-05", "2011-11-07"]),
    "movielens-1m": ("30D", ["2000-12-15", "2001-03-01"]),
}
NAMES = [*WINDOWS, "next-item"]


@dataclass(frozen=True)
class Case:
    """`tables` is the folder to train on, and `wanted` has each judged user's relevant items."""

    tables: Path
    as_of: pd.Timestamp
    horizon: str
    surface: str
    wanted: pd.Series

    def users(self, log: Log) -> np.ndarray:
        """The judged users, as indexes of the log."""
        return indexes(log.user_ids, self.wanted.index)

    def ndcg(self, lists: np.ndarray) -> np.ndarray:
        """Of each user's row of item ids."""
        discount = 1 / np.log2(np.arange(K) + 2)
        return np.array(
            [
                sum(discount[place] for place, item in enumerate(row[:K]) if item in wanted)
                / discount[: len(wanted)].sum()
                for row, wanted in zip(lists, self.wanted, strict=True)
            ]
        )


def indexes(known: np.ndarray, ids: pd.Index | pd.Series) -> np.ndarray:
    """0 for an id that is not known."""
    return pd.Index(known).get_indexer(ids).clip(0)


def liked(events: pd.DataFrame) -> pd.DataFrame:
    """Any engagement, or four stars and up."""
    low = (events.event == "rating") & (events.get("value", 0) < 4)
    return events[~(low | events.event.isin(["impression", "dismiss"]))]


def window(tables: Path, as_of: pd.Timestamp, horizon: str) -> Case:
    """Relevant: liked within the horizon, published before the cutoff, and new to that user."""
    events, items = (pd.read_parquet(tables / f"{name}.parquet") for name in ("events", "items"))
    later = liked(events[(events.timestamp >= as_of) & (events.timestamp < as_of + pd.Timedelta(horizon))])
    if "published_at" in items:
        later = later[later.item_id.isin(items.item_id[items.published_at < as_of])]
    seen = events[(events.timestamp < as_of) & (events.event != "impression")]
    pairs = [pd.MultiIndex.from_frame(rows[["user_id", "item_id"]]) for rows in (later, seen)]
    return Case(tables, as_of, horizon, "feed", later[~pairs[0].isin(pairs[1])].groupby("user_id").item_id.agg(set))


def next_item(tables: Path, scratch: Path) -> Case:
    """Each user's last liked item is withheld, with all that follows it."""
    events = pd.read_parquet(tables / "events.parquet")
    last = liked(events).reset_index().groupby("user_id").last()
    events[events.index < events.user_id.map(last["index"])].to_parquet(scratch / "events.parquet", index=False)
    for name in ("items.parquet", "users.parquet"):
        (scratch / name).write_bytes((tables / name).read_bytes())
    return Case(scratch, events.timestamp.max(), "30D", "next", last.item_id.map(lambda item: {item}))


def load(data: Path, name: str, scratch: Path) -> Iterator[Case]:
    """`name` may pick cutoffs by their place, as in `retail:0,1`, or give its own, as in `retail:2011-06-06`."""
    name, _, picked = name.partition(":")
    if name == "next-item":
        yield next_item(data / "movielens-1m", scratch)
        return
    horizon, cutoffs = WINDOWS[name]
    for cutoff in [cutoffs[int(each)] if each.isdigit() else each for each in picked.split(",")] if picked else cutoffs:
        yield window(data / name, pd.Timestamp(cutoff, tz="UTC"), horizon)
