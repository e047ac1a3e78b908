"""Where local runs keep their artifacts, logs and KFP's cache, and how those are pruned."""

import contextlib
import fcntl
import os
import shutil
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from towerline import digests
from towerline.orchestration.config import Pipeline
from towerline.storage.store import Store


@dataclass(frozen=True)
class Workspace:
    """One run's folder."""

    folder: Path

    @property
    def run_id(self) -> str:
        return self.folder.name

    @property
    def logs(self) -> Path:
        return self.folder / "logs"

    @property
    def scratch(self) -> Path:
        return self.folder / "scratch"

    @property
    def cache(self) -> Path:
        return self.folder.parent / "cache"


@contextlib.contextmanager
def open_workspace(store: Store, pipeline: Pipeline, keep_runs: int) -> Iterator[Workspace]:
    """A new folder under ROOT/runs, or under the user's cache if the root is a bucket. Older ones go afterwards."""
    user_cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    runs = store.local("runs") or user_cache / "towerline" / "runs" / digests.of_values(store.uri)
    runs.mkdir(parents=True, exist_ok=True)
    with (runs / ".lock").open("w") as lock:
        # Runs share this lock and pruning needs it alone, since a run may be using an older one's cached artifacts.
        fcntl.flock(lock, fcntl.LOCK_SH)
        workspace = Workspace(runs / f"{pipeline}-{datetime.now(UTC):%Y%m%d-%H%M%S-%f}-{uuid.uuid4().hex[:4]}")
        workspace.logs.mkdir(parents=True)
        workspace.scratch.mkdir()
        try:
            yield workspace
        finally:
            shutil.rmtree(workspace.scratch, ignore_errors=True)
            with contextlib.suppress(OSError):
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                _prune(runs, pipeline, keep_runs)


def _prune(runs: Path, pipeline: Pipeline, keep_runs: int) -> None:
    cached = {entry: entry.read_text() for entry in (runs / "cache").glob("*.json")}
    for folder in sorted(runs.glob(f"{pipeline}-*"))[:-keep_runs]:
        # Entries first: KFP would trust an artifact folder that a kill left half deleted.
        for entry in (entry for entry, text in cached.items() if folder.name in text):
            entry.unlink(missing_ok=True)
        shutil.rmtree(folder)
