"""What resolve fixes for one run. Only steps that are never cached take it, since it differs each time."""

from datetime import datetime
from pathlib import Path
from typing import Any

from towerline.gate.verdict import Verdict
from towerline.health.config import HealthConfig
from towerline.orchestration.config import Pipeline
from towerline.orchestration.fingerprints import Fingerprints
from towerline.releases.history import History
from towerline.releases.manifest import Frozen, State, Weights
from towerline.releases.pointer import Pointer
from towerline.releases.registry import Registry
from towerline.storage.open import open_store
from towerline.tables.summary import Summary
from towerline.weights import Card


class Run(Frozen):
    pipeline: Pipeline
    root: str
    key: str
    """Of its record in the history."""
    as_of: datetime
    base: Pointer | None
    """The pointer when it began."""
    fingerprints: Fingerprints
    config: dict[str, Any]
    health: HealthConfig
    keep_weights: int

    def open(self) -> tuple[Registry, History]:
        store = open_store(self.root)
        return Registry(store), History(store)

    def state(self, snapshot: Path) -> State:
        """The manifest's description of state that is built from this run's snapshot."""
        return State(
            as_of=self.as_of,
            fingerprint=self.fingerprints.state,
            data_fingerprint=self.fingerprints.data,
            newest_event=Summary.read(snapshot).last_event,
            feedback=self.fingerprints.feedback,
            erased=self.fingerprints.erased,
        )

    def weights(self, folder: Path, verdict: Verdict) -> Weights:
        """The manifest's description of weights that this run fitted."""
        card = Card.read(folder)
        return Weights(
            kind=card.kind,
            as_of=self.as_of,
            trained_through=card.trained_through,
            fingerprint=self.fingerprints.weights,
            data_fingerprint=self.fingerprints.data,
            code_version=self.fingerprints.code,
            encoder_revision=card.encoder_revision,
            config=self.config,
            verdict=verdict,
        )
