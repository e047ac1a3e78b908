"""SQL that turns a file's cells into the contract's types. A cell that cannot be read becomes NULL.

Each cell is read by itself, never by what the rest of its column looks like, so that rows at or after `as_of`
cannot change how earlier ones are read.
"""

import pyarrow as pa

from towerline.tables import limits
from towerline.tables.config import RowRule, TableConfig
from towerline.tables.contracts import Column

SQL_TYPES = {
    "id": "VARCHAR",
    "text": "VARCHAR",
    "list": "VARCHAR",  # Split once the rows before as_of have shown the separator.
    "time": "TIMESTAMPTZ",
    "float32": "FLOAT",
    "float64": "DOUBLE",
    "int32": "INTEGER",
    "vector": "FLOAT[]",
}
AMBIGUOUS_DATE = r"'^\d{1,2}[/.-]\d{1,2}[/.-]\d{2,4}'"
AMBIGUOUS_COMMA = r"'^-?[1-9]\d{0,2},\d{3}$'"
AMBIGUOUS_POINT = AMBIGUOUS_COMMA.replace("},", "}[.]")

SPACE = " \t\r\n\u00a0"  # What is trimmed from a cell.
_MISSING = r"('na', 'n/a', '#n/a', 'nan', 'nat', 'null', 'none', '\n', '[]')"
# Microseconds in each.
EPOCH_UNITS = {"epoch_s": 1e6, "epoch_ms": 1e3, "epoch_us": 1.0, "epoch_ns": 1e-3}


def literal(text: str) -> str:
    """A user's text as a SQL string."""
    return "'" + text.replace("'", "''").replace("\0", "' || chr(0) || '") + "'"


def cell(name: str, found: pa.DataType, column: Column) -> str:
    """The cell with empty ones as NULL: trimmed text, unless the file already has a fitting type."""
    if _is_native(found, column):
        if column.type == "vector":
            return f"CASE WHEN len({name}) > 0 THEN {name} END"
        return f"CASE WHEN NOT isnan({name}) THEN {name} END" if pa.types.is_floating(found) else name
    if pa.types.is_nested(found):
        return f"to_json({name})::VARCHAR"
    if pa.types.is_floating(found):
        # From 2^24 on, 32-bit floats have lost digits: the exponent form lets the check of ids see that.
        rounded = f"WHEN abs({name}) >= 16777216 THEN printf('%e', {name})" if found == pa.float32() else ""
        return f"CASE WHEN isnan({name}) THEN NULL {rounded} ELSE {name}::VARCHAR END"
    text = f"decode({name})" if pa.types.is_binary(found) or pa.types.is_large_binary(found) else f"{name}::VARCHAR"
    # Trimming is slow, and few cells need it.
    padded = f"unicode({text}) IN (9, 10, 13, 32, 160) OR unicode(right({text}, 1)) IN (9, 10, 13, 32, 160)"
    text = f"nullif(CASE WHEN {padded} THEN trim({text}, '{SPACE}') ELSE {text} END, '')"
    if column.type in ("id", "text", "list"):
        return text
    return f"CASE WHEN strlen({name}::VARCHAR) > 6 OR lower({text}) NOT IN {_MISSING} THEN {text} END"


def typed(name: str, found: pa.DataType, column: Column, config: TableConfig) -> str:
    """The value of a `cell`."""
    native = _is_native(found, column)
    match column.type:
        case "id":
            value = rf"regexp_replace({name}, '^(-?\d{{1,15}})\.0+$', '\1')" if config.float_ids else name
            return f"CASE WHEN length({name}) <= {limits.ID_CHARACTERS} THEN {value} END"
        case "text":
            return f"CASE WHEN strlen({name}) <= {limits.TEXT_BYTES} THEN {name} END"
        case "list":
            return f"CASE WHEN strlen({name}) <= {limits.LIST_BYTES} THEN {name} END"
        case "time":
            time = f"try_cast({name} AS TIMESTAMPTZ)" if native else _time(name, config.time_format)
            return (
                f"CASE WHEN {time} BETWEEN '0001-01-02 00:00:00+00' AND '9999-12-31 23:59:59.999999+00' THEN {time} END"
            )
        case "vector":
            parts = name if native else rf"regexp_split_to_array(trim({name}, '[] '), '[\s,;|]+')"
            vector = f"try_cast({parts} AS FLOAT[])"
            whole = f"list_count({vector}) = len({vector}) AND isfinite(list_sum({vector}))"
            return f"CASE WHEN {whole} AND len({vector}) <= {limits.VECTOR_LENGTH} THEN {vector} END"
    number = f"{name}::DOUBLE" if native else _number(name, config)
    conditions = [f"isfinite({number})"]
    conditions += [f"{number} >= {column.minimum}"] if column.minimum is not None else []
    conditions += [f"{number} <= {column.maximum}"] if column.maximum is not None else []
    conditions += [f"{number} % 1 = 0"] if column.type == "int32" else []
    return f"CASE WHEN {' AND '.join(conditions)} THEN try_cast({number} AS {SQL_TYPES[column.type]}) END"


def meets(name: str, rule: RowRule, config: TableConfig) -> str:
    """Whether a text `cell` meets a rule. An empty cell is the empty text, and no number."""
    text, conditions = f"coalesce({name}, '')", []
    if rule.one_of is not None:
        conditions.append(f"list_contains([{', '.join(map(literal, rule.one_of))}]::VARCHAR[], {text})")
    if rule.matches is not None:
        conditions.append(f"regexp_matches({text}, {literal(rule.matches)})")
    if rule.at_least is not None:
        conditions.append(f"{_number(name, config)} >= '{rule.at_least}'::DOUBLE")
    if rule.at_most is not None:
        conditions.append(f"{_number(name, config)} <= '{rule.at_most}'::DOUBLE")
    return f"coalesce({' AND '.join(conditions)}, false)"


def split(name: str, separator: str) -> str:
    """A list from JSON, from Python's spelling of one, or from separated text: trimmed, without blanks or repeats."""
    bracketed = f"coalesce(try_cast(try_cast({name} AS JSON) AS VARCHAR[]), try_cast({name} AS VARCHAR[]))"
    parts = (
        f"coalesce(CASE WHEN {name} LIKE '[%]' THEN {bracketed} END, string_split({name}, {literal(separator)}), [])"
    )
    trimmed = f"[list_transform({parts}, lambda part: trim(part, '{SPACE}'))]"
    distinct = "list_filter(parts, lambda part, place: part <> '' AND list_position(parts, part) = place)"
    return f"list_transform({trimmed}, lambda parts: {distinct})[1]"


def _is_native(found: pa.DataType, column: Column) -> bool:
    if column.type == "time":
        return pa.types.is_timestamp(found) or pa.types.is_date(found)
    if column.type == "vector":
        return pa.types.is_list(found) or pa.types.is_large_list(found) or pa.types.is_fixed_size_list(found)
    return column.type in ("float32", "float64", "int32") and (
        pa.types.is_floating(found) or pa.types.is_integer(found)
    )


def _number(text: str, config: TableConfig) -> str:
    if config.decimal:
        grouping = "," if config.decimal == "." else "."
        grouped = rf"regexp_matches({text}, '^-?[1-9]\d{{0,2}}([{grouping}]\d{{3}})+([{config.decimal}]\d*)?$')"
        ungrouped = f"""CASE WHEN {grouped} THEN replace({text}, '{grouping}', '')
            WHEN NOT contains({text}, '{grouping}') THEN {text} END"""
        return f"try_cast(replace({ungrouped}, ',', '.') AS DOUBLE)"
    comma = f"CASE WHEN NOT regexp_matches({text}, {AMBIGUOUS_COMMA}) THEN replace({text}, ',', '.') END"
    return f"try_cast(CASE WHEN contains({text}, ',') THEN {comma} ELSE {text} END AS DOUBLE)"


def _time(text: str, time_format: str | None) -> str:
    number = f"try_cast(replace({text}, ',', '.') AS DOUBLE)"
    if time_format in EPOCH_UNITS:
        return _from_epoch(f"{number} * {EPOCH_UNITS[time_format]}")
    if time_format:
        return f"try_strptime({text}, {literal(time_format)})::TIMESTAMPTZ"
    # Each unit is believed from 1973 to 2286. Numbers between those ranges, such as 20240304, are something else.
    units = " ".join(
        f"WHEN {number} BETWEEN {1e14 / factor} AND {1e16 / factor} THEN {number} * {factor}"
        for factor in EPOCH_UNITS.values()
    )
    iso = f"replace(replace(upper({text}), ' +', '+'), ' -', '-')"
    return rf"""CASE WHEN regexp_matches({text}, '^\d{{4}}[-/]')
        THEN coalesce(try_cast({text} AS TIMESTAMPTZ), try_cast({iso} AS TIMESTAMPTZ))
        ELSE {_from_epoch(f"CASE {units} END")} END"""


def _from_epoch(microseconds: str) -> str:
    return f"try(make_timestamptz(try_cast({microseconds} AS BIGINT)))"
