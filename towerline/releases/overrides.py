"""What a person can do over the pipeline's head: return to earlier weights, or promote a refused candidate."""

import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

from towerline.errors import InputError, NotFoundError
from towerline.inputs import Inputs
from towerline.releases import candidates
from towerline.releases.history import History
from towerline.releases.manifest import Weights
from towerline.releases.ordering import Proposal
from towerline.releases.publish import Export, Outcome, publish
from towerline.releases.registry import Registry, weights_of

CatchUp = Callable[[Inputs, Path, Path, Weights], Weights]
"""Continues the weights in the first folder on the inputs, writes them to the second, and describes the result."""


def rollback(registry: Registry, export: Export, *, to: int | None = None, reason: str | None = None) -> Outcome:
    """Publish the weights of release `to`, or else those before the serving ones, under the serving state."""
    base = registry.require()
    earlier = [kept.weights for kept in base.kept if kept.weights < base.weights]
    if to is None and not earlier:
        raise NotFoundError(f"No weights older than those of release {base.weights} are kept: see `towerline models`")
    version = max(earlier) if to is None else weights_of(base, to)
    record = History(registry.store).start("rollback", "rollback", note=reason)
    with tempfile.TemporaryDirectory() as scratch:
        folder = registry.fetch_weights(version, Path(scratch))
        proposal = Proposal("rollback", record.key, base, registry.weights(version), None, folder)
        return _publish(registry, proposal, export, f"It has the weights of release {version}.")


def promote(registry: Registry, catch_up: CatchUp, export: Export, *, run_id: str | None, reason: str) -> Outcome:
    """Publish the candidate that a run refused, or else the newest one, with the reason in its manifest."""
    if not reason.strip():
        raise InputError("Say why with --reason: it is recorded with the release")
    base = registry.current()
    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(temporary)
        candidate, fetched = candidates.fetch(registry.store, run_id, scratch / "candidate")
        judged = candidate.weights
        record = History(registry.store).start(
            "promote", "promote", as_of=judged.as_of, judgement=judged.verdict, note=reason
        )
        folder = scratch / "promoted"
        shutil.copytree(fetched / "inputs", folder / "inputs")
        weights = catch_up(Inputs.under(folder / "inputs"), fetched / "weights", folder / "weights", judged)
        weights = weights.model_copy(update={"promoted_because": reason})
        proposal = Proposal("promote", record.key, base, weights, candidate.state, folder)
        return _publish(registry, proposal, export, f"The gate's verdict on it was {judged.verdict.kind}.")


def _publish(registry: Registry, proposal: Proposal, export: Export, detail: str) -> Outcome:
    outcome = publish(registry, proposal, export, keep_weights=None)
    if outcome.release:
        outcome = Outcome(outcome.release, f"{outcome.message} {detail}")
    History(registry.store).amend(proposal.run, release=outcome.release, message=outcome.message)
    return outcome
