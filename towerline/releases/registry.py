"""Read the releases under a root, and keep its lists of pins, blocked items and erased users."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TypeVar

from towerline import digests
from towerline.errors import NotFoundError
from towerline.releases import bundle
from towerline.releases.manifest import Frozen, Manifest, Weights
from towerline.releases.pointer import POINTER, Pointer
from towerline.storage import documents
from towerline.storage.store import Store

T = TypeVar("T")
RELEASES = "releases"
RESERVATIONS = "pointers"
_BLOCKED, _ERASED = "blocked.json", "erased.json"
_TRAINING_PARTS = ("weights/", "inputs/")


class _Ids(Frozen):
    ids: tuple[str, ...]


class Registry:
    """The releases under one root."""

    def __init__(self, store: Store) -> None:
        self.store = store

    def current(self) -> Pointer | None:
        """The pointer, in one small read; None before the first release."""
        return self.current_with_token()[0]

    def current_with_token(self) -> tuple[Pointer | None, str | None]:
        try:
            return documents.load(self.store, POINTER, Pointer)
        except documents.UnreadableError as error:
            fix = f"Replace it with {RESERVATIONS}/N.json, where N is the release that last served."
            raise documents.UnreadableError(f"{error}. {fix}") from None

    def require(self) -> Pointer:
        return self._existing(self.current())

    def manifest(self, version: int) -> Manifest:
        return bundle.read_manifest(self.store, f"{RELEASES}/{version}")

    def fetch(self, version: int, cache_dir: Path, serving_only: bool = False) -> Path:
        """The release's folder, with checksums verified: in place under a local root, or else in `cache_dir`."""
        return self._fetch(version, cache_dir, lambda name: not (serving_only and name.startswith(_TRAINING_PARTS)))

    def fetch_parts(self, version: int, cache_dir: Path, *parts: str) -> Path:
        """As `fetch`, for only the files whose names start with one of `parts`."""
        return self._fetch(version, cache_dir, lambda name: name.startswith(parts))

    def weights(self, version: int) -> Weights:
        """The description of the weights that release `version` first had."""
        return self._from_any_copy(version, lambda release: self.manifest(release).weights)

    def fetch_weights(self, version: int, cache_dir: Path, *parts: str) -> Path:
        """The newest release with those weights in which they, and any other `parts`, are intact."""
        return self._from_any_copy(version, lambda release: self.fetch_parts(release, cache_dir, "weights/", *parts))

    def pin(self, version: int, pinned: bool = True) -> None:
        """Spare the release from retention, or stop doing so."""

        def change(found: Pointer | None) -> Pointer:
            pointer = self._existing(found)
            weights_of(pointer, version)
            pins = {*pointer.pinned, version} if pinned else {*pointer.pinned} - {version}
            return pointer.model_copy(update={"pinned": tuple(sorted(pins))})

        documents.update(self.store, POINTER, Pointer, change)

    def blocked(self) -> set[str]:
        return self._ids(_BLOCKED)

    def block(self, *items: str) -> None:
        self._change_ids(_BLOCKED, lambda ids: ids.union(items))

    def unblock(self, *items: str) -> None:
        self._change_ids(_BLOCKED, lambda ids: ids.difference(items))

    def erased(self) -> set[str]:
        return self._ids(_ERASED)

    def erase(self, *users: str) -> None:
        self._change_ids(_ERASED, lambda ids: ids.union(users))

    def _existing(self, pointer: Pointer | None) -> Pointer:
        if pointer is None:
            raise NotFoundError(f"{self.store.uri} has no release: check --root, or publish one with `towerline run`")
        return pointer

    def _fetch(self, version: int, cache_dir: Path, wanted: Callable[[str], bool]) -> Path:
        return bundle.fetch(self.store, f"{RELEASES}/{version}", cache_dir / str(version), wanted)

    def _from_any_copy(self, weights: int, read: Callable[[int], T]) -> T:
        faults = []
        for version in self.require().copies(weights):
            try:
                return read(version)
            except bundle.DamagedReleaseError as error:
                faults.append(str(error))
        raise bundle.DamagedReleaseError("; ".join(faults) or f"The weights of release {weights} are no longer kept")

    def _ids(self, key: str) -> set[str]:
        found, _ = documents.load(self.store, key, _Ids)
        return set(found.ids if found else ())

    def _change_ids(self, key: str, change: Callable[[set[str]], set[str]]) -> None:
        documents.update(
            self.store, key, _Ids, lambda old: _Ids(ids=tuple(sorted(change(set(old.ids if old else ())))))
        )


def weights_of(pointer: Pointer, version: int) -> int:
    """Which weights a kept release has."""
    weights = {kept.version: kept.weights for kept in pointer.kept}
    if version not in weights:
        raise NotFoundError(f"There is no release {version}; these are kept: {', '.join(map(str, weights))}")
    return weights[version]


def erased_digest(users: Iterable[str]) -> str:
    ids = sorted(users)
    return digests.of_values(ids) if ids else ""
