"""What every section of the config is built from."""

import re
from datetime import timedelta
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PlainSerializer, WithJsonSchema

_UNITS = {"W": 604_800, "D": 86_400, "h": 3_600, "min": 60, "s": 1}
_SPELLINGS = {unit.lower(): seconds for unit, seconds in _UNITS.items()}


class Section(BaseModel):
    """A frozen part of the config that refuses unknown keys. Attribute docstrings become the schema's descriptions."""

    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True)


def parse_duration(value: object) -> timedelta:
    """Read a length of time such as `30min`, `3h` or `2D`."""
    if isinstance(value, timedelta):
        return value
    match = re.fullmatch(r"(\d{1,9}(?:\.\d+)?) ?([a-z]+)", str(value).strip().lower())
    if not match or match[2] not in _SPELLINGS:
        raise ValueError(f"{value!r} is not a length of time: write a number and one of {', '.join(_UNITS)}, as in 2D")
    return timedelta(seconds=float(match[1]) * _SPELLINGS[match[2]])


def format_duration(length: timedelta) -> str:
    """Write a length of time in the largest unit, up to days, that divides it."""
    seconds = length.total_seconds()
    unit = next((unit for unit in ("D", "h", "min") if seconds and seconds % _UNITS[unit] == 0), "s")
    return f"{seconds / _UNITS[unit]:.12g}{unit}"


Duration = Annotated[
    timedelta,
    BeforeValidator(parse_duration),
    PlainSerializer(format_duration, return_type=str),
    WithJsonSchema({"type": "string", "examples": ["30min", "3h", "2D"]}),
]
PositiveDuration = Annotated[Duration, Field(gt=timedelta(0))]
