"""A store in a Google Cloud Storage bucket. Its tokens are object generations."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from google.api_core.exceptions import GoogleAPIError, NotFound, PreconditionFailed
from google.auth.exceptions import GoogleAuthError
from google.cloud.storage import Blob, Client
from google.cloud.storage.exceptions import DataCorruption

from towerline.storage.store import Entry, StorageError, Store, Versioned


class GcsStore(Store):
    """The client finds its credentials (or STORAGE_EMULATOR_HOST) and retries passing faults by itself."""

    def __init__(self, bucket: str, path: str) -> None:
        self.uri = f"gs://{bucket}/{path}".rstrip("/")
        self._base = f"{path}/" if path else ""
        with self._explained("open", ""):
            self._bucket = Client().bucket(bucket)

    def get(self, key: str) -> Versioned | None:
        blob = self._blob(key)
        with self._explained("read", key), contextlib.suppress(NotFound):
            # The download sets the generation, so the bytes and the token come from one response.
            data = blob.download_as_bytes()
            return Versioned(data, str(blob.generation))
        return None

    def write(self, key: str, data: bytes) -> None:
        with self._explained("write", key):
            self._blob(key).upload_from_string(data, "application/octet-stream")

    def swap(self, key: str, data: bytes, token: str | None) -> bool:
        with self._explained("write", key), contextlib.suppress(PreconditionFailed):
            self._blob(key).upload_from_string(data, "application/octet-stream", if_generation_match=int(token or 0))
            return True
        return False

    def list(self, prefix: str = "", start_after: str = "") -> list[Entry]:
        start = self._base + start_after if start_after else None
        with self._explained("list", prefix):
            blobs = self._bucket.list_blobs(prefix=self._base + prefix, start_offset=start)
            entries = [Entry(blob.name.removeprefix(self._base), blob.size, str(blob.generation)) for blob in blobs]
        return sorted((entry for entry in entries if entry.key > start_after), key=lambda entry: entry.key)

    def delete(self, key: str) -> None:
        with self._explained("delete", key), contextlib.suppress(NotFound):
            self._blob(key).delete()

    def upload_file(self, source: Path, key: str) -> None:
        with self._explained("write", key):
            self._blob(key).upload_from_filename(str(source), "application/octet-stream")

    def download_file(self, key: str, target: Path) -> None:
        with self._explained("download", key):
            target.parent.mkdir(parents=True, exist_ok=True)
            try:
                self._blob(key).download_to_filename(str(target))
            except NotFound:
                raise self.missing(key) from None

    def _blob(self, key: str) -> Blob:
        return self._bucket.blob(self._base + key)

    @contextlib.contextmanager
    def _explained(self, verb: str, key: str) -> Iterator[None]:
        try:
            yield
        except (GoogleAPIError, GoogleAuthError, DataCorruption, OSError) as error:
            raise StorageError(f"Cannot {verb} {self.locate(key)}: {error}") from error
