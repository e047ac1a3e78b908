"""What can be asked, with its limits. The Python API and the HTTP server take the same requests."""

from collections.abc import Iterable
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import BaseModel, BeforeValidator, Field, ValidationError, model_validator

from towerline.errors import InputError
from towerline.feedback.event import Action, Event, Id, Time
from towerline.graph.signatures import MAX_DEPTH
from towerline.settings import Section

MAX_HISTORY = 500
MAX_IDS = 5_000
MAX_TRAITS = 100

M = TypeVar("M", bound=BaseModel)
Metric = Literal["cosine", "dot", "euclidean"]
Penalty = Annotated[float, Field(ge=0, le=1_000)]


def _whole_event(given: object) -> object:
    if isinstance(given, Action):
        return given.model_dump()
    return {"item_id": given} if isinstance(given, str | int) else given


class Request(Section):
    """Anything that one signature of the graph answers."""

    @property
    def signature(self) -> str:
        raise NotImplementedError


class _Page(Request):
    k: int = Field(default=10, ge=1, le=MAX_DEPTH)
    """How many results. A list is shorter only when fewer qualify."""
    offset: int = Field(default=0, ge=0, lt=MAX_DEPTH)
    """How many results to skip, for paging."""

    @model_validator(mode="after")
    def _within_depth(self) -> Self:
        if self.k + self.offset > MAX_DEPTH:
            raise ValueError(f"k plus offset may be at most {MAX_DEPTH}")
        return self


class ForUser(Request):
    """A request whose answer depends on who asks."""

    user_id: Id | None = None
    """Left out or unknown: a user with no stored history."""
    history: tuple[Annotated[Event, BeforeValidator(_whole_event, json_schema_input_type=str | Event)], ...] = Field(
        default=(), max_length=MAX_HISTORY
    )
    """Recent events that were not posted, oldest first. An item id alone is a click just now."""
    interests: tuple[Id, ...] = Field(default=(), max_length=MAX_TRAITS)
    """In place of the stored interests."""
    attributes: dict[Id, Id] = Field(default_factory=dict, max_length=MAX_TRAITS)
    """In place of the stored attributes, as in {"country": "PT"}."""
    age: float | None = Field(default=None, gt=0, le=150)
    at: Time | None = None
    """The clock that decides what is published, expired and fresh. Now, if left out."""


class Filtered(ForUser):
    """A request for items. Filters apply before the list is cut."""

    exclude: tuple[Id, ...] = Field(default=(), max_length=MAX_IDS)
    allow: tuple[Id, ...] | None = Field(default=None, max_length=MAX_IDS)
    """Only these items. An empty list allows none."""
    language: Id | None = None
    category: Id | None = None
    context: Id | None = None
    """One of the release's named contexts."""


class Recommend(_Page, Filtered):
    """A user's feed, or what to show next."""

    surface: Literal["feed", "next"] = "feed"
    item_id: Id | None = None
    """With surface `next`: what goes with this item, also for anonymous users."""
    freshness: Penalty | None = None
    """Penalty for each day of an item's age. As configured, if left out."""
    diversity: Penalty | None = None
    """Penalty for each earlier pick of an item's category. As configured, if left out."""
    exploration: float | None = Field(default=None, ge=0, le=1)
    """Chance that a slot goes to a random recent item. As configured, if left out."""
    seed: int | None = Field(default=None, ge=1, lt=2**63)
    """Fixes exploration. Keep it across the pages of one list."""

    @model_validator(mode="after")
    def _item_needs_next(self) -> Self:
        if self.item_id and self.surface != "next":
            raise ValueError("item_id needs the surface 'next'")
        return self

    @property
    def signature(self) -> str:
        return self.surface


class Similar(_Page, Filtered):
    """Items like an item."""

    item_id: Id
    by: Literal["content", "tower"] = "content"
    """By text and attributes, or by the vectors learned from events."""
    metric: Metric = "cosine"
    """How tower vectors are compared."""

    @model_validator(mode="after")
    def _metric_needs_tower(self) -> Self:
        if self.metric != "cosine" and self.by != "tower":
            raise ValueError("metric applies only with by 'tower'")
        return self

    @property
    def signature(self) -> str:
        return f"similar_by_{self.by}"


class SimilarUsers(_Page):
    """Users like a user."""

    user_id: Id

    @property
    def signature(self) -> str:
        return "similar_users"


class Rank(Filtered):
    """The eligible ones of the given items, best first."""

    items: tuple[Id, ...] = Field(min_length=1, max_length=MAX_DEPTH)

    @property
    def signature(self) -> str:
        return "rank"


class Explain(ForUser):
    """Why an item scores as it does in a user's feed."""

    item_id: Id

    @property
    def signature(self) -> str:
        return "explain"


class UserVector(ForUser):
    """The user tower's outputs."""

    @property
    def signature(self) -> str:
        return "user_vector"


class ItemVector(Request):
    """The item tower's output."""

    item_id: Id

    @property
    def signature(self) -> str:
        return "item_vector"


def checked(model: type[M], fields: object) -> M:
    """The model built from its fields, or an InputError that names the wrong ones."""
    try:
        return model.model_validate(fields)
    except ValidationError as error:
        raise InputError(describe(error.errors())) from None


def describe(errors: Iterable[Any]) -> str:
    """The first few validation errors on one line, each after its field. What was sent is never echoed."""
    lines = []
    for error in list(errors)[:5]:
        field = ".".join(str(part)[:80] for part in error["loc"])
        message = error["msg"].removeprefix("Value error, ")
        lines.append(f"{field}: {message}" if field else message)
    return "; ".join(lines).encode(errors="replace").decode()
