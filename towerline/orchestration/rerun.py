"""Recognise a run that has already been made, before any step starts."""

import tempfile
from datetime import datetime
from pathlib import Path

from towerline.config import Config
from towerline.orchestration import fingerprints
from towerline.orchestration.arguments import portable
from towerline.orchestration.config import Pipeline
from towerline.releases.bundle import DamagedReleaseError
from towerline.releases.history import History, Record
from towerline.releases.publish import tidy
from towerline.releases.registry import Registry

_RECORDS_SEARCHED = 20
_SAME = "The data, config, code and as_of are the same as in an earlier run"


def earlier(config: Config, registry: Registry, pipeline: Pipeline, as_of: datetime) -> Record | None:
    """That run's record, with a message that says so, if running again could change nothing."""
    pointer, history = registry.current(), History(registry.store)
    prints = fingerprints.take(portable(config), as_of, registry)
    if pipeline == "train":
        serving = pointer is not None and pointer.weights_fingerprint == prints.weights
    else:
        serving = pointer is not None and pointer.state_fingerprint == prints.state
    same = [record for record in history.latest(_RECORDS_SEARCHED) if record.fingerprint == prints.weights]
    if pointer and serving:
        if not _intact(registry, pointer.version):
            return None
        tidy(registry)
        message = f"{_SAME}, so there is nothing to do: release {pointer.version} ({pointer.kind}) is up to date."
        blank = Record(key="", cause=pipeline, started_at=as_of)
        record = next((record for record in same if pipeline == "train" and record.judgement), blank)
        return record.model_copy(update={"release": pointer.version, "message": message})
    since = pointer.weights_since if pointer else None
    for record in same:
        if pipeline == "train" and record.message and not record.release and record.weights_since == since:
            return record.model_copy(update={"message": f"{_SAME}. {record.message}"})
    return None


def _intact(registry: Registry, version: int) -> bool:
    try:
        with tempfile.TemporaryDirectory() as scratch:
            registry.fetch(version, Path(scratch))
    except DamagedReleaseError:
        return False
    return True
