"""Reading Parquet and JSON, and choosing the reader for a file."""

import csv
import glob
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from towerline.errors import InputError
from towerline.tables import files
from towerline.tables.config import TableConfig
from towerline.tables.contracts import Contract
from towerline.tables.delimited import Delimited
from towerline.tables.source import Batch, Source, plain
from towerline.tables.values import literal

_UNREAD_FORMATS = (".xlsx", ".xls", ".ods", ".zip", ".bz2", ".xz", ".zst", ".avro", ".orc", ".pkl", ".db", ".sqlite")
# No zone is further than this from UTC, so statistics without a zone are safe to use.
_ZONE_MARGIN = timedelta(days=1)


class Parquet:
    """A Parquet file. Row groups that end before `since` are not read."""

    semicolons = False

    def __init__(self, path: Path, dated_by: str | None, since: datetime | None) -> None:
        self._file, self._dated_by, self._since = pq.ParquetFile(path), dated_by, since
        self.columns = self._file.schema_arrow.names

    def batches(self, columns: list[str], size: int) -> Iterator[Batch]:
        """The rows, with the file's own types."""
        sizes = [self._file.metadata.row_group(group).num_rows for group in range(self._file.num_row_groups)]
        wanted = np.array([not self._too_old(group) for group in range(len(sizes))], dtype=bool)
        starts = np.cumsum([1, *sizes])[:-1][wanted]
        read_before = np.cumsum([0, *np.array(sizes, dtype=np.int64)[wanted]])
        yield Batch(pa.table({}), np.arange(0), skipped=sum(sizes) - int(read_before[-1]))
        done = 0
        for batch in self._file.iter_batches(size, np.flatnonzero(wanted).tolist(), columns):
            read = np.arange(done, done + batch.num_rows)
            group = np.searchsorted(read_before, read, "right") - 1
            done += batch.num_rows
            table = pa.table(batch.select(columns))
            schema = pa.schema([field.with_type(_widened(field.type)) for field in table.schema])
            yield Batch(table.cast(schema), starts[group] + read - read_before[group])

    def rows_surely_before(self, end: datetime) -> int:
        """How many rows the file's own statistics put between `since` and `end`."""
        spans = {group: span for group in range(self._file.num_row_groups) if (span := self._span(group))}
        return sum(
            self._file.metadata.row_group(group).num_rows
            for group, (oldest, newest) in spans.items()
            if newest < end and (self._since is None or oldest >= self._since)
        )

    def _too_old(self, group: int) -> bool:
        span = self._span(group) if self._since else None
        return bool(self._since and span and span[1] < self._since)

    def _span(self, group: int) -> tuple[datetime, datetime] | None:
        """Times that the row group lies between, if its statistics tell."""
        metadata = self._file.metadata.row_group(group)
        for column in map(metadata.column, range(metadata.num_columns)):
            known = column.statistics
            dates_the_rows = self._dated_by and plain(column.path_in_schema) == plain(self._dated_by)
            if dates_the_rows and known and known.null_count == 0:
                with suppress(OverflowError):  # Reading the rows sets such times aside.
                    if isinstance(known.max, datetime):
                        oldest, newest = (time.replace(tzinfo=time.tzinfo or UTC) for time in (known.min, known.max))
                        return oldest - _ZONE_MARGIN, newest + _ZONE_MARGIN
        return None


def _widened(found: pa.DataType) -> pa.DataType:
    """DuckDB reads no 16-bit floats, and only Arrow reports a time that overflows microseconds."""
    if pa.types.is_timestamp(found) and found.unit in ("s", "ms"):
        return pa.timestamp("us", found.tz)
    if getattr(found, "value_type", None) == pa.float16():
        return pa.list_(pa.float32())
    return pa.float32() if found == pa.float16() else found


class Json:
    """JSON Lines, or one array of objects, with every value as text so that long ids keep their digits."""

    semicolons = False

    def __init__(self, path: Path) -> None:
        self._database = duckdb.connect()
        packing = files.compression(path)
        with pa.input_stream(str(path), compression=packing) as stream:
            is_array = stream.read(1024).lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"[")
        layout = "format='array'" if is_array else "format='newline_delimited', ignore_errors=true"
        name = literal(glob.escape(str(path.resolve())))
        self._objects = f"read_json_objects({name}, {layout}, compression='{packing or 'uncompressed'}')"
        keys = self._database.sql(f"SELECT DISTINCT unnest(json_keys(json)) FROM {self._objects}").fetchall()
        # Objects may spell one key in several ways.
        self._spellings: dict[str, list[str]] = {}
        for (key,) in sorted(keys, reverse=True):
            self._spellings.setdefault(plain(key), []).append(key)
        self.columns = [spellings[0] for spellings in self._spellings.values()]
        if not keys and self._database.sql(f"FROM {self._objects} LIMIT 1").fetchall():
            raise ValueError("no line of it is a JSON object")

    def batches(self, columns: list[str], size: int) -> Iterator[Batch]:
        """The objects' values."""
        keys = [key for name in columns for key in self._spellings[plain(name)]]
        pointers = ", ".join(literal("/" + key.replace("~", "~0").replace("/", "~1")) for key in keys)
        values = ", ".join(
            f"coalesce({', '.join(f'found[{keys.index(key) + 1}]' for key in self._spellings[plain(name)])})"
            for name in columns
        )
        query = f"""SELECT {values}, CASE WHEN coalesce(json, '0') NOT LIKE '{{%' THEN '' END
            FROM (SELECT json, json_extract_string(json, [{pointers}]) AS found FROM {self._objects})"""
        first = 1
        for batch in self._database.sql(query).to_arrow_reader(size):
            rows, broken = np.arange(first, first + batch.num_rows), batch.columns[-1]
            first += batch.num_rows
            numbers = rows[pc.is_valid(broken).to_numpy(zero_copy_only=False)].tolist()
            malformed = list(zip(numbers, broken.drop_null().to_pylist(), strict=True))
            yield Batch(pa.table(batch).select(range(len(columns))), rows, malformed)


@contextmanager
def opened(path: Path, config: TableConfig, contract: Contract, since: datetime | None) -> Iterator[Source]:
    """The file's reader. Whatever goes wrong while it is open becomes a message that names the file."""
    ending = files.ending(path)
    if ending in _UNREAD_FORMATS:
        raise InputError(f"{path}: {ending} files are not read. Save it as CSV, Parquet or JSON Lines.")
    try:
        with path.open("rb") as file:
            is_parquet = file.read(4) == b"PAR1"
        if is_parquet or ending in files.PARQUET:
            dated_by = contract.dated_by and config.columns.get(contract.dated_by, contract.dated_by)
            yield Parquet(path, dated_by, since)
        elif ending in files.JSON:
            yield Json(path)
        else:
            yield Delimited(path, config, config.columns.get(contract.key) or contract.key)
    except (
        OSError,
        ValueError,
        csv.Error,
        pa.ArrowException,
        duckdb.InvalidInputException,
        duckdb.DataError,
        duckdb.NotImplementedException,
    ) as error:
        cause = str(error).partition("\n")[0][:200]
        if isinstance(error, UnicodeError):
            raise InputError(
                f"{path} is not in the {config.encoding.upper()} encoding ({cause}). Save it as UTF-8, "
                f"or set data.{contract.name}.encoding, for example to cp1252 or utf-16."
            ) from None
        if "straddl" in cause:
            cause = "a row is too long, or a quote is never closed"
        raise InputError(f"{path} cannot be read: {cause}. Export it again as CSV, Parquet or JSON Lines.") from None
