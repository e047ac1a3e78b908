"""The files of batch recommendation: user ids in, ranked rows out."""

import contextlib
import csv
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import TextIO

import pyarrow as pa
import pyarrow.parquet as pq

from towerline.errors import InputError, TowerlineError
from towerline.tables import mapping
from towerline.tables.config import TableConfig
from towerline.tables.delimited import Delimited
from towerline.tables.values import SPACE

Ranked = tuple[str, str, int, float]
"""Whom or what the list is for, the listed item, its rank from 1, and its score."""

_FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@\uff1d\uff0b\uff0d\uff20]")
_NUMBER = re.compile(r"[+-]?[0-9]+(\.[0-9]+)?")
_ROW_GROUP = 100_000


def read_users(path: Path) -> list[str]:
    """The distinct ids in a CSV file's `user_id` column, in order. The file is read as a users table would be."""
    ids: list[str] = []
    try:
        source = Delimited(path, TableConfig(), "user_id")
        column = mapping.require(path, source.columns, "user_id", "Put that name above the ids")
        for batch in source.batches([column], _ROW_GROUP):
            for row, line in batch.malformed:
                raise InputError(
                    f"{path}, row {row}: {line[:100]!r} has a different number of cells from the header. "
                    "Quote cells that hold the separator."
                )
            ids += [cell.strip(SPACE) for cells in batch.table.columns for cell in cells.to_pylist()]
    except (OSError, ValueError, csv.Error) as error:
        raise InputError(f"{path} is not a CSV file in UTF-8 ({str(error)[:200]}). Save it as one.") from None
    return [*dict.fromkeys(filter(None, ids))]


def require_writable(path: Path) -> None:
    """Refuse an output path before any work is done for it."""
    if path.suffix.lower() not in (".csv", ".parquet"):
        raise InputError(f"Cannot tell the format of {path}: end its name in .csv or .parquet")
    if not path.parent.is_dir():
        raise InputError(f"Cannot write {path}: create the folder {path.parent} first")


def write(path: Path, subject: str, rows: Iterable[Ranked]) -> None:
    """Stream rows into a file that appears only once it is whole. `subject` names the first column."""
    with _replacing(path) as partial:
        if path.suffix.lower() == ".csv":
            with partial.open("w", encoding="utf-8", newline="") as file:
                write_csv(file, subject, rows)
            return
        schema = pa.schema({subject: pa.string(), "item_id": pa.string(), "rank": pa.int32(), "score": pa.float32()})
        remaining = iter(rows)
        with pq.ParquetWriter(partial, schema) as writer:
            while group := list(islice(remaining, _ROW_GROUP)):
                writer.write_table(pa.table(list(zip(*group, strict=True)), schema=schema))


def write_csv(file: TextIO, subject: str, rows: Iterable[Ranked]) -> None:
    """Write rows so that no spreadsheet runs an id as a formula."""
    writer = csv.writer(file)
    writer.writerow((subject, "item_id", "rank", "score"))
    writer.writerows((_inert(owner), _inert(item), rank, f"{score:.7g}") for owner, item, rank, score in rows)


def _inert(text: str) -> str:
    # A signed number is no formula, and a mark on it would break every join on hashed 64-bit ids.
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


@contextlib.contextmanager
def _replacing(path: Path) -> Iterator[Path]:
    partial = path.with_name(f".{path.name}.partial")
    try:
        yield partial
        partial.replace(path)
    except OSError as error:
        raise TowerlineError(f"Cannot write {path}: {error.strerror or error}") from error
    finally:
        partial.unlink(missing_ok=True)
