"""Reconciling the staged tables with each other, and writing them as a snapshot."""

from collections import Counter
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

from towerline.errors import InputError
from towerline.tables import values
from towerline.tables.config import DataConfig, Only
from towerline.tables.contracts import contract
from towerline.tables.source import BATCH_ROWS

Database = duckdb.DuckDBPyConnection

_LIST_SEPARATORS = "|;,"
_EARLIER_ITEMS = "place NOT IN (SELECT max(place) FROM items GROUP BY item_id)"
_EARLIER_USERS = "place NOT IN (SELECT max(place) FROM users GROUP BY user_id, valid_from)"
_REPEATED_EVENTS = """place IN (
    SELECT place FROM events WHERE event_id IN (SELECT event_id FROM events GROUP BY event_id HAVING count(*) > 1)
    QUALIFY row_number() OVER (PARTITION BY event_id ORDER BY timestamp, place) > 1)"""
_UNKNOWN_ITEM = "item_id NOT IN (SELECT item_id FROM items)"


def catalogue_from_log(database: Database) -> None:
    """Fill `items` with each item of the log, its commonest title and the time of its first event."""
    database.execute(
        """INSERT INTO items BY NAME
        SELECT item_id, min(place) AS place, min(earliest) AS published_at,
            first(title ORDER BY title IS NULL, uses DESC, title) AS title
        FROM (SELECT item_id, title, count(*) AS uses, min(timestamp) AS earliest, min(place) AS place
            FROM events GROUP BY ALL)
        GROUP BY item_id"""
    )


def reconcile(database: Database, only: Only) -> Counter[str]:
    """Remove repeats and rows outside the catalogue, and count them. Events on unknown items move to `strays`."""
    dropped: Counter[str] = Counter()

    def remove(table: str, reason: str, condition: str) -> None:
        [(rows,)] = database.execute(f"DELETE FROM {table} WHERE {condition}").fetchall()
        dropped[reason_name(table, reason)] += rows

    remove("items", "repeated_id", _EARLIER_ITEMS)
    remove("users", "repeated_id", _EARLIER_USERS)
    remove("events", "repeated_event_id", _REPEATED_EVENTS)
    database.execute(f"CREATE TABLE strays AS FROM events WHERE {_UNKNOWN_ITEM}")
    database.execute(f"DELETE FROM events WHERE {_UNKNOWN_ITEM}")
    remove("chunks", "unknown_item", _UNKNOWN_ITEM)
    database.execute(
        """INSERT INTO events_unusable SELECT place, 'unknown_item',
        json_object('user_id', user_id, 'item_id', item_id, 'event', event, 'timestamp', timestamp) FROM strays"""
    )
    narrowed = {name: allowed for name, allowed in only if allowed is not None}
    for name, allowed in narrowed.items():
        listed = ", ".join(map(values.literal, allowed))
        remove("items", "outside_context", f"NOT coalesce(list_contains([{listed}]::VARCHAR[], {name}), false)")
    if narrowed:
        if not database.execute("FROM items LIMIT 1").fetchall():
            raise InputError(f"No item matches {narrowed}. Correct data.only, or the context that filled it.")
        for table in ("events", "chunks"):
            remove(table, "outside_context", _UNKNOWN_ITEM)
    return dropped


def reason_name(table: str, reason: str) -> str:
    """A reason as the summary spells it: bare for events, and with the table's name for the others."""
    return reason if table == "events" else f"{table}_{reason}"


def write(database: Database, config: DataConfig, output: Path) -> None:
    """Write the tables in a fixed order and fixed row groups, so that the same rows give the same bytes."""
    output.mkdir(parents=True, exist_ok=True)
    users = contract("users").schema_without().append(pa.field("attributes", pa.list_(pa.string())))
    tables = [
        ("items", contract("items").schema_without(), "item_id"),
        ("users", users, "user_id, valid_from NULLS FIRST"),
        ("events", contract("events").schema_without("title"), "timestamp, place"),
    ]
    if config.chunks.path:
        tables.append(("chunks", contract("chunks").schema_without(), "item_id, start, place"))
    for table, schema, order in tables:
        lists = {name for name, column in contract(table).columns.items() if column.type == "list"}
        given = getattr(config, table).list_separator
        columns = ", ".join(
            values.split(name, given or _separator(database, table, name)) if name in lists else f'"{name}"'
            for name in schema.names
        )
        _write(
            database,
            f"SELECT {columns} FROM {table} ORDER BY {order}",
            schema,
            BATCH_ROWS[table],
            output / f"{table}.parquet",
        )
    # No row numbers: they would count rows at or after as_of.
    unusable = " UNION ALL ".join(f"SELECT '{table}' AS name, * FROM {table}_unusable" for table, *_ in tables)
    schema = pa.schema(dict.fromkeys(("table", "reason", "content"), pa.string()))
    query = f"SELECT name, reason, content FROM ({unusable}) ORDER BY name, place"
    _write(database, query, schema, BATCH_ROWS["events"], output / "dropped.parquet")


def _separator(database: Database, table: str, name: str) -> str:
    uses = ", ".join(f"bool_or(contains({name}, '{mark}'))" for mark in _LIST_SEPARATORS)
    [used] = database.execute(f"SELECT {uses} FROM {table} WHERE {name} NOT LIKE '[%]'").fetchall()
    return next((mark for mark, found in zip(_LIST_SEPARATORS, used, strict=True) if found), _LIST_SEPARATORS[0])


def _write(database: Database, query: str, schema: pa.Schema, rows: int, path: Path) -> None:
    with pq.ParquetWriter(path, schema, compression="zstd") as writer:
        for batch in database.sql(query).to_arrow_reader(rows):
            writer.write_batch(batch.rename_columns(schema.names).cast(schema))
