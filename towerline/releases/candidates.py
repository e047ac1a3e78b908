"""Candidates that the gate refused, kept so that a person can still promote one."""

from datetime import UTC, datetime
from pathlib import Path

from towerline import digests
from towerline.errors import NotFoundError
from towerline.inputs import Inputs
from towerline.releases import bundle
from towerline.releases.manifest import Manifest, State, Weights
from towerline.storage.store import Store

_FOLDER = "candidates"
_KEPT = 2


def keep(store: Store, run: str, weights: Weights, state: State, weights_folder: Path, inputs: Inputs) -> None:
    """Store what the gate judged, under the key of the run's record, and let older candidates go."""
    files = digests.files_in(weights_folder, "weights/")
    for name, folder in vars(inputs).items():
        files |= digests.files_in(folder, f"inputs/{name}/")
    manifest = Manifest(
        version=0,
        cause="train",
        run=run,
        created_at=datetime.now(UTC),
        weights=weights,
        state=state,
        files=bundle.checksums(files),
    )
    bundle.upload(store, f"{_FOLDER}/{run.rpartition('/')[2]}", files, manifest)
    for name in sorted({entry.key.split("/")[1] for entry in store.list(f"{_FOLDER}/")})[:-_KEPT]:
        store.delete_under(f"{_FOLDER}/{name}")


def available(store: Store) -> dict[str, str]:
    """The prefix of each whole candidate by its run's id, oldest first."""
    keys = [entry.key.split("/") for entry in store.list(f"{_FOLDER}/")]
    return {key[1].partition("_")[2]: f"{_FOLDER}/{key[1]}" for key in keys if key[2:] == [bundle.MANIFEST]}


def fetch(store: Store, run_id: str | None, target: Path) -> tuple[Manifest, Path]:
    """The candidate of that run, or the newest one, and a folder with its weights/ and inputs/."""
    prefixes = available(store)
    if not prefixes:
        raise NotFoundError(f"{store.uri} has no refused candidate to promote")
    if run_id is not None and run_id not in prefixes:
        raise NotFoundError(f"Run {run_id!r} left no candidate to promote; these did: {', '.join(prefixes)}")
    prefix = prefixes[run_id] if run_id else max(prefixes.values())
    return bundle.read_manifest(store, prefix), bundle.fetch(store, prefix, target, lambda name: True)
