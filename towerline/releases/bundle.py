"""A folder of files under a manifest with their checksums: a release, or a refused candidate."""

from collections.abc import Callable, Mapping
from pathlib import Path

from towerline import digests
from towerline.errors import TowerlineError
from towerline.releases.manifest import Checksum, Manifest
from towerline.storage import documents
from towerline.storage.store import MissingError, Store, checked, in_parallel

MANIFEST = "manifest.json"


class DamagedReleaseError(TowerlineError):
    """A release's manifest cannot be read, or a file is missing or differs from its checksum."""


def checksum(path: Path) -> Checksum:
    return Checksum(size=path.stat().st_size, sha256=digests.of_file(path))


def checksums(files: Mapping[str, Path]) -> dict[str, Checksum]:
    return {name: checksum(path) for name, path in files.items()}


def upload(store: Store, prefix: str, files: Mapping[str, Path], manifest: Manifest) -> None:
    """Store the files and then the manifest, so that a folder with a manifest is whole."""
    in_parallel(lambda name: store.upload_file(files[name], f"{prefix}/{name}"), manifest.files)
    store.write(f"{prefix}/{MANIFEST}", documents.encode(manifest))


def read_manifest(store: Store, prefix: str) -> Manifest:
    try:
        manifest, _ = documents.load(store, f"{prefix}/{MANIFEST}", Manifest)
    except documents.UnreadableError as error:
        raise DamagedReleaseError(str(error)) from None
    if manifest is None:
        raise DamagedReleaseError(f"{store.locate(prefix)} has no {MANIFEST}")
    return manifest


def fetch(store: Store, prefix: str, target: Path, wanted: Callable[[str], bool]) -> Path:
    """A folder with the wanted files, verified: the stored one if it is on this disk, or else `target`."""
    manifest = read_manifest(store, prefix)
    in_place = store.local(prefix)
    folder = in_place or target

    def obtain(name: str) -> None:
        path = folder / checked(name)

        def intact() -> bool:
            return path.is_file() and checksum(path) == manifest.files[name]

        try:
            if intact():
                return
            if not in_place:
                store.download_file(f"{prefix}/{name}", path)
                if intact():
                    return
        except (MissingError, FileNotFoundError):
            pass
        fault = "differs from its checksum" if path.is_file() else "is missing"
        raise DamagedReleaseError(f"{store.locate(prefix)}/{name} {fault}")

    in_parallel(obtain, filter(wanted, manifest.files))
    return folder
