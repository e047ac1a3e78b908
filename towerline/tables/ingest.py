"""From the user's files to an immutable, validated snapshot at `as_of`."""

import logging
import tempfile
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

import duckdb
import pyarrow as pa

from towerline.errors import InputError
from towerline.tables import files, limits, mapping, profile, refusals, snapshot
from towerline.tables.config import DataConfig, EventsConfig, TableConfig
from towerline.tables.contracts import contract
from towerline.tables.staging import Stage
from towerline.tables.summary import Summary

_progress = logging.getLogger("towerline.progress")
# Past this, DuckDB spills to the scratch folder.
_MEMORY = "1800MB"
_THREADS = 4


def run(
    config: DataConfig,
    as_of: datetime,
    output: Path | None,
    *,
    feedback: Sequence[Path] = (),
    erased: Collection[str] = (),
) -> Summary:
    """Write the snapshot of the rows before `as_of`, or without an `output` only validate them.

    `feedback` files are JSON Lines in the contract's own names. Rows of `erased` users reach no artifact.
    """
    if not config.events.path and not config.items.path:
        raise InputError("There is no table to read. Pass --events or --items, or a --config that names them.")
    as_of = as_of.astimezone(UTC)
    since = as_of - min(config.lookback, as_of - datetime.min.replace(tzinfo=UTC)) if config.lookback else None
    with _workspace(config.timezone, erased) as (database, scratch):
        stages = {
            name: Stage(database, contract(name), as_of, since if name == "events" else None)
            for name in ("items", "users", "chunks", "events")
        }
        for name, stage in stages.items():
            _load(stage, getattr(config, name), config)
        _settle_catalogue(stages["items"], stages["events"], config)
        if feedback:
            # After the checks and the catalogue: what clients post can neither stop a run here nor invent an item.
            stages["events"].load(_joined(feedback, scratch), EventsConfig())
        dropped = snapshot.reconcile(database, config.only)
        for name, stage in stages.items():
            unusable = database.execute(f"SELECT reason, count(*) FROM {name}_unusable GROUP BY reason").fetchall()
            reasons = stage.dropped + Counter(dict(unusable))
            dropped.update({snapshot.reason_name(name, reason): rows for reason, rows in reasons.items()})
        summary = profile.summarise(database, as_of, since, dropped)
        if output:
            snapshot.write(database, config, output)
            summary.write(output)
    return summary


@contextmanager
def _workspace(timezone: str, erased: Collection[str]) -> Iterator[tuple[duckdb.DuckDBPyConnection, Path]]:
    with tempfile.TemporaryDirectory(prefix="towerline-ingest-") as scratch:
        settings: dict[str, str | bool | int | float | list[str]] = {
            "memory_limit": _MEMORY,
            "threads": min(_THREADS, pa.cpu_count()),
            "temp_directory": scratch,
            "autoinstall_known_extensions": False,
        }
        with duckdb.connect(config=settings) as database:
            database.execute("SET enable_progress_bar = false")
            database.execute("SET TimeZone = ?", [timezone])
            database.execute("CREATE TABLE erased AS SELECT unnest(?::VARCHAR[]) AS user_id", [list(erased)]).complete()
            yield database, Path(scratch)


def _load(stage: Stage, table: TableConfig, config: DataConfig) -> None:
    name = stage.contract.name
    mapping.require_known_columns(stage.contract, table)
    if not table.path:
        return
    refusals.require_valid_patterns(stage.database, name, table)
    paths = files.find(table.path)
    if name == "events" and config.items.path:
        table = table.model_copy(update={"columns": table.columns | {"title": None}})
    if isinstance(table, EventsConfig) and not (table.keep or table.exclude or "ignore" in table.names.values()):
        # Loading a log up to its limit takes minutes, so first ask the files that can tell.
        limits.require_rows_within(name, sum(stage.rows_announced(path, table) for path in paths), table.path)
    had_columns = [stage.load(path, table) for path in paths]
    if not any(had_columns):
        raise InputError(f"{table.path} is empty. Export it again, or leave the {name} table out.")
    refusals.require_usable(stage, config.max_unusable_share)
    if stage.unread:
        _progress.info(f"Columns of {name} that are not read: {mapping.listed(stage.unread)}. See data.{name}.columns")
    if stage.later:
        _progress.info(
            f"{stage.later:,} rows of {name} are at or after {stage.as_of:%Y-%m-%d %H:%M:%S} UTC and are not used"
        )


def _settle_catalogue(items: Stage, events: Stage, config: DataConfig) -> None:
    source, path = (items, config.items.path) if config.items.path else (events, config.events.path)
    if not source.kept:
        causes = [f"{rows:,} rows are dropped as {reason}" for reason, rows in source.dropped.items()]
        if source.later:
            causes.append(f"{source.later:,} rows are at or after {source.as_of.isoformat()}: check --as-of")
        raise InputError(f"{path} gives no item to recommend: {'; '.join(causes) or 'it has no usable rows'}.")
    if config.items.path:
        refusals.require_known_items(events, config)
    else:
        snapshot.catalogue_from_log(events.database)


def _joined(feedback: Sequence[Path], scratch: Path) -> Path:
    """Servers write many small files, and each file costs a few queries."""
    path = scratch / "feedback.jsonl"
    with path.open("wb") as joined:
        for file in feedback:
            joined.write(file.read_bytes() + b"\n")
        # An empty row, which names the required columns even if every event is anonymous.
        joined.write(b'{"user_id": null, "item_id": null, "event": null, "timestamp": null}\n')
    return path
