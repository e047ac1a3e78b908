"""The snapshot and its observations as arrays of indexes, for fitting and for building state.

Index 0 is nobody, and no item. Times are epoch seconds.
"""

from dataclasses import dataclass, fields
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from scipy import sparse

from towerline.arrays import keys, ragged
from towerline.inputs import Inputs
from towerline.labeling.config import LabelsConfig
from towerline.tables.events import EVENTS, IMPRESSION
from towerline.tables.summary import Summary

_NEXT_CASE_HISTORY = 8


@dataclass(frozen=True)
class Rows:
    """Columns of equal length, in order of time."""

    user: np.ndarray
    item: np.ndarray
    time: np.ndarray
    visit: np.ndarray

    def __len__(self) -> int:
        return len(self.time)

    def __getitem__(self, which: slice | np.ndarray) -> Self:
        return type(self)(**{field.name: getattr(self, field.name)[which] for field in fields(self)})

    def between(self, start: float, end: float) -> Self:
        return self[slice(*np.searchsorted(self.time, [start, end]))]

    def before(self, end: float) -> Self:
        return self.between(-np.inf, end)


@dataclass(frozen=True)
class Impressions(Rows):
    engaged: np.ndarray  # 1, 0, or -1 where that is not known.


@dataclass(frozen=True)
class Observations(Rows):
    """`time` is when an observation became known, and `until` when later evidence took its place."""

    until: np.ndarray
    kind: np.ndarray
    label: np.ndarray
    confidence: np.ndarray
    positive: np.ndarray
    propensity: np.ndarray
    first_of_visit: np.ndarray  # The first positive of this user and item in this visit.
    first: np.ndarray  # The same, in the whole log.

    def wanted(self, repeats: bool) -> np.ndarray:
        """Which rows a recommender should have foreseen: each positive once, or once a visit with repeats."""
        return self.first_of_visit if repeats else self.first


@dataclass(frozen=True)
class Log:
    """`seen` holds the observations of everything but impressions; `ignored` those of impressions."""

    as_of: float
    labels: LabelsConfig
    items: pd.DataFrame
    item_ids: np.ndarray
    published: np.ndarray  # -inf where the catalogue does not say.
    users: pd.DataFrame  # The users table, with each row's `user` index and `since` time.
    user_ids: np.ndarray
    seen: Observations
    ignored: Observations
    impressions: Impressions

    @classmethod
    def load(cls, inputs: Inputs) -> "Log":
        return cls.read(inputs.snapshot, inputs.observations)

    @classmethod
    def read(cls, snapshot: Path, observations: Path) -> "Log":
        items = read_items(snapshot)
        item_ids = pa.array(items.item_id, pa.string())
        users = pq.read_table(snapshot / "users.parquet")
        rows, shown = (
            pq.read_table(observations / name, read_dictionary=["user_id", "item_id", "event"]).unify_dictionaries()
            for name in ("observations.parquet", "impressions.parquet")
        )
        named = [pc.unique(table["user_id"]).cast(pa.string()) for table in (users, rows, shown)]
        user_ids = pc.unique(pa.concat_arrays([pa.array([""]), *named])).drop_null().sort()

        def shared(table: pa.Table, time: str) -> dict[str, np.ndarray]:
            return {
                "user": _indexes(table["user_id"], user_ids),
                "item": _indexes(table["item_id"], item_ids),
                "time": seconds(table[time], np.nan),
                "visit": table["visit"].fill_null(-1).to_numpy(),
            }

        columns = shared(rows, "known_at") | {
            "until": seconds(rows["valid_until"], np.inf),
            "kind": _indexes(rows["event"], pa.array(EVENTS)).astype(np.int8),
            **{name: rows[name].to_numpy().astype(np.float32) for name in ("label", "confidence", "propensity")},
            "positive": rows["positive"].to_numpy(),
        }
        every = Observations(**columns, **_firsts(columns, len(items)))
        engaged = shown["engaged"].cast(pa.int8()).fill_null(-1).to_numpy()
        return cls(
            as_of=Summary.read(snapshot).as_of.timestamp(),
            labels=LabelsConfig.model_validate_json((observations / "labels.json").read_bytes()),
            items=items,
            item_ids=item_ids.to_numpy(zero_copy_only=False),
            published=seconds(pa.array(items.published_at), -np.inf),
            users=users.to_pandas().assign(
                user=_indexes(users["user_id"], user_ids), since=seconds(users["valid_from"], -np.inf)
            ),
            user_ids=user_ids.to_numpy(zero_copy_only=False),
            seen=every[every.kind != IMPRESSION],
            ignored=every[every.kind == IMPRESSION],
            impressions=Impressions(**shared(shown, "timestamp"), engaged=engaged),
        )

    @cached_property
    def by_user(self) -> "ByUser":
        return ByUser(self.seen, len(self.user_ids))

    @cached_property
    def shown_by_user(self) -> "ByUser":
        return ByUser(self.impressions, len(self.user_ids))

    def users_at(self, time: float) -> pd.DataFrame:
        """The latest row of each user before `time`."""
        rows = self.users[self.users.since < time]
        return rows.sort_values(["user", "since"], kind="stable").drop_duplicates("user", keep="last")

    def languages(self, time: float) -> np.ndarray:
        """Each user's stated language, or ""."""
        languages, rows = np.full(len(self.user_ids), "", object), self.users_at(time)
        languages[rows.user] = rows.language.fillna("")
        return languages

    def targets(self, start: float, end: float, repeats: bool) -> Observations:
        """Positives of known users in a window, on items of its starting catalogue that were new to them."""
        rows = self.seen.between(start, end)
        rows = rows[rows.positive & (rows.until >= end) & (rows.user > 0) & (self.published[rows.item] < start)]
        if repeats:
            return rows
        past = self.seen[self.by_user.rows(np.unique(rows.user), start)]
        return rows[~keys.among(self.pairs(rows), self.pairs(past))]

    def relevant(self, start: float, end: float, repeats: bool) -> tuple[np.ndarray, sparse.csr_array]:
        """The users with `targets`, and those targets as ones in a users by items matrix."""
        rows = self.targets(start, end, repeats)
        users, row = np.unique(rows.user, return_inverse=True)
        wanted = sparse.csr_array((np.ones(len(rows)), (row, rows.item)), shape=(len(users), len(self.item_ids)))
        return users, wanted.sign()

    def next_cases(self, start: float, end: float, repeats: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each user with `targets`: the first few as history [users, events], and the one that follows."""
        rows = self.targets(start, end, repeats)
        rows = rows[np.sort(np.unique(self.pairs(rows), return_index=True)[1])]
        users, row = np.unique(rows.user, return_inverse=True)
        history = ragged.padded(row, rows.item, len(users), _NEXT_CASE_HISTORY + 1)
        last = np.arange(len(users)), np.count_nonzero(history, axis=1) - 1
        target = history[last]
        history[last] = 0
        return users, history, target

    def pairs(self, rows: Rows) -> np.ndarray:
        """One number for each row's user and item."""
        return rows.user.astype(np.int64) * len(self.item_ids) + rows.item


class ByUser:
    """An index of time-ordered rows by user."""

    def __init__(self, rows: Rows, users: int) -> None:
        self._rows = rows
        self.order = np.argsort(rows.user, kind="stable")
        self.offsets = ragged.offsets_of(rows.user, users)

    def counts(self, time: float) -> np.ndarray:
        """How many rows each user has before `time`; none for nobody."""
        counts = np.bincount(self._rows.before(time).user, minlength=len(self.offsets) - 1)
        counts[0] = 0
        return counts

    def rows(self, users: np.ndarray, time: float, limit: int | None = None) -> np.ndarray:
        """Positions of these users' last rows before `time`, user after user."""
        counts = self.counts(time)[users]
        lengths = counts if limit is None else np.minimum(counts, limit)
        return self.order[ragged.spans(self.offsets[users] + counts - lengths, lengths)]


def read_items(snapshot: Path) -> pd.DataFrame:
    """The catalogue without its long columns, under a blank row 0."""
    path = snapshot / "items.parquet"
    table = pq.read_table(path, columns=[n for n in pq.read_schema(path).names if n not in ("text", "embedding")])
    blank: dict[str, object] = {field.name: [] for field in table.schema if pa.types.is_list(field.type)}
    return pa.concat_tables([pa.Table.from_pylist([blank | {"item_id": ""}], table.schema), table]).to_pandas()


def seconds(times: pa.Array | pa.ChunkedArray, missing: float) -> np.ndarray:
    micros = times.cast(pa.timestamp("us", "UTC")).cast(pa.int64()).cast(pa.float64(), safe=False)
    return pc.divide(micros, 1e6).fill_null(missing).to_numpy(zero_copy_only=False)


def moment(time: float) -> datetime:
    return pd.Timestamp(round(time * 1e6), unit="us", tz="UTC").to_pydatetime()


def _indexes(column: pa.ChunkedArray, ids: pa.Array) -> np.ndarray:
    coded = column.combine_chunks().dictionary_encode()
    known = pc.index_in(coded.dictionary.cast(pa.string()), value_set=ids)
    return known.take(coded.indices).fill_null(0).to_numpy()


def _firsts(columns: dict[str, np.ndarray], items: int) -> dict[str, np.ndarray]:
    """Flags that depend on earlier rows alone, so that they hold for the log cut at any time."""
    user, positive = columns["user"], columns["positive"]
    pair = user.astype(np.int64) * items + columns["item"]
    order = np.flatnonzero(positive)
    order = order[np.argsort(pair[order], kind="stable")]
    first, first_of_visit = np.zeros((2, len(user)), bool)
    first[order] = (np.diff(pair[order], prepend=-1) != 0) | (user[order] == 0)
    first_of_visit[order] = first[order] | (np.diff(columns["visit"][order], prepend=-1) != 0)
    return {"first": first, "first_of_visit": first_of_visit}
