"""Faults that stop ingest, each with a message that shows what was found and the setting that settles it."""

import json

import duckdb

from towerline.errors import InputError
from towerline.tables import limits
from towerline.tables.config import DataConfig, TableConfig
from towerline.tables.contracts import Contract
from towerline.tables.events import EVENTS
from towerline.tables.staging import Stage
from towerline.tables.values import EPOCH_UNITS, literal


def require_valid_patterns(database: duckdb.DuckDBPyConnection, table: str, config: TableConfig) -> None:
    """Try the config's regular expressions and time format, so that a fault in one is not blamed on a file."""
    rules = [*config.keep, *config.exclude]
    trials = {rule.matches: "regexp_matches" for rule in rules if rule.matches is not None}
    if config.time_format and config.time_format not in EPOCH_UNITS:
        trials[config.time_format] = "try_strptime"
    for pattern, function in trials.items():
        try:
            database.execute(f"SELECT {function}('', {literal(pattern)})").fetchall()
        except duckdb.Error as error:
            raise InputError(f"data.{table}: correct {pattern!r}. {str(error).splitlines()[0]}") from None


def require_usable(stage: Stage, max_share: float) -> None:
    """Refuse a loaded table for unknown event names, too many unusable rows, rounded ids or uneven vectors."""
    _require_known_events(stage)
    _require_few_unusable(stage, max_share)
    for name, column in stage.contract.columns.items():
        if column.type == "id":
            _require_whole_ids(stage, name)
        elif column.type == "vector":
            _require_one_length(stage, name)


def require_known_items(events: Stage, config: DataConfig) -> None:
    """Refuse a log whose item ids are mostly not the catalogue's."""
    query = "SELECT count(*), min(place), arg_min(item_id, place) FROM events ANTI JOIN items USING (item_id)"
    [(unknown, place, example)] = events.database.execute(query).fetchall()
    if unknown > config.max_unknown_item_share * events.kept:
        [(known,)] = events.database.execute("SELECT min(item_id) FROM items").fetchall()
        raise InputError(
            f"{unknown:,} of {events.kept:,} events name an item that is missing from the catalogue, such as "
            f"{example!r} ({events.where(place)}), while {config.items.path} has ids such as {known!r}. Either the ids "
            f"differ in form or the catalogue is incomplete. If that is expected, raise data.max_unknown_item_share."
        )


def _require_known_events(stage: Stage) -> None:
    names = stage.database.execute(
        f"""SELECT content ->> 'event' AS name, count(*) AS found, min(place) FROM {stage.contract.name}_unusable
        WHERE reason = 'unknown_event' GROUP BY name ORDER BY found DESC, name LIMIT 10"""
    ).fetchall()
    if names:
        shown = ", ".join(f"{name!r} ({rows:,} rows)" for name, rows, _ in names)
        raise InputError(
            f"{stage.where(names[0][2])}: unknown event names: {shown}. "
            f"In data.events.names, map each to one of {', '.join(EVENTS)}, or to ignore."
        )


def _require_few_unusable(stage: Stage, max_share: float) -> None:
    reasons = stage.database.execute(
        f"""SELECT reason, count(*) AS found, min(place), arg_min(content, place) FROM {stage.contract.name}_unusable
        GROUP BY reason ORDER BY found DESC, reason"""
    ).fetchall()
    unusable = sum(rows for _, rows, _, _ in reasons)
    if unusable > max_share * (unusable + stage.kept):
        lines = [
            f"  {reason}: {rows:,}, first at {stage.where(place)}: {_advice(stage.contract, reason, content)}"
            for reason, rows, place, content in reasons[:5]
        ]
        raise InputError(
            f"{unusable:,} of {unusable + stage.kept:,} rows of {stage.contract.name} cannot be used, which is more "
            f"than data.max_unusable_share ({max_share:g}).\n" + "\n".join(lines)
        )


def _advice(contract: Contract, reason: str, content: str) -> str:
    setting = f"data.{contract.name}"
    if reason == "malformed_row" and not content:
        return "the line is not a JSON object. Write one whole object on each line."
    if reason == "malformed_row":
        return (
            f"{content[:100]!r} has a different number of cells from the header. "
            f"Quote cells that hold the separator, or set {setting}.delimiter."
        )
    if reason == "rating_without_value":
        return f"a rating needs a number in value. Name its column as {setting}.columns.value."
    fault, name = reason.split("_", 1)
    column, found = contract.columns[name], repr(json.loads(content)[name])
    if fault == "missing":
        return f"{name} is empty. Fill it in, or leave such rows out with {setting}.exclude."
    if column.type == "time":
        cause = "is ambiguous: the day or the month may come first" if fault == "ambiguous" else "is not a known time"
        return (
            f"{found} {cause}. Write ISO 8601, or set {setting}.time_format, for example to %d/%m/%Y %H:%M or epoch_s."
        )
    if fault == "ambiguous":
        return (
            f"{found} is ambiguous: its mark may separate decimals or thousands. Set {setting}.decimal to ',' or '.'."
        )
    bounds = "".join(
        f", {word} {bound:g}"
        for word, bound in (("at least", column.minimum), ("at most", column.maximum))
        if bound is not None
    )
    expected = {
        "id": f"at most {limits.ID_CHARACTERS} characters",
        "text": f"at most {limits.TEXT_BYTES:,} bytes",
        "list": f"at most {limits.LIST_BYTES:,} bytes",
        "vector": f"a list of at most {limits.VECTOR_LENGTH:,} finite numbers",
        "int32": f"a whole number{bounds}",
    }.get(column.type, f"a number{bounds}")
    ignore = "" if column.required else f", or ignore the column by setting {setting}.columns.{name} to null"
    return f"{name} is {found}, but must be {expected}. Correct it{ignore}."


def _require_whole_ids(stage: Stage, name: str) -> None:
    table = stage.contract.name
    [(total, whole, whole_place, lost_place)] = stage.database.execute(
        rf"""SELECT (SELECT count({name}) FROM {table}), count(*) FILTER (whole), min(place) FILTER (whole),
            min(place) FILTER (regexp_matches({name}, '^-?(\d([.,]\d+)?[eE]\+\d\d|\d{{16,}}\.0+)$'))
        FROM (SELECT *, regexp_matches({name}, '^-?\d+\.0+$') AS whole FROM {table}
            WHERE contains({name}, '.') OR contains({name}, '+'))"""
    ).fetchall()
    # A few ids such as 2.0 among others are only ids.
    if lost_place is None and whole <= total / 2:
        return
    place = whole_place if lost_place is None else lost_place
    [(found,)] = stage.database.execute(f"SELECT {name} FROM {table} WHERE place = {place}").fetchall()
    if lost_place is None:
        fix = f"Export ids as text, or set data.{table}.float_ids to true to read 7.0 as 7."
    else:
        fix = f"Digits were rounded away, which data.{table}.float_ids cannot undo: export the ids again, as text."
    raise InputError(f"{stage.where(place)}: {name} {found!r} was stored as a float. {fix}")


def _require_one_length(stage: Stage, name: str) -> None:
    lengths = stage.database.execute(
        f"""SELECT len({name}) AS length, min(place) FROM {stage.contract.name} WHERE {name} IS NOT NULL
        GROUP BY length ORDER BY count(*) DESC, length LIMIT 2"""
    ).fetchall()
    if len(lengths) > 1:
        (usual, _), (odd, place) = lengths
        raise InputError(
            f"{stage.where(place)}: {name} has {odd} numbers, but others have {usual}. Use one encoder for all."
        )
