"""Where the tables are, and how their columns and names map to the contracts."""

import codecs
from typing import Annotated, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import Field, field_validator, model_validator

from towerline.settings import PositiveDuration, Section
from towerline.tables.events import Event


class RowRule(Section):
    """Picks the rows that meet every condition given."""

    column: str
    """The column, by its name in the file."""
    one_of: list[str] | None = None
    """The value is one of these, exactly."""
    matches: str | None = None
    """The value contains a match of this regular expression (RE2)."""
    at_least: float | None = None
    """The value is a number no smaller than this."""
    at_most: float | None = None
    """The value is a number no larger than this."""

    @model_validator(mode="after")
    def _has_condition(self) -> Self:
        if all(part is None for part in (self.one_of, self.matches, self.at_least, self.at_most)):
            raise ValueError("a rule needs one_of, matches, at_least or at_most")
        return self


class TableConfig(Section):
    """One input table."""

    path: str | None = None
    """A CSV, Parquet or JSON Lines file (text may be gzipped), or a folder or glob of them."""
    columns: dict[str, str | None] = {}
    """Contract column: the file's column. Null ignores a column that has a contract name but another meaning."""
    keep: list[RowRule] = []
    """Use only rows that meet all of these rules."""
    exclude: list[RowRule] = []
    """Leave out rows that meet any of these rules."""
    time_format: str | None = None
    """A strptime format such as %d/%m/%Y %H:%M, or epoch_s, epoch_ms, epoch_us or epoch_ns. ISO 8601 needs none."""
    encoding: str = "utf-8"
    """The encoding of CSV files, such as cp1252 or utf-16."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark, where numbers such as 1,234 leave it open. The other mark then groups thousands."""
    delimiter: Annotated[str, Field(min_length=1, max_length=1)] | None = None
    """The separator of CSV files, where it is not found by itself."""
    list_separator: Annotated[str, Field(min_length=1)] | None = None
    """What separates a list written as text. By default the first of bar, semicolon and comma that the column has."""
    float_ids: bool = False
    """Accept ids that were stored as floats, reading 17850.0 as 17850."""

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str) -> str:
        try:
            "a".encode(name)
        except LookupError:
            raise ValueError(f"{name!r} is not an encoding: write one such as utf-8, cp1252 or utf-16") from None
        return codecs.lookup(name).name


class EventsConfig(TableConfig):
    """The event log."""

    event: Event | None = None
    """The kind of every row, for a log without an event column."""
    names: dict[str, Event | Literal["ignore"]] = {}
    """The log's own event name, in any case: its kind, or ignore."""


class UsersConfig(TableConfig):
    """The users table."""

    attributes: list[str] = []
    """Further columns to learn from. An undated one, such as lifetime spend, leaks the future."""


class Only(Section):
    """Narrows the catalogue to items with one of the listed values in each list that is given."""

    content_type: list[str] | None = None
    editorial_type: list[str] | None = None
    language: list[str] | None = None


class DataConfig(Section):
    """The input tables."""

    events: EventsConfig = EventsConfig()
    items: TableConfig = TableConfig()
    """Without it, the catalogue comes from the log."""
    users: UsersConfig = UsersConfig()
    chunks: TableConfig = TableConfig()
    """Supplied vectors for token spans of the items' text."""
    timezone: str = "UTC"
    """The IANA zone of times that name none."""
    lookback: PositiveDuration | None = None
    """Use only events this recent. Older ones, ratings and dismissals included, are forgotten."""
    max_unusable_share: Annotated[float, Field(ge=0, le=1)] = 0.05
    """Stop if more than this share of a table's rows cannot be used."""
    max_unknown_item_share: Annotated[float, Field(ge=0, le=1)] = 0.8
    """Stop if more than this share of events name an item that the items table lacks."""
    only: Only = Only()

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, name: str) -> str:
        try:
            ZoneInfo(name)
        except (KeyError, ValueError, OSError):
            raise ValueError(f"{name!r} is not a time zone: write one such as Europe/Berlin") from None
        return name
