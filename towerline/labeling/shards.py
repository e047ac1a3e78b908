"""Splitting a snapshot's events into shards that each hold all the events of their users."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from towerline.labeling.config import LabelsConfig
from towerline.tables.events import EVENTS


def column(events: Path, name: str) -> pa.ChunkedArray:
    """One column of the log. Reading them one by one keeps the peak of memory low."""
    return pq.read_table(events, columns=[name])[name]


def encoded(events: Path, name: str) -> pa.DictionaryArray:
    """A text column as integer codes into its distinct values."""
    return column(events, name).cast(pa.large_string()).combine_chunks().dictionary_encode()


def kinds(events: Path) -> np.ndarray:
    """Each event's kind, as its place in EVENTS."""
    return pc.index_in(column(events, "event"), pa.array(EVENTS)).to_numpy().astype(np.int8)


def split(events: Path, config: LabelsConfig, rows_a_shard: int) -> Iterator[pa.Table]:
    """Tables with the columns of `rules.Events`. Ids travel as integer codes, which are smaller and sort faster."""

    def codes(name: str) -> np.ndarray:
        return encoded(events, name).indices.fill_null(-1).to_numpy()

    def at_least(name: str, least: float) -> np.ndarray:
        return ~(column(events, name).to_numpy() < least)  # NaN, where visibility is not logged, passes.

    user, session = codes("user_id"), codes("session_id")
    row = np.arange(len(user))
    actor = np.where(user >= 0, user, np.where(session >= 0, len(row) + session.astype(np.int64), 2 * len(row) + row))
    columns = {
        "row": row,
        "actor": actor,
        "untraceable": (user < 0) & (session < 0),
        "session": session,
        "item": codes("item_id"),
        "kind": kinds(events),
        "time": column(events, "timestamp").cast(pa.int64()).to_numpy(),
        "value": column(events, "value").to_numpy(),
        "visible": at_least("visible_ms", config.min_visible_ms)
        & at_least("visible_fraction", config.min_visible_fraction),
        "position": column(events, "position").cast(pa.float64()).to_numpy(),
        "propensity": column(events, "propensity").to_numpy(),
    }
    count = max(1, -(-len(row) // rows_a_shard))
    shard = actor % count
    for rows in np.split(np.argsort(shard, kind="stable"), np.cumsum(np.bincount(shard, minlength=count))[:-1]):
        yield pa.table({name: values[rows] for name, values in columns.items()})
