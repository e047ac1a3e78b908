"""Start a user's own project: a config, and a copy of the DAG to edit."""

import os
import shutil
from collections.abc import Mapping
from pathlib import Path

import yaml

from towerline.bundled import BUNDLED
from towerline.errors import InputError
from towerline.storage.open import is_remote

CONFIG, DAG, COMPONENTS = "towerline.yaml", "pipeline.py", "components"


def write(folder: Path, tables: Mapping[str, str]) -> None:
    """Write the project into `folder`, overwriting nothing. `tables` has each table's path or URI."""
    if taken := [name for name in (CONFIG, DAG, COMPONENTS) if os.path.lexists(folder / name)]:
        raise InputError(f"{folder} already has {' and '.join(taken)}: name another folder.")
    data = {table: {"path": _seen_from(folder, location)} for table, location in tables.items()}
    settings = {"root": "root", "pipeline": DAG, "data": {"events": {"path": "events.csv"}} | data}
    suggestions = Path(__file__).with_suffix(".yaml").read_text(encoding="utf-8")
    try:
        shutil.copytree(BUNDLED / COMPONENTS, folder / COMPONENTS, ignore=shutil.ignore_patterns("__pycache__"))
        shutil.copyfile(BUNDLED / DAG, folder / DAG)
        (folder / CONFIG).write_text(yaml.safe_dump(settings, sort_keys=False) + suggestions, encoding="utf-8")
    except OSError as error:
        raise InputError(f"Cannot write to {folder} ({error.strerror}): name another folder.") from error


def _seen_from(folder: Path, location: str) -> str:
    """Paths in a config start at its own folder."""
    if is_remote(location) or Path(location).is_absolute():
        return location
    return os.path.relpath(location, folder.resolve())
