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

Ranked = tuple[str, str, int, float]
"""Whom or what the list is for, the listed item, its rank from 1, and its score."""

_FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@\uff1d\uff0b\uff0d\uff20]")
_NUMBER = re.compile(r"[+-]?[0-9]+(\.[0-9]+)?")
_ROW_GROUP = 100_000


def read_users(path: Path) -> list[str]:
    """The distinct ids in a CSV file's `user_id` column, as text and in order."""
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            rows = csv.reader(file)
            header = [name.strip().lower() for name in next(rows, [])]
            if "user_id" not in header:
                raise InputError(f"{path} has no user_id column: its first line must name one")
            column = header.index("user_id")
            return list(dict.fromkeys(row[column] for row in rows if len(row) > column and row[column]))
    except (UnicodeDecodeError, csv.Error) as error:
        raise InputError(f"{path} is not a CSV file in UTF-8: {error}") from None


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
