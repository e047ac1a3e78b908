"""From a path or URI to its store."""

import re
from pathlib import Path

from towerline.errors import InputError
from towerline.storage.store import Store

S3_ENDPOINT_VARIABLE = "AWS_ENDPOINT_URL_S3"
_URI = re.compile(r"([A-Za-z][\w+.-]*)://([^/]*)")


def is_remote(location: str) -> bool:
    """Whether the location is in a bucket. Any other scheme is refused, since it would become a folder's name."""
    match = _URI.match(location)
    if match and (match[1] not in ("gs", "s3") or not match[2]):
        raise InputError(f"Cannot use {location}: give a local path, gs://BUCKET/PATH or s3://BUCKET/PATH")
    return match is not None


def open_store(uri: str | Path) -> Store:
    """The store at a folder, `gs://` or `s3://` URI. Only that store's client library is imported."""
    if not is_remote(str(uri)):
        from towerline.storage.folder import FolderStore

        return FolderStore(Path(uri))
    scheme, _, rest = str(uri).partition("://")
    bucket, _, path = rest.partition("/")
    if scheme == "gs":
        from towerline.storage.gcs import GcsStore

        return GcsStore(bucket, path.strip("/"))
    from towerline.storage.s3 import S3Store

    return S3Store(bucket, path.strip("/"))
