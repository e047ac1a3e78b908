"""What may replace the serving release. Weights and state are ordered separately, each by its own as_of."""

from dataclasses import dataclass
from pathlib import Path

from towerline.releases.manifest import Cause, State, Weights
from towerline.releases.pointer import Pointer


@dataclass(frozen=True)
class Proposal:
    """Weights and state that a run or a person wants served."""

    cause: Cause
    run: str
    base: Pointer | None
    """The pointer when the work began."""
    weights: Weights
    state: State | None
    """None for a rollback, which brings no state."""
    folder: Path
    """Holds weights/ and, with `state`, inputs/. For a training run or a refresh it is a whole export."""


def refusal(proposal: Proposal, current: Pointer | None) -> str | None:
    """Why the proposal must not be published over `current`, if it must not."""
    if current is None:
        return None
    if proposal.cause == "refresh":
        if keeps_own_state(proposal, current):
            return None
        return f"Release {current.version} already has newer state, as of {current.state_as_of:%F %T} UTC."
    if current.weights_since != (proposal.base.weights_since if proposal.base else None):
        return (
            f"Release {current.weights_since} changed the serving weights while this was under way, and stays in "
            "force. Run again to challenge it."
        )
    if proposal.cause != "train":
        return None
    if proposal.weights.as_of < current.weights_as_of:
        return (
            f"This is a backfill: release {current.version} was trained on newer data, as of "
            f"{current.weights_as_of:%F %T} UTC. To serve the older model, give it a root of its own."
        )
    if proposal.weights.kind == "content" and current.kind == "personalized":
        return f"A content model never replaces the personalized weights of release {current.version}."
    return None


def keeps_own_weights(proposal: Proposal, current: Pointer) -> bool:
    """False for a refresh that a training run or a rollback overtook: its state goes out under their weights."""
    return proposal.cause != "refresh" or proposal.weights.version == current.weights


def keeps_own_state(proposal: Proposal, current: Pointer) -> bool:
    """False where the serving state is newer, so that the proposal's weights must go out with that."""
    state = proposal.state
    if state is None:
        return False
    if state.as_of != current.state_as_of:
        return state.as_of > current.state_as_of
    # At equal times the data that was read later wins, and a promoted candidate read its data long ago.
    unchanged = proposal.base is not None and proposal.base.state_fingerprint == current.state_fingerprint
    return state.fingerprint == current.state_fingerprint or (unchanged and proposal.cause != "promote")
