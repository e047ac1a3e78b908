"""Input tables wherever they are: what identifies their contents, and local copies of those in buckets."""

import contextlib
import re
import tempfile
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path

from towerline import digests
from towerline.config import Config
from towerline.errors import InputError
from towerline.storage.open import is_remote, open_store
from towerline.storage.store import Entry, Store, checked, in_parallel
from towerline.tables.files import find


def fingerprint(location: str) -> str:
    """Changes when the table does. Local files are hashed, since copying and restoring keep their times."""
    if is_remote(location):
        return digests.of_values([(entry.key, entry.size, entry.stamp) for entry in _objects(location)[2]])
    try:
        return digests.of_values([(path.name, digests.of_file(path)) for path in find(location)])
    except OSError as error:
        raise InputError(f"Cannot read {error.filename}: {error.strerror}") from None


@contextlib.contextmanager
def staged(config: Config) -> Iterator[Config]:
    """The config with every table on this machine's disk. Errors about a copy name its source."""
    with tempfile.TemporaryDirectory() as scratch:
        remote = {name: location for name, location in config.locations.items() if is_remote(location)}
        try:
            yield config.located(**{name: _copy(location, Path(scratch, name)) for name, location in remote.items()})
        except InputError as error:
            message = str(error)
            for name, location in remote.items():
                message = message.replace(str(Path(scratch, name)), _split(location)[0])
            raise InputError(message) from None


def _copy(location: str, folder: Path) -> str:
    store, pattern, entries = _objects(location)
    in_parallel(lambda entry: store.download_file(entry.key, folder / checked(entry.key)), entries)
    return str(folder / pattern)


def _split(location: str) -> tuple[str, str]:
    scheme, _, rest = location.partition("://")
    bucket, _, pattern = rest.partition("/")
    return f"{scheme}://{bucket}", pattern.strip("/")


def _objects(location: str) -> tuple[Store, str, list[Entry]]:
    """The bucket, the location's path in it, and the objects that it could mean as a file, a folder or a glob."""
    bucket, pattern = _split(location)
    store = open_store(bucket)
    # Here `*` also matches `/`. The exact choice is made among the copies, by the same rule as for local paths.
    loose = pattern.replace("**/", "*")
    shapes = (loose, f"{loose}/*" if loose else "*")
    entries = [
        entry
        for entry in store.list(re.split(r"[*?\[]", pattern)[0])
        if not entry.key.endswith("/") and (entry.key == pattern or any(fnmatchcase(entry.key, s) for s in shapes))
    ]
    if not entries:
        raise InputError(f"Nothing is stored at {location}: give a file, a folder or a glob")
    return store, pattern, entries
