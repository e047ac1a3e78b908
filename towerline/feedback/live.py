"""The stored events that one release does not hold, by user."""

import bisect
import json
import threading
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from towerline.feedback import files
from towerline.feedback.batch import SETTLING, Batch
from towerline.feedback.watermark import Watermark
from towerline.storage.store import Store

MAX_LIVE_EVENTS = 200
"""How many of a user's newest events go to the model as history. Older ones still keep their items out of lists."""
RETRY_WINDOW = timedelta(minutes=30)
"""How long a release's last event ids are remembered, so that a retry that crosses a release change counts once."""


class Step(NamedTuple):
    """One event of a history."""

    time: float
    item_id: str
    event: str
    value: float | None
    event_id: str | None


@dataclass
class _Trail:
    steps: list[Step] = field(default_factory=list)
    hidden: set[str] = field(default_factory=set)


class Live:
    """Each release has a view of its own, so that a request in flight at a switch sees every event exactly once."""

    def __init__(self, store: Store, watermark: Watermark, *, repeats: bool) -> None:
        self._store = store
        self._watermark = watermark
        self._repeats = repeats
        self._since = watermark.complete_until - RETRY_WINDOW
        self._read: set[Batch] = set()
        self._ids: set[str] = set()
        self._trails: dict[str, _Trail] = {}
        self._lock = threading.Lock()
        self.events = 0
        self.newest: datetime | None = None

    def of(self, user_id: str) -> tuple[list[Step], list[str]]:
        """The user's history, oldest first, and the items that events too old for it rule out."""
        with self._lock:
            trail = self._trails.get(user_id)
            return (list(trail.steps), list(trail.hidden)) if trail else ([], [])

    def catch_up(self) -> None:
        """Take in what any server has stored since the last call."""
        started = datetime.now(UTC)
        files.despite_packing(self._read_new)
        self._since = started - SETTLING
        with self._lock:
            self._read = {batch for batch in self._read if batch.received >= self._since}

    def add(self, batch: Batch, rows: Iterable[Mapping[str, Any]]) -> None:
        """Take in a stored batch."""
        with self._lock:
            self._read.add(batch)
            for row in rows:
                time = datetime.fromisoformat(row["timestamp"])
                self.newest = max(self.newest or time, time)
                # An impression says nothing until its attribution window has closed, which is labeling's work.
                if row["user_id"] is None or row["event"] == "impression":
                    continue
                if self._watermark.holds(batch, time):
                    self._drop_retry(row)
                elif row["event_id"] not in self._ids:
                    step = Step(time.timestamp(), row["item_id"], row["event"], row.get("value"), row["event_id"])
                    self._append(self._trails.setdefault(row["user_id"], _Trail()), step)
                self._ids.add(row["event_id"])

    def _read_new(self) -> None:
        unread = [file for file in files.listing(self._store, self._since) if file.span not in self._read]
        for batch, lines in files.read(self._store, unread):
            if batch.received >= self._since:
                self.add(batch, [json.loads(line) for line in lines])

    def _append(self, trail: _Trail, step: Step) -> None:
        self.events += 1
        bisect.insort(trail.steps, step, key=lambda step: step.time)
        if len(trail.steps) > MAX_LIVE_EVENTS:
            oldest = trail.steps.pop(0)
            if oldest.event == "dismiss" or not self._repeats:
                trail.hidden.add(oldest.item_id)

    def _drop_retry(self, row: Mapping[str, Any]) -> None:
        """A retry may be taken in before the first copy, which the release holds."""
        trail = self._trails.get(row["user_id"])
        if trail and row["event_id"] in self._ids:
            kept = [step for step in trail.steps if step.event_id != row["event_id"]]
            self.events -= len(trail.steps) - len(kept)
            trail.steps = kept
