"""A root as serving sees it: the release that the pointer names, kept up to date with what came after it."""

import logging
import tempfile
import threading
import time
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from towerline.errors import NotFoundError
from towerline.feedback.event import Event
from towerline.feedback.live import Live
from towerline.feedback.writer import Writer
from towerline.releases.manifest import Manifest
from towerline.releases.registry import Registry
from towerline.serving.recommender import Recommender, Withdrawn
from towerline.serving.release import Release
from towerline.serving.requests import Metric, checked
from towerline.storage.open import open_store

_RETRY_SECONDS = 30
_log = logging.getLogger(__name__)


class Root:
    """Call `follow` and `sync` as often as answers must be fresh. Each may run in a thread of its own."""

    def __init__(self, location: str | Path, *, approximate: Collection[Metric] = (), warm: bool = False) -> None:
        self.store = open_store(location)
        self.manifest: Manifest | None = None
        self.synced_at = 0.0
        self._registry = Registry(self.store)
        self._writer = Writer(self.store)
        self._approximate = approximate
        self._warm = warm
        self._serving: Recommender | None = None
        self._views: tuple[Live, ...] = ()
        self._retry: dict[int, float] = {}
        self._switching = threading.Lock()

    @property
    def recommender(self) -> Recommender:
        """The current release's recommender. One that is held stays usable after a switch."""
        if self._serving is None:
            raise NotFoundError(f"No release of {self.store.uri} is loaded")
        return self._serving

    def follow(self) -> bool:
        """Switch to the pointer's release once it is loaded, and say whether that happened.

        If it will not load, that is raised, the old release goes on serving, and the new one is left alone for a while.
        """
        version = self._registry.require().version
        if self._serving and (version == self._serving.version or time.monotonic() < self._retry.get(version, 0)):
            return False
        try:
            self._switch(self._registry.manifest(version))
        except Exception:
            self._retry = {version: time.monotonic() + _RETRY_SECONDS}
            raise
        finally:
            self._views = (self._serving.live,) if self._serving and self._serving.live else ()
        _log.info("Serving release %d", version)
        return True

    def sync(self) -> None:
        """Take in other servers' feedback, and the lists of blocked items and erased users."""
        with self._switching:
            if self._serving:
                self._sync(self._serving)

    def record(self, events: Sequence[Event | Mapping[str, Any]]) -> list[str | None]:
        """Store events durably and use them at once. Returns their ids, and None for an erased user's."""
        valid = [checked(Event, event) for event in events]
        self.check(valid)
        erased = self.recommender.withdrawn.erased
        kept = [event for event in valid if event.user_id not in erased]
        if not kept:
            return [None] * len(valid)
        batch, rows = self._writer.write(kept)
        for view in self._views:
            view.add(batch, rows)
        stored = iter(rows)
        return [None if event.user_id in erased else next(stored)["event_id"] for event in valid]

    def check(self, events: Sequence[Event]) -> None:
        """Refuse a rating that is off the scale, which would stop every later ingest."""
        if scale := self.recommender.rating_scale:
            for index, event in enumerate(events):
                event.require_on_scale(scale, f"events.{index}")

    def _switch(self, manifest: Manifest) -> None:
        with tempfile.TemporaryDirectory(prefix="towerline-") as cache:
            release = Release(self._registry.fetch(manifest.version, Path(cache), serving_only=True), self._approximate)
        config = manifest.weights.config
        live = Live(self.store, manifest.state.feedback, repeats=config["repeats"])
        incoming = Recommender(release, manifest.version, live, tuple(config["labels"]["rating_scale"]))
        if self._warm:
            incoming.warm_up()
        # From here on `record` tells the new view too, and what was stored before is found by listing.
        self._views += (live,)
        live.catch_up()
        with self._switching:
            self._sync(incoming)
            self._serving, self.manifest = incoming, manifest

    def _sync(self, recommender: Recommender) -> None:
        withdrawn = Withdrawn(frozenset(self._registry.blocked()), frozenset(self._registry.erased()))
        if withdrawn != recommender.withdrawn:
            recommender.withdrawn = withdrawn
        if recommender.live:
            recommender.live.catch_up()
        self.synced_at = time.time()
