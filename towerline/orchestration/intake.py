"""Ingest with everything that the root adds to it, and the stop for a broken feed."""

import logging
import tempfile
from datetime import datetime
from pathlib import Path

from towerline.config import Config
from towerline.errors import TowerlineError
from towerline.feedback import files
from towerline.feedback.watermark import Watermark
from towerline.health.check import require_healthy
from towerline.orchestration.run import Run
from towerline.releases.bundle import DamagedReleaseError
from towerline.releases.registry import Registry
from towerline.storage.open import open_store
from towerline.tables import locations
from towerline.tables.summary import Summary

_progress = logging.getLogger("towerline.progress")


def ingest(config: Config, as_of: datetime, feedback: Watermark | None, output: Path) -> Summary:
    """Snapshot the tables, with the servers' feedback and without erased users if the config has a root."""
    from towerline.tables.ingest import run

    store = open_store(config.root) if config.root else None
    with locations.staged(config) as local, tempfile.TemporaryDirectory() as scratch:
        batches = files.stage(store, feedback, Path(scratch)) if store and feedback else []
        summary = run(local.data, as_of, output, feedback=batches, erased=erased_users(config))
    _progress.info(f"{summary.events:,} events, {summary.items:,} items, {summary.users:,} users")
    return summary


def erased_users(config: Config) -> set[str]:
    return Registry(open_store(config.root)).erased() if config.root else set()


def check_feed(run: Run, snapshot: Path) -> None:
    """Stop the run, with the cause in its record, if the feed looks broken beside the serving release's."""
    registry, history = run.open()
    summary = Summary.read(snapshot)
    if note := summary.stale_note():
        _progress.warning(note)
    previous = _previous(registry, run)
    try:
        require_healthy(summary, previous, run.health)
    except TowerlineError as error:
        history.amend(run.key, problem=str(error))
        raise
    _progress.info("skipped" if not run.health.enabled else "healthy" if previous else "no earlier release")


def _previous(registry: Registry, run: Run) -> Summary | None:
    """The summary of the newest kept release that is not later than the run: a backfill rightly has less."""
    for kept in reversed(run.base.kept if run.base else ()):
        try:
            with tempfile.TemporaryDirectory() as scratch:
                folder = registry.fetch_parts(kept.version, Path(scratch), "inputs/snapshot/summary.json")
                summary = Summary.read(folder / "inputs/snapshot")
        except DamagedReleaseError as error:
            _progress.warning("The feed is not compared with release %d: %s.", kept.version, error)
            continue
        if summary.as_of <= run.as_of:
            return summary
    return None
