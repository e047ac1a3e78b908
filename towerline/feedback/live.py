"""The stored events that one release does not hold, by user."""

import bisect
import json
import threading
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from operator import attrgetter
from typing import Any, NamedTuple

from towerline.feedback import files
from towerline.feedback.batch import SETTLING, Batch
from towerline.feedback.watermark import Watermark
from towerline.storage.store import Store

MAX_LIVE_EVENTS = 200
"""The model gets this many of a user's newest events, and as many impressions. Older events still rule items out."""
RETRY_WINDOW = timedelta(minutes=30)
"""How long a release's last event ids are remembered, so that a retry that crosses a release change counts once."""

_time = attrgetter("time")


class Step(NamedTuple):
    """One event of a history."""

    time: float
    item_id: str
    event: str
    value: float | None
    event_id: str | None


@dataclass
class _Trail:
    """One user's events. Impressions are kept apart, or a few pages of them would push every click out."""

    engaged: list[Step] = field(default_factory=list)
    shown: list[Step] = field(default_factory=list)
    hidden: set[str] = field(default_factory=set)

    def add(self, step: Step, repeats: bool) -> None:
        steps = self.shown if step.event == "impression" else self.engaged
        if any(step.event_id == earlier.event_id for earlier in steps):
            return
        bisect.insort(steps, step, key=_time)
        if len(steps) > MAX_LIVE_EVENTS:
            oldest = steps.pop(0)
            if oldest.event == "dismiss" or (steps is self.engaged and not repeats):
                self.hidden.add(oldest.item_id)

    def drop(self, event_id: str) -> None:
        for steps in (self.engaged, self.shown):
            steps[:] = [step for step in steps if step.event_id != event_id]


class Live:
    """Each release has a view of its own, so that a request in flight at a switch sees every event exactly once."""

    def __init__(self, store: Store, watermark: Watermark, *, repeats: bool) -> None:
        self._store = store
        self._watermark = watermark
        self._repeats = repeats
        self._since = watermark.complete_until - RETRY_WINDOW
        self._read: set[Batch] = set()
        self._held: set[str] = set()
        self._trails: dict[str, _Trail] = defaultdict(_Trail)
        self._lock = threading.Lock()
        self.newest: datetime | None = None

    @property
    def users(self) -> int:
        """How many users have events here, which is what the view's memory grows with."""
        return len(self._trails)

    def of(self, user_id: str) -> tuple[list[Step], list[str]]:
        """The user's history, oldest first, and the items that events too old for it rule out."""
        with self._lock:
            trail = self._trails.get(user_id)
            return (sorted(trail.engaged + trail.shown, key=_time), list(trail.hidden)) if trail else ([], [])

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
                user_id, event_id = row["user_id"], row["event_id"]
                if self._watermark.holds(batch, time):
                    self._held.add(event_id)
                    if user_id in self._trails:  # A retry may be taken in before the first copy.
                        self._trails[user_id].drop(event_id)
                elif user_id is not None and event_id not in self._held:
                    step = Step(time.timestamp(), row["item_id"], row["event"], row.get("value"), event_id)
                    self._trails[user_id].add(step, self._repeats)

    def _read_new(self) -> None:
        unread = [file for file in files.listing(self._store, self._since) if file.span not in self._read]
        for batch, lines in files.read(self._store, unread):
            if batch.received >= self._since:
                self.add(batch, [json.loads(line) for line in lines])
