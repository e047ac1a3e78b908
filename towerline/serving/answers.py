"""What comes back, and how it is read from one row of the graph's outputs."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from towerline.errors import NotFoundError
from towerline.serving import requests

Row = Mapping[str, Any]


@dataclass(slots=True)
class Answer:
    request_id: str
    version: int | None
    """The release that answered; None for a folder that was never published."""


@dataclass(slots=True)
class Slot:
    item_id: str
    score: float
    propensity: float = 1.0
    """The chance that this item took this slot. Log it with the impression."""
    explored: bool = False


@dataclass(slots=True)
class Items(Answer):
    items: list[Slot]


@dataclass(slots=True)
class Ranking(Items):
    unknown: list[str]
    """The given items that the release does not hold."""


@dataclass(slots=True)
class Neighbour:
    user_id: str
    score: float


@dataclass(slots=True)
class Users(Answer):
    users: list[Neighbour]


@dataclass(slots=True)
class Signal:
    name: str
    contribution: float
    share: float
    """Its part of the sum of all contributions' sizes."""


@dataclass(slots=True)
class Cause:
    item_id: str
    weight: float


@dataclass(slots=True)
class Explanation(Answer):
    """`score` is `base` plus the signals' contributions. `because` has the history items that point to the item."""

    item_id: str
    score: float
    base: float
    signals: list[Signal]
    because: list[Cause]


@dataclass(slots=True)
class UserVectors(Answer):
    feed: list[float]
    next: list[float]
    known: bool
    """Whether the release holds the user. If not, the vectors come from the request alone."""


@dataclass(slots=True)
class Vector(Answer):
    vector: list[float]


def unpack(request: requests.Request, row: Row, request_id: str, version: int | None) -> Answer:
    """The answer to a request, from its row of each output as Python values."""
    head = (request_id, version)
    if isinstance(request, requests.UserVector):
        return UserVectors(*head, row["feed"], row["next"], row["found"])
    if isinstance(request, requests.SimilarUsers):
        if not row["found"]:
            raise NotFoundError(f"user_id: the release has no vector for the user {request.user_id!r}")
        return Users(*head, [Neighbour(*pair) for pair in _listed(row, "user_id", "score")])
    item_id = getattr(request, "item_id", None)
    if item_id and not row["found"]:
        raise NotFoundError(f"item_id: the release has no item {item_id!r}")
    if isinstance(request, requests.ItemVector):
        return Vector(*head, row["vector"])
    if isinstance(request, requests.Explain):
        because = [Cause(*pair) for pair in _listed(row, "because_item", "because_weight")]
        return Explanation(*head, request.item_id, row["score"], row["base"], _signals(row), because)
    exploration = ("propensity", "explored") if "propensity" in row else ()
    slots = [Slot(*values) for values in _listed(row, "item_id", "score", *exploration)]
    if isinstance(request, requests.Rank):
        return Ranking(
            *head, slots, [item for item, known in zip(request.items, row["known"], strict=False) if not known]
        )
    return Items(*head, slots)


def _listed(row: Row, *outputs: str) -> list[tuple[Any, ...]]:
    """The entries of a padded list, whose first output is text."""
    columns = zip(*(row[output] for output in outputs), strict=True)
    return [(text.decode(), *rest) for text, *rest in columns if text]


def _signals(row: Row) -> list[Signal]:
    pairs = sorted(_listed(row, "signal", "contribution"), key=lambda pair: -abs(pair[1]))
    total = sum(abs(contribution) for _, contribution in pairs) or 1.0
    return [Signal(name, contribution, abs(contribution) / total) for name, contribution in pairs]
