"""Turns posted events into stored batches."""

import threading
import uuid
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

from towerline.feedback import files
from towerline.feedback.batch import SETTLING, Batch
from towerline.feedback.event import Event
from towerline.storage.store import StorageError, Store

_ATTEMPTS = 3


class Writer:
    """Writes one batch after another, which is what lets a watermark name a writer's batches by its last one."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._name = uuid.uuid4().hex[:12]
        self._last = datetime.now(UTC)
        self._turn = threading.Lock()

    def write(self, events: Sequence[Event]) -> tuple[Batch, list[dict[str, Any]]]:
        """Store the events durably, and return them as stored: each with an id, and none in the future."""
        with self._turn:
            now = self._tick()
            times = [min(event.timestamp or now, now) for event in events]
            rows = [_row(event, time) for event, time in zip(events, times, strict=True)]
            for _ in range(_ATTEMPTS):
                batch = Batch(self._tick(), self._name, min(times))
                files.write(self._store, batch, rows)
                # Readers may have passed a batch that took long to land. Its copy counts once, by event_id.
                if datetime.now(UTC) - batch.received < SETTLING / 2:
                    return batch, rows
        raise StorageError(f"Writes to {self._store.uri} take over {SETTLING.seconds // 2} s")

    def _tick(self) -> datetime:
        self._last = max(datetime.now(UTC), self._last + timedelta(microseconds=1))
        return self._last


def _row(event: Event, time: datetime) -> dict[str, Any]:
    return (
        {"user_id": None}
        | event.model_dump(exclude_none=True)
        | {
            "timestamp": time.strftime("%Y-%m-%dT%H:%M:%S.%fZ"),
            "event_id": event.event_id or uuid.uuid4().hex,
        }
    )
