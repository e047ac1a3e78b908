"""Upload a release under a new number, then move the pointer to it by compare-and-swap."""

import contextlib
import logging
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from towerline import digests
from towerline.errors import TowerlineError
from towerline.inputs import Inputs
from towerline.releases import bundle, ordering, tensorflow_serving
from towerline.releases.manifest import Manifest, State, Weights
from towerline.releases.ordering import Proposal
from towerline.releases.pointer import POINTER, Pointer, advanced
from towerline.releases.registry import RELEASES, RESERVATIONS, Registry, erased_digest
from towerline.storage import documents
from towerline.storage.store import StorageError, Store

Export = Callable[[Inputs, Path, Path, Weights, set[str]], None]
"""Writes a release from inputs and a weights folder to the third argument, without the given erased users."""

_ATTEMPTS = 5
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Outcome:
    """The release that was published, or None, and one sentence that says what happened."""

    release: int | None
    message: str


def publish(registry: Registry, proposal: Proposal, export: Export, keep_weights: int | None) -> Outcome:
    """Serve the proposal unless ordering refuses it. With `keep_weights` None, no weights are let go."""
    registry.store.require_conditional_writes()
    for attempts_left in reversed(range(_ATTEMPTS + 1)):
        current = registry.current()
        # Looking the run up also finds a swap whose answer was lost, or that an earlier try of this step made.
        version = next((kept.version for kept in current.kept if kept.run == proposal.run), None) if current else None
        if current and version:
            tidy(registry)
            kind = current.kind if version == current.version else proposal.weights.kind
            return Outcome(version, f"Published release {version} ({kind}).")
        if reason := ordering.refusal(proposal, current):
            return Outcome(None, f"Nothing was published. {reason}")
        if not attempts_left:
            break
        try:
            with tempfile.TemporaryDirectory() as scratch:
                parts = _assemble(registry, proposal, current, export, Path(scratch))
                _try_over(registry, current, proposal, *parts, keep_weights)
        except (TowerlineError, OSError):
            # Whoever moved the pointer may have swept away files that this attempt was reading or writing.
            if _version(registry.current()) == _version(current):
                raise
    raise TowerlineError("Other releases kept landing while this one was being prepared: run it again")


def tidy(registry: Registry) -> None:
    """Finish what follows a move of the pointer. It is safe at any time, and mends a run that died after the move."""
    tensorflow_serving.follow(registry)
    pointer = registry.require()
    kept = {release.version for release in pointer.kept}
    # A lower number can no longer win its swap, so this also removes what killed runs left.
    for version in _reserved(registry.store):
        if version < pointer.version and version not in kept:
            try:
                registry.store.delete_under(f"{RELEASES}/{version}")
                registry.store.delete(f"{RESERVATIONS}/{version}.json")
            except StorageError as error:
                _log.warning("Release %d is left for the next run to remove: %s", version, error)


def _assemble(
    registry: Registry, proposal: Proposal, current: Pointer | None, export: Export, scratch: Path
) -> tuple[Weights, State, Path]:
    """The weights and state to go out over `current`, and their export: built anew if either changed."""
    weights, state = proposal.weights, proposal.state
    weights_from = inputs_from = proposal.folder
    if current and not ordering.keeps_own_weights(proposal, current):
        weights, weights_from = registry.weights(current.weights), registry.fetch_weights(current.weights, scratch)
    if state is None or (current and not ordering.keeps_own_state(proposal, current)):
        serving = (current or registry.require()).version
        state, inputs_from = registry.manifest(serving).state, registry.fetch_parts(serving, scratch, "inputs/")
    erased = registry.erased()
    wanted = state.model_copy(update={"erased": erased_digest(erased)})
    if proposal.cause in ("train", "refresh") and (weights, wanted) == (proposal.weights, proposal.state):
        return weights, wanted, proposal.folder
    logging.getLogger("towerline.progress").info("exporting with state as of %s", f"{state.as_of:%F %T}")
    export(Inputs.under(inputs_from / "inputs"), weights_from / "weights", scratch / "export", weights, erased)
    return weights, wanted, scratch / "export"


def _try_over(
    registry: Registry,
    current: Pointer | None,
    proposal: Proposal,
    weights: Weights,
    state: State,
    folder: Path,
    keep_weights: int | None,
) -> None:
    """Upload the folder and point to it, unless another release or an erasure lands first."""
    store, files = registry.store, digests.files_in(folder)
    files.pop(bundle.MANIFEST, None)
    sums = bundle.checksums(files)
    version = max([_version(current), *_reserved(store)])
    while True:
        version += 1
        manifest = Manifest(
            version=version,
            cause=proposal.cause,
            run=proposal.run,
            created_at=datetime.now(UTC),
            weights=weights.model_copy(update={"version": weights.version or version}),
            state=state,
            files=sums,
        )
        if store.create(f"{RESERVATIONS}/{version}.json", documents.encode(advanced(current, manifest, keep_weights))):
            break
    prefix = f"{RELEASES}/{version}"
    try:
        bundle.upload(store, prefix, files, manifest)
    except StorageError:
        with contextlib.suppress(StorageError):
            store.delete_under(prefix)  # A full disk needs the space back.
        raise
    while True:
        # A pin changes the pointer's token but not its release, and needs no new upload.
        latest, token = registry.current_with_token()
        if _version(latest) != _version(current) or erased_digest(registry.erased()) != state.erased:
            break
        if store.swap(POINTER, documents.encode(advanced(latest, manifest, keep_weights)), token):
            return
    if not (latest and any(kept.version == version for kept in latest.kept)):
        store.delete_under(prefix)


def _reserved(store: Store) -> list[int]:
    names = (Path(entry.key).stem for entry in store.list(f"{RESERVATIONS}/"))
    return [int(name) for name in names if name.isdecimal()]


def _version(pointer: Pointer | None) -> int:
    return pointer.version if pointer else 0
