"""Publish folders as releases without running the pipeline."""

import json
import uuid
from datetime import UTC, datetime

from towerline.config import Config
from towerline.feedback.watermark import Watermark
from towerline.gate.verdict import Verdict
from towerline.releases.manifest import State, Weights
from towerline.releases.ordering import Proposal
from towerline.releases.publish import publish
from towerline.releases.registry import Registry, erased_digest
from towerline.storage.open import open_store


def propose(registry, folder, *, as_of, cause="train", kind="personalized", feedback=None, config=None):
    """What a run that starts now would hand to `publish`."""
    run, base = uuid.uuid4().hex, registry.current()
    state = State(
        as_of=as_of,
        fingerprint=run,
        data_fingerprint=run,
        newest_event=as_of,
        feedback=feedback or Watermark(as_of=as_of),
        erased=erased_digest(registry.erased()),
    )
    if cause == "refresh":
        return Proposal(cause, run, base, registry.weights(base.weights), state, folder)
    weights = Weights(
        kind=kind,
        as_of=as_of,
        trained_through=as_of,
        fingerprint=run,
        data_fingerprint=run,
        code_version="test",
        config=(config or Config()).model_dump(mode="json"),
        verdict=Verdict(kind=kind, reasons=["Written by a test."], as_of=as_of),
    )
    return Proposal(cause, run, base, weights, state, folder)


def publish_folder(root, folder, *, as_of=None, **details):
    """Publish an exported folder as it is, and return its version."""
    registry = Registry(open_store(root))
    proposal = propose(registry, folder, as_of=as_of or datetime.now(UTC), **details)
    outcome = publish(registry, proposal, _no_export, keep_weights=5)
    assert outcome.release, outcome.message
    return outcome.release


def write_export(folder, weights, state, erased=()):
    """A release's layout in a few bytes: its model says which weights, state and erasures it was built from."""
    model = json.dumps({"weights": weights, "state": state, "erased": sorted(erased)})
    for name, text in {"weights/w": weights, "inputs/snapshot/s": state, "saved_model.pb": model}.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def small_export(inputs, weights, output, description, erased):
    """Stands where TensorFlow's export does, for folders from `write_export`."""
    write_export(output, (weights / "w").read_text(), (inputs.snapshot / "s").read_text(), erased)


def _no_export(*arguments):
    raise AssertionError("The folder is older than the serving release's state")
