"""A run's own copy of the serving weights, or the reason why it has none."""

import logging
import shutil
import tempfile
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from towerline import digests
from towerline.releases.bundle import DamagedReleaseError
from towerline.releases.registry import Registry

_ALSO = ("inputs/text/", "inputs/snapshot/summary.json")
_PROBLEM = "problem.txt"


@dataclass(frozen=True)
class Champion:
    """`folder` is laid out as a release is. It is None before the first release, and when there is a `problem`."""

    folder: Path | None = None
    problem: str | None = None

    @classmethod
    def read(cls, folder: Path | None) -> "Champion":
        if folder is None:
            return cls()
        problem = (folder / _PROBLEM).read_text().strip()
        return cls(folder if (folder / "weights").is_dir() else None, problem or None)

    def part(self, name: str) -> Path | None:
        return self.folder / name if self.folder else None


def fetch(registry: Registry, version: int, as_of: datetime, output: Path, *, required: bool) -> None:
    """Copy the weights that release `version` first had (0: none). Unless `required`, damage does not stop the run."""
    problem = ""
    output.mkdir(parents=True, exist_ok=True)
    try:
        if version and not required and registry.weights(version).as_of > as_of:
            problem = f"release {version} was trained on data after this run's as_of"
        elif version:
            _copy(registry, version, output)
    except DamagedReleaseError as error:
        if required:
            raise DamagedReleaseError(f"{error}. Replace these weights with `towerline run` or `rollback`.") from None
        problem = str(error)
    # It is written even when empty: a bucket has no empty folders.
    (output / _PROBLEM).write_text(f"{problem}\n")
    progress = logging.getLogger("towerline.progress")
    if problem:
        progress.warning("Going on without a champion: %s.", problem)
    else:
        progress.info(f"the weights of release {version}" if version else "none yet")


def _copy(registry: Registry, version: int, output: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        for name, path in digests.files_in(registry.fetch_weights(version, Path(scratch), *_ALSO)).items():
            if name.startswith(("weights/", *_ALSO)):
                (output / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(path, output / name)
