"""A store in a local folder."""

import contextlib
import hashlib
import os
import shutil
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path

from filelock import FileLock

from towerline.storage.store import Entry, StorageError, Store, Versioned, checked

_PARTIAL = ".partial-"
_LOCK = ".lock"


class FolderStore(Store):
    """Files are written beside their place, synced and renamed. Conditional writes hold a lock on the folder."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder.expanduser().resolve()
        self.uri = str(self._folder)

    def local(self, key: str) -> Path:
        return self._folder / checked(key)

    def get(self, key: str) -> Versioned | None:
        with self._explained("read", key):
            try:
                data = self.local(key).read_bytes()
            except FileNotFoundError:
                return None
        return Versioned(data, hashlib.sha256(data).hexdigest())

    def write(self, key: str, data: bytes) -> None:
        self._place(key, lambda partial: partial.write_bytes(data))

    def swap(self, key: str, data: bytes, token: str | None) -> bool:
        with self._explained("write", key), FileLock(self._folder / _LOCK):
            found = self.get(key)
            if (found.token if found else None) != token:
                return False
            self.write(key, data)
            return True

    def list(self, prefix: str = "", start_after: str = "") -> list[Entry]:
        with self._explained("list", prefix):
            entries = self._walk(prefix[: prefix.rfind("/") + 1], prefix, start_after)
            return sorted(entries, key=lambda entry: entry.key)

    def delete(self, key: str) -> None:
        with self._explained("delete", key):
            self.local(key).unlink(missing_ok=True)

    def delete_under(self, prefix: str) -> None:
        with self._explained("delete", prefix), contextlib.suppress(FileNotFoundError):
            shutil.rmtree(self.local(prefix))

    def upload_file(self, source: Path, key: str) -> None:
        self._place(key, lambda partial: shutil.copyfile(source, partial))

    def download_file(self, key: str, target: Path) -> None:
        if not self.local(key).is_file():
            raise self.missing(key)
        with self._explained("copy", key):
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(self.local(key), target)

    def _walk(self, folder: str, prefix: str, start_after: str) -> Iterator[Entry]:
        # Another process may delete a file or folder between its listing and its stat.
        children = []
        with contextlib.suppress(FileNotFoundError, NotADirectoryError):
            children = [*os.scandir(self.local(folder))]
        for child in children:
            key = folder + child.name
            if not key.startswith(prefix) or child.name.startswith(_PARTIAL) or key == _LOCK:
                continue
            if child.is_dir():
                if f"{key}/" >= start_after[: len(key) + 1]:
                    yield from self._walk(f"{key}/", prefix, start_after)
            elif key > start_after:
                with contextlib.suppress(FileNotFoundError):
                    stat = child.stat()
                    yield Entry(key, stat.st_size, f"{stat.st_ino}-{stat.st_mtime_ns}")

    def _place(self, key: str, fill: Callable[[Path], object]) -> None:
        target = self.local(key)
        partial = target.with_name(_PARTIAL + uuid.uuid4().hex)
        with self._explained("write", key):
            created = [folder for folder in target.parents if not folder.exists()]
            target.parent.mkdir(parents=True, exist_ok=True)
            try:
                fill(partial)
                _sync(partial)
                partial.replace(target)
            finally:
                partial.unlink(missing_ok=True)
            for path in (target, *created):
                _sync(path.parent)

    @contextlib.contextmanager
    def _explained(self, verb: str, key: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise StorageError(f"Cannot {verb} {self.locate(key)}: {error.strerror or error}") from error


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
