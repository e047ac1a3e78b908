"""Finding the files behind a table's location."""

import glob
import re
from pathlib import Path

from towerline.errors import InputError

PARQUET = (".parquet", ".pq")
JSON = (".jsonl", ".ndjson", ".json")
DELIMITED = (".csv", ".tsv")


def ending(path: Path) -> str:
    """The ending that names a file's format: `.csv` for `EVENTS.CSV.GZ`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def compression(path: Path) -> str | None:
    """The name of a text file's compression, if it has one."""
    return "gzip" if path.suffix.lower() == ".gz" else None


def find(location: str) -> list[Path]:
    """The file, or the shards in a folder or glob, with part-2 before part-10."""
    path = Path(location).expanduser()
    if path.is_file():
        return [path]
    matches = [path] if path.is_dir() else map(Path, glob.glob(str(path), recursive=True))  # noqa: PTH207
    found = {file for match in matches for file in (_shards(match) if match.is_dir() else [match])}
    if not found:
        problem = "holds no CSV, Parquet or JSON Lines file" if path.is_dir() else "does not exist or matches no file"
        raise InputError(f"{location} {problem}. Check the path.")
    return sorted(found, key=lambda file: (re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(file)), file))


def _shards(folder: Path) -> list[Path]:
    # Exports leave markers and unfinished work beside their shards: _SUCCESS, _temporary/, .part-0.crc.
    return [
        file
        for file in folder.rglob("*")
        if file.is_file()
        and ending(file) in (*PARQUET, *JSON, *DELIMITED, "")
        and not any(part.startswith(("_", ".")) for part in file.relative_to(folder).parts)
    ]
