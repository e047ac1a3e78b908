"""What every store does. A key is a path with `/` separators, relative to the store's URI."""

import uuid
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from towerline.errors import InputError, TowerlineError

T = TypeVar("T")
_TRANSFERS_AT_ONCE = 8


class StorageError(TowerlineError):
    """The store could not be reached, refused the request or ran out of space."""


class MissingError(StorageError):
    """Nothing is stored under the key."""


@dataclass(frozen=True)
class Entry:
    """A stored object. `stamp` changes whenever it is rewritten."""

    key: str
    size: int
    stamp: str


@dataclass(frozen=True)
class Versioned:
    """An object's bytes, with the token that `Store.swap` needs to replace exactly these."""

    data: bytes
    token: str


class Store(ABC):
    """Objects by key. A write is durable once it returns, and a reader sees all of it or none."""

    uri: str

    @abstractmethod
    def get(self, key: str) -> Versioned | None:
        """The object and its token, or None if there is none."""

    @abstractmethod
    def write(self, key: str, data: bytes) -> None:
        """Create or replace the object."""

    @abstractmethod
    def swap(self, key: str, data: bytes, token: str | None) -> bool:
        """Write only if the object still has `token` (None: does not exist), and say whether that happened."""

    @abstractmethod
    def list(self, prefix: str = "", start_after: str = "") -> list[Entry]:
        """Objects whose key starts with `prefix` and sorts after `start_after`, in key order."""

    @abstractmethod
    def delete(self, key: str) -> None:
        """Remove the object, if it exists."""

    @abstractmethod
    def upload_file(self, source: Path, key: str) -> None:
        """Store a local file without holding it in memory."""

    @abstractmethod
    def download_file(self, key: str, target: Path) -> None:
        """Copy the object to a local file, creating its folder."""

    def local(self, key: str) -> Path | None:
        """Where the key can be read in place, for stores on this machine's disk."""
        return None

    def locate(self, key: str) -> str:
        """The key's full path or URI."""
        return f"{self.uri}/{key}"

    def missing(self, key: str) -> MissingError:
        return MissingError(f"{self.locate(key)} does not exist")

    def read(self, key: str) -> bytes:
        found = self.get(key)
        if found is None:
            raise self.missing(key)
        return found.data

    def create(self, key: str, data: bytes) -> bool:
        """Write only if the key is free, and say whether that happened."""
        return self.swap(key, data, None)

    def delete_under(self, prefix: str) -> None:
        """Remove every object under `prefix/`."""
        in_parallel(self.delete, [entry.key for entry in self.list(f"{prefix}/")])

    def require_conditional_writes(self) -> None:
        """Refuse a store that accepts a conditional write whose condition is false, as some S3 clones do."""
        key = f"probes/{uuid.uuid4().hex}"
        self.write(key, b"first")
        try:
            first = self.get(key)
            self.write(key, b"second")
            if first is None or self.create(key, b"taken") or self.swap(key, b"stale", first.token):
                raise InputError(
                    f"{self.uri} ignores conditional writes, so two runs could overwrite each other's release. "
                    "Use a store that enforces them as the root; this one can still hold input tables."
                )
        finally:
            self.delete(key)


def checked(key: str) -> str:
    """The key, unless it would leave the folder that it is joined to."""
    if key.startswith("/") or ".." in key.split("/"):
        raise InputError(f"{key!r} is not a valid key: it must be a relative path without '..'")
    return key


def in_parallel(action: Callable[[T], object], things: Iterable[T]) -> None:
    """Transfers wait on the network or the disk, so several run at once. The first failure is raised."""
    with ThreadPoolExecutor(_TRANSFERS_AT_ONCE) as pool:
        list(pool.map(action, things))
