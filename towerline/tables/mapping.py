"""Matching a file's columns and event names to the contract's."""

from collections.abc import Iterable
from difflib import get_close_matches
from itertools import islice
from pathlib import Path

from towerline.errors import InputError
from towerline.tables.config import EventsConfig, TableConfig
from towerline.tables.contracts import Contract
from towerline.tables.events import EVENTS
from towerline.tables.source import plain
from towerline.tables.values import literal


def require_known_columns(contract: Contract, config: TableConfig) -> None:
    """Refuse a mapping onto a column that the contract lacks."""
    for name in config.columns:
        if name not in contract.columns:
            close = "".join(f" Did you mean {match}?" for match in get_close_matches(name, contract.columns, 1))
            raise InputError(
                f"data.{contract.name}.columns has {name!r}, which is not a column of {contract.name}.{close} "
                f"Write `contract column: your column`, with one of {', '.join(contract.columns)}."
            )


def columns(path: Path, found: list[str], contract: Contract, config: TableConfig) -> dict[str, str]:
    """The file's column for each column of the contract that it has."""
    setting, chosen = f"data.{contract.name}.columns", {}
    constant_event = isinstance(config, EventsConfig) and config.event
    for name, column in contract.columns.items():
        wanted = config.columns.get(name, name)
        if (name == "event" and constant_event) or (wanted is None and (column.nullable or not column.required)):
            continue
        if column.required or name in config.columns:
            fix = f"Name the column that holds {name} in the config, as {setting}.{name}"
            fix += ", or give every row one kind with data.events.event" if name == "event" else ""
            chosen[name] = require(path, found, wanted or name, fix)
        elif match := _match(path, found, name):
            chosen[name] = match
    return chosen


def require(path: Path, found: list[str], wanted: str, fix: str) -> str:
    """The file's own spelling of a column that it must have."""
    if match := _match(path, found, wanted):
        return match
    raise InputError(f"{path} has no column {wanted!r}. Its columns are {listed(found)}. {fix}.")


def listed(columns: Iterable[str]) -> str:
    """A file's column names, for a message."""
    return ", ".join(repr(name[:40]) for name in islice(columns, 30))


def kind(text: str, config: EventsConfig) -> str:
    """SQL for the kind of an event name: `ignore` where the config says so, and NULL for an unknown name."""
    names = {name: name for name in EVENTS} | {name.strip().lower(): to for name, to in config.names.items()}
    cases = " ".join(f"WHEN {literal(name)} THEN '{to}'" for name, to in names.items())
    return f"CASE lower({text}) {cases} END"


def _match(path: Path, found: list[str], wanted: str) -> str | None:
    matches = [name for name in found if name == wanted] or [name for name in found if plain(name) == plain(wanted)]
    if len(matches) > 1:
        raise InputError(f"{path} has {len(matches)} columns named {wanted!r}. Rename or remove all but one.")
    return matches[0] if matches else None
