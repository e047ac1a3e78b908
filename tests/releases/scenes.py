"""A root on which tests play out runs, with exports of a few bytes."""

import json
import uuid
from datetime import UTC, datetime, timedelta

from tests.releases.publishing import propose, small_export, write_export
from towerline.releases import overrides
from towerline.releases.publish import publish
from towerline.releases.registry import Registry
from towerline.storage.open import open_store

START = datetime(2024, 5, 1, tzinfo=UTC)


class Scene:
    """Weights are named by the test, and state by its hour."""

    def __init__(self, root, scratch, keep_weights=5):
        self.root, self.scratch, self.keep_weights = str(root), scratch, keep_weights
        self.store = open_store(root)
        self.registry = Registry(self.store)

    def begin_training(self, name, hour, **details):
        return self._begin(name, hour, **details)

    def begin_refresh(self, hour):
        return self._begin(self.serving()["weights"], hour, cause="refresh")

    def finish(self, proposal, export=small_export):
        return publish(self.registry, proposal, export, self.keep_weights)

    def train(self, name, hour, **details):
        return self.finish(self.begin_training(name, hour, **details))

    def refresh(self, hour):
        return self.finish(self.begin_refresh(hour))

    def rollback(self, **details):
        return overrides.rollback(self.registry, small_export, **details)

    def serving(self):
        """What the serving release was built from, after checking every file in it."""
        folder = self.registry.fetch(self.registry.require().version, self.scratch / uuid.uuid4().hex)
        return json.loads((folder / "saved_model.pb").read_text())

    def pair(self):
        serving = self.serving()
        return serving["weights"], int(serving["state"])

    def stored(self):
        return sorted({int(entry.key.split("/")[1]) for entry in self.store.list("releases/")})

    def _begin(self, name, hour, **details):
        folder = write_export(self.scratch / uuid.uuid4().hex, name, str(hour), self.registry.erased())
        return propose(self.registry, folder, as_of=START + timedelta(hours=hour), **details)
