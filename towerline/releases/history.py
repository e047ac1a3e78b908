"""One record for each run, rollback and promotion, whether or not it published anything."""

import logging
import re
from datetime import UTC, datetime

from pydantic import AwareDatetime

from towerline.gate.verdict import Verdict
from towerline.releases.manifest import Cause, Frozen
from towerline.storage import documents
from towerline.storage.store import Store

# Refreshes have a folder of their own, so that hourly ones do not push verdicts out.
_WEIGHTS, _STATE = "history/weights/", "history/state/"
_KEPT = 400


class Record(Frozen):
    """What a run found and did. Its steps fill it in as they go."""

    key: str
    """Its place under the root, without the ending."""
    cause: Cause
    started_at: AwareDatetime
    as_of: AwareDatetime | None = None
    fingerprint: str = ""
    weights_since: int | None = None
    """The pointer's `weights_since` when the run began."""
    judgement: Verdict | None = None
    problem: str | None = None
    """Why the feed counted as broken."""
    note: str | None = None
    """The reason that a person gave."""
    release: int | None = None
    message: str | None = None
    """What was published, or why nothing was. None while the run is under way, and if it failed."""

    @property
    def run_id(self) -> str:
        return self.key.rpartition("/")[2].partition("_")[2]

    @property
    def verdict(self) -> str | None:
        return self.judgement.kind if self.judgement else None

    @property
    def reasons(self) -> list[str]:
        return [self.problem] if self.problem else self.judgement.reasons if self.judgement else []

    @property
    def report(self) -> str:
        """The key of the run's HTML report, which exists if it has a verdict."""
        return f"{self.key}.html"


class History:
    """The records under one root."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def start(self, cause: Cause, run_id: str, **fields: object) -> Record:
        """Store a new record, and let the oldest go."""
        now, folder = datetime.now(UTC), _STATE if cause == "refresh" else _WEIGHTS
        key = f"{folder}{now:%Y%m%dT%H%M%S%f}_{_safe(run_id)}"
        record = Record.model_validate({"key": key, "cause": cause, "started_at": now, **fields})
        self._store.write(f"{key}.json", documents.encode(record))
        for old in self._keys(folder)[_KEPT:]:
            self._store.delete(f"{old}.html")
            self._store.delete(f"{old}.json")
        return record

    def amend(self, key: str, **fields: object) -> Record:
        def change(record: Record | None) -> Record:
            if record is None:
                raise self._store.missing(f"{key}.json")
            return record.model_copy(update=fields)

        return documents.update(self._store, f"{key}.json", Record, change)

    def find(self, run_id: str) -> Record | None:
        """The newest record of the run with that id."""
        keys = [key for key in self._keys("history/") if key.endswith(f"_{_safe(run_id)}")]
        return self._read(keys[0]) if keys else None

    def latest(self, count: int) -> list[Record]:
        """The newest training runs, promotions and rollbacks, newest first."""
        return [record for key in self._keys(_WEIGHTS)[:count] if (record := self._read(key))]

    def _keys(self, folder: str) -> list[str]:
        keys = [entry.key.removesuffix(".json") for entry in self._store.list(folder) if entry.key.endswith(".json")]
        return sorted(keys, key=lambda key: key.rpartition("/")[2], reverse=True)

    def _read(self, key: str) -> Record | None:
        try:
            return documents.load(self._store, f"{key}.json", Record)[0]
        except documents.UnreadableError as error:
            logging.getLogger(__name__).warning("Skipping a damaged record: %s", error)
            return None


def _safe(run_id: str) -> str:
    return re.sub(r"[^A-Za-z0-9.-]", "-", run_id)[:128]
