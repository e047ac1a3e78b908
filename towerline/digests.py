"""SHA-256 digests of files and values."""

import hashlib
import json
from pathlib import Path


def of_file(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def of_values(*values: object) -> str:
    """A short digest of JSON values, whatever the order of their keys."""
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:32]


def files_in(folder: Path, prefix: str = "") -> dict[str, Path]:
    """Every file below the folder, by `prefix` and its relative path, in that order."""
    return {prefix + path.relative_to(folder).as_posix(): path for path in sorted(folder.rglob("*")) if path.is_file()}


def of_folder(folder: Path) -> str:
    return of_values({name: of_file(path) for name, path in files_in(folder).items()})
