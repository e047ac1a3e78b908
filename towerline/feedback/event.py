"""An event as a client sends it: the events contract, checked so that no stored row can stop a later ingest."""

from datetime import UTC, datetime
from typing import Annotated, Self

from pydantic import AfterValidator, BeforeValidator, Field, FiniteFloat, StringConstraints, model_validator

from towerline.errors import InputError
from towerline.settings import Section
from towerline.tables.events import Event as Kind

MAX_ID_LENGTH = 2_048  # Some catalogues use URLs as ids.


def _as_text(value: object) -> object:
    return str(value) if type(value) is int else value


def _in_utc(time: datetime) -> datetime:
    time = time if time.tzinfo else time.replace(tzinfo=UTC)
    if not datetime(1970, 1, 2, tzinfo=UTC) <= time < datetime(2200, 1, 1, tzinfo=UTC):
        raise ValueError("give a time from 1970-01-02 to 2199-12-31")
    return time.astimezone(UTC)


Id = Annotated[str, StringConstraints(min_length=1, max_length=MAX_ID_LENGTH), BeforeValidator(_as_text)]
Time = Annotated[datetime, AfterValidator(_in_utc)]


class Action(Section):
    """What was done to an item."""

    item_id: Id
    event: Kind = "click"
    timestamp: Time | None = None
    """Now, if left out. A time without a zone is in UTC."""
    value: Annotated[FiniteFloat, Field(gt=-1e9, lt=1e9)] | None = None
    """A rating, or the share of a view that was read."""
    event_id: Id | None = None
    """Events with the same id count once, so give one to make retries safe."""

    @model_validator(mode="after")
    def _value_fits_kind(self) -> Self:
        if self.event == "rating" and self.value is None:
            raise ValueError("a rating needs a value")
        if self.event == "view" and self.value is not None and not 0 <= self.value <= 1:
            raise ValueError("the value of a view is the share that was read, from 0 to 1")
        return self

    def require_on_scale(self, scale: tuple[float, float], field: str) -> None:
        low, high = scale
        if self.event == "rating" and self.value is not None and not low <= self.value <= high:
            raise InputError(f"{field}.value: a rating runs from {low:g} to {high:g}, not {self.value:g}")


class Event(Action):
    """One row of the event log."""

    user_id: Id | None = None
    """Left out for an anonymous visitor, whose events count toward trending only."""
    session_id: Id | None = None
    visible_ms: Annotated[float, Field(ge=0, le=1e12)] | None = None
    visible_fraction: Annotated[float, Field(ge=0, le=1)] | None = None
    position: Annotated[int, Field(ge=0, lt=2**31)] | None = None
    propensity: Annotated[float, Field(ge=1e-30, le=1)] | None = None
    request_id: Id | None = None
    """The response that showed the item."""
    version: Annotated[int, Field(ge=0, lt=2**31)] | None = None
    """The release that gave that response."""
