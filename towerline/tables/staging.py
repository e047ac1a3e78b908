"""Loading one table's files into the database: typed, cut at `as_of`, and with unusable rows set aside."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

import duckdb
import pyarrow as pa

from towerline.tables import limits, mapping, readers, values
from towerline.tables.config import EventsConfig, RowRule, TableConfig, UsersConfig
from towerline.tables.contracts import Column, Contract
from towerline.tables.files import PARQUET, ending
from towerline.tables.source import BATCH_ROWS, Batch
from towerline.tables.values import literal

# A row's `place` is its file's number and its row number in one integer, which orders ties.
ROWS_A_FILE = 2**40
_TEXT = Column(type="text")
_FUTURE = "at_or_after_as_of"
_ON_PURPOSE = (_FUTURE, "before_lookback", "erased_user", "filtered", "ignored_event")


@dataclass
class Stage:
    """Fills the table `<name>` with usable rows and `<name>_unusable` with the rest. Needs the table `erased`."""

    database: duckdb.DuckDBPyConnection
    contract: Contract
    as_of: datetime
    since: datetime | None = None
    files: list[Path] = field(default_factory=list)
    kept: int = 0
    later: int = 0
    """Rows at or after `as_of`. No artifact may hold this number."""
    dropped: Counter[str] = field(default_factory=Counter)
    """Rows left out on purpose, by reason."""
    unread: dict[str, None] = field(default_factory=dict)
    """The files' columns that nothing uses, in order."""

    def __post_init__(self) -> None:
        name = self.contract.name
        columns = ", ".join(f'"{key}" {values.SQL_TYPES[column.type]}' for key, column in self.contract.columns.items())
        self.database.sql(f"CREATE TABLE {name} (place BIGINT, {columns}, attributes VARCHAR[])")
        self.database.sql(f"CREATE TABLE {name}_unusable (place BIGINT, reason VARCHAR, content VARCHAR)")

    def load(self, path: Path, config: TableConfig) -> bool:
        """Add a file's rows, and say whether it had any columns."""
        self.files.append(path)
        with readers.opened(path, config, self.contract, self.since) as source:
            if not source.columns:
                return False
            mapped = mapping.columns(path, source.columns, self.contract, config)
            attributes = config.attributes if isinstance(config, UsersConfig) else []
            others = {
                name: mapping.require(path, source.columns, name, f"Correct its name under data.{self.contract.name}")
                for name in [*(rule.column for rule in [*config.keep, *config.exclude]), *attributes]
            }
            read = list(dict.fromkeys([*mapped.values(), *others.values()]))
            self.unread |= dict.fromkeys(name for name in source.columns if name.strip() and name not in read)
            for batch in source.batches(read, BATCH_ROWS[self.contract.name]):
                self._set_aside(batch)
                if batch.table.num_rows:
                    table = batch.table.rename_columns([f"c{place}" for place in range(len(read))])
                    fields = dict(zip(read, table.schema, strict=True))
                    query = self._query(
                        {name: fields[theirs] for name, theirs in mapped.items()},
                        {name: fields[theirs] for name, theirs in others.items()},
                        config,
                        source.semicolons and not config.decimal,
                    )
                    self._insert(table.append_column("place", pa.array(self._first_place + batch.rows)), query)
        return True

    def rows_announced(self, path: Path, config: TableConfig) -> int:
        """How many rows in the time that is read a file owns up to, without being read. Only Parquet does."""
        if ending(path) not in PARQUET:
            return 0
        with readers.opened(path, config, self.contract, self.since) as source:
            assert isinstance(source, readers.Parquet)
            return source.rows_surely_before(self.as_of)

    def where(self, place: int) -> str:
        """A row's file and number, for a message."""
        file, row = divmod(place, ROWS_A_FILE)
        return f"{self.files[file]}, row {row}"

    @property
    def _first_place(self) -> int:
        return (len(self.files) - 1) * ROWS_A_FILE

    def _set_aside(self, batch: Batch) -> None:
        self.dropped += Counter(before_lookback=batch.skipped)
        if batch.malformed:
            rows, lines = zip(*batch.malformed, strict=True)
            self.database.register("lines", pa.table({"number": rows, "line": lines}))
            # A broken line may still name an erased user.
            erased = r"""list_has_any(regexp_split_to_array(line, '[\s,;|"]+'), (SELECT list(user_id) FROM erased))"""
            self.database.sql(
                f"""INSERT INTO {self.contract.name}_unusable SELECT {self._first_place} + number, 'malformed_row',
                CASE WHEN {erased} THEN '' ELSE left(line, 1000) END FROM lines"""
            )

    def _insert(self, table: pa.Table, query: str) -> None:
        name, run = self.contract.name, self.database.sql
        self.database.register("batch", table)
        run(f"CREATE OR REPLACE TEMP TABLE judged AS {query}")
        counts = dict(run("SELECT reason, count(*) FROM judged GROUP BY reason").fetchall())
        self.kept += counts.pop(None, 0)
        limits.require_rows_within(name, self.kept, self.files[-1])
        self.later += counts.pop(_FUTURE, 0)
        self.dropped.update({reason: rows for reason, rows in counts.items() if reason in _ON_PURPOSE})
        run(f"INSERT INTO {name} BY NAME SELECT * EXCLUDE (reason, content) FROM judged WHERE reason IS NULL")
        run(f"INSERT INTO {name}_unusable SELECT place, reason, content FROM judged WHERE content IS NOT NULL")

    def _query(
        self, mapped: dict[str, pa.Field], others: dict[str, pa.Field], config: TableConfig, doubt_points: bool
    ) -> str:
        """SQL for a batch's typed rows, each with its reason to be left out and, if unusable, its content."""
        columns = self.contract.columns
        other = {name: f"other_{number}" for number, name in enumerate(others)}
        cells = {f"raw_{name}": values.cell(found.name, found.type, columns[name]) for name, found in mapped.items()}
        cells |= {other[name]: values.cell(found.name, found.type, _TEXT) for name, found in others.items()}
        typed = {name: values.typed(f"raw_{name}", found.type, columns[name], config) for name, found in mapped.items()}
        if isinstance(config, EventsConfig):
            typed["event"] = f"'{config.event}'" if config.event else mapping.kind("raw_event", config)
            typed.setdefault("value", "NULL::DOUBLE")
        if isinstance(config, UsersConfig):
            pairs = ", ".join(f"{literal(name + '=')} || left({other[name]}, 200)" for name in config.attributes)
            typed["attributes"] = f"list_filter([{pairs}]::VARCHAR[], lambda pair: pair IS NOT NULL)"

        def meets(rule: RowRule) -> str:
            return values.meets(other[rule.column], rule, config)

        filtered = " OR ".join(["false", *(f"NOT {meets(rule)}" for rule in config.keep), *map(meets, config.exclude)])
        reasons = " ".join(
            f"WHEN {test} THEN '{reason}'" for test, reason in self._reasons(mapped, filtered, doubt_points)
        )
        content = ", ".join(f"'{name}', left(raw_{name}::VARCHAR, 200)" for name in mapped)
        return f"""
            WITH cells AS (SELECT place, {", ".join(f"{sql} AS {name}" for name, sql in cells.items())} FROM batch),
            typed AS (
                SELECT *, {", ".join(f'{sql} AS "{name}"' for name, sql in typed.items())} FROM cells
                WHERE {" OR ".join(f"raw_{name} IS NOT NULL" for name in mapped)}
            )
            SELECT place, {", ".join(f'"{name}"' for name in typed)}, reason,
                CASE WHEN reason NOT IN {_ON_PURPOSE} THEN json_object({content})::VARCHAR END AS content
            FROM (SELECT *, CASE {reasons} END AS reason FROM typed)"""

    def _reasons(self, mapped: dict[str, pa.Field], filtered: str, doubt_points: bool) -> list[tuple[str, str]]:
        """Tests and their reasons; the first that holds counts. Time is first, so nothing else sees a later row."""
        dated_by, is_log = self.contract.dated_by, self.contract.name == "events"
        tests = []
        if dated_by in mapped:
            tests.append((f"\"{dated_by}\" >= '{self.as_of.isoformat()}'", _FUTURE))
            if self.since:
                tests.append((f"\"{dated_by}\" < '{self.since.isoformat()}'", "before_lookback"))
        if "user_id" in mapped:
            tests.append(("user_id IN (SELECT user_id FROM erased)", "erased_user"))
        tests.append((filtered, "filtered"))
        if is_log:
            tests.append(("event = 'ignore'", "ignored_event"))
        for name in sorted(mapped, key=lambda name: name != dated_by):
            column, failed = self.contract.columns[name], f'raw_{name} IS NOT NULL AND "{name}" IS NULL'
            if column.required and not column.nullable:
                tests.append((f"raw_{name} IS NULL", f"missing_{name}"))
            if column.type == "time" or column.type.startswith(("float", "int")):
                pattern = values.AMBIGUOUS_DATE if column.type == "time" else values.AMBIGUOUS_COMMA
                tests.append((f"{failed} AND regexp_matches(raw_{name}::VARCHAR, {pattern})", f"ambiguous_{name}"))
                if doubt_points and column.type != "time":
                    tests.append((f"regexp_matches(raw_{name}, {values.AMBIGUOUS_POINT})", f"ambiguous_{name}"))
            tests.append((failed, "unknown_event" if name == "event" else f"invalid_{name}"))
        if is_log:
            tests.append(("event = 'rating' AND value IS NULL", "rating_without_value"))
        if self.contract.name == "chunks":
            tests.append(('"end" <= start', "invalid_end"))
        return tests
