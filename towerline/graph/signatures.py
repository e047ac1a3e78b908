"""The SavedModel's signatures: what each takes and gives. Needs no TensorFlow.

Every input has a leading batch axis, where a length of 1 stands for the whole batch. Lists are rows padded with the
input's default. Lists of results are padded with "" and a score of 0. Times are epoch seconds.
"""

from dataclasses import dataclass

import numpy as np

MAX_DEPTH = 1_000  # k + offset
CALLS_AT_ONCE = 2  # Much of a call is small operations, so two calls on half of the cores each do more than one.
_CELLS_AT_ONCE = 16_000_000


def rows_at_once(items: int) -> int:
    """How many rows to give one call, whose memory grows as rows times items."""
    return int(np.clip(_CELLS_AT_ONCE // max(items, 1), 16, 256))


@dataclass(frozen=True)
class Input:
    """One input of a signature."""

    dtype: type
    rank: int
    default: bytes | int | float

    def absent(self) -> np.ndarray:
        """The value that stands for leaving the input out."""
        return np.full((1,) * self.rank, self.default, dtype=self.dtype)


@dataclass(frozen=True)
class Signature:
    """Inputs by name, and the names of the outputs."""

    inputs: dict[str, Input]
    outputs: tuple[str, ...]


_TEXT = Input(object, 1, b"")
_TEXTS = Input(object, 2, b"")
_AS_CONFIGURED = Input(np.float32, 1, -1.0)

USER = {
    "user_id": _TEXT,  # "" or an unknown id is a user with no stored history.
    "history_item": _TEXTS,  # Events that the release does not hold yet, oldest first. Unknown items are skipped.
    "history_event": _TEXTS,  # The event's name; "" is a click.
    "history_time": Input(np.int64, 2, 0),  # 0 is `now`.
    "history_value": Input(np.float32, 2, -1e9),  # A rating, or the share of a view that was read.
    "interests": _TEXTS,  # In place of the stored ones, if any is given.
    "attributes": _TEXTS,  # "name=value", as in "country=PT"; in place of the stored ones, if any is given.
    "age": Input(np.float32, 1, 0.0),
    "now": Input(np.int64, 1, 0),  # The request's clock; 0 is the machine's.
}
FILTERS = {
    "exclude": _TEXTS,
    "blocked": _TEXTS,  # As `exclude`, for the operator's list: one row serves a whole batch.
    "allow": _TEXTS,  # A row of only "" allows every item.
    "language": _TEXT,
    "category": _TEXT,
    "context": _TEXT,  # An unknown context has no eligible items.
}
PAGE = {"k": Input(np.int32, 1, 10), "offset": Input(np.int32, 1, 0)}
RERANKING = {
    "freshness": _AS_CONFIGURED,
    "diversity": _AS_CONFIGURED,
    "exploration": _AS_CONFIGURED,
    "seed": Input(np.int64, 1, 0),  # For exploration; 0 draws one. Keep it across the pages of a list.
}
# Rows of catalogue.parquet (from 0) that an approximate index found. The towers then search only these, unless too
# few of them are eligible.
CANDIDATES = {"candidates": Input(np.int32, 2, -1)}
ITEM = {"item_id": _TEXT}
METRIC = {"metric": _TEXT}  # "cosine" (or ""), "dot" or "euclidean", where the score is minus the distance.

_LIST = ("item_id", "score")  # [batch, largest k]
_SLOTS = (*_LIST, "propensity", "explored")

SIGNATURES = {
    "feed": Signature(USER | FILTERS | PAGE | RERANKING | CANDIDATES, _SLOTS),
    # What follows the history, or `item_id` if given. `found` [batch] is false for an unknown `item_id`.
    "next": Signature(USER | ITEM | FILTERS | PAGE | RERANKING | CANDIDATES, (*_SLOTS, "found")),
    "similar_by_content": Signature(USER | ITEM | FILTERS | PAGE, (*_LIST, "found")),
    "similar_by_tower": Signature(USER | ITEM | FILTERS | PAGE | METRIC | CANDIDATES, (*_LIST, "found")),
    "similar_users": Signature({"user_id": _TEXT} | PAGE, ("user_id", "score", "found")),
    # The eligible ones of `items`, best first. `known` [batch, items] says which of them are in the catalogue.
    "rank": Signature(USER | FILTERS | {"items": _TEXTS}, (*_LIST, "known")),
    # `feed` and `next` are [batch, width]; `found` is false for a user whom the release does not hold.
    "user_vector": Signature(USER, ("feed", "next", "found")),
    "item_vector": Signature(ITEM, ("vector", "found")),
    # `score` [batch] is `base` plus the sum of `contribution` [batch, signals], which `signal` names. `because_item`
    # and `because_weight` [batch, 5] are the history items that point to the item most.
    "explain": Signature(
        USER | ITEM, ("score", "base", "signal", "contribution", "because_item", "because_weight", "found")
    ),
}

# The content model's own SavedModel: items like `item_id`, or that match `interests`, or both.
CONTENT_SIGNATURES = {
    "similar": Signature(ITEM | {name: USER[name] for name in ("interests", "now")} | FILTERS | PAGE, (*_LIST, "found"))
}
