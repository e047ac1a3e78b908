"""A store in an S3 or S3-compatible bucket. Its tokens are ETags."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

import boto3
from boto3.exceptions import Boto3Error
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from towerline.storage.store import Entry, StorageError, Store, Versioned

_ABSENT = {"NoSuchKey", "404"}
_LOST_RACE = {"PreconditionFailed", "ConditionalRequestConflict", "NoSuchKey"}


class S3Store(Store):
    """The client takes its credentials and endpoint from the usual AWS variables, and retries passing faults."""

    def __init__(self, bucket: str, path: str) -> None:
        self.uri = f"s3://{bucket}/{path}".rstrip("/")
        self._bucket = bucket
        self._base = f"{path}/" if path else ""
        with self._explained("open", ""):
            self._client = boto3.Session().client("s3", config=Config(retries={"mode": "standard", "max_attempts": 6}))

    def get(self, key: str) -> Versioned | None:
        with self._explained("read", key, expected=_ABSENT):
            response = self._client.get_object(**self._at(key))
            return Versioned(response["Body"].read(), response["ETag"])
        return None

    def write(self, key: str, data: bytes) -> None:
        with self._explained("write", key):
            self._client.put_object(**self._at(key), Body=data)

    def swap(self, key: str, data: bytes, token: str | None) -> bool:
        condition = {"IfMatch": token} if token else {"IfNoneMatch": "*"}
        with self._explained("write", key, expected=_LOST_RACE):
            self._client.put_object(**self._at(key), Body=data, **condition)
            return True
        return False

    def list(self, prefix: str = "", start_after: str = "") -> list[Entry]:
        start = {"StartAfter": self._base + start_after} if start_after else {}
        paginator = self._client.get_paginator("list_objects_v2")
        with self._explained("list", prefix):
            return [
                Entry(found["Key"].removeprefix(self._base), found["Size"], found["ETag"])
                for page in paginator.paginate(Bucket=self._bucket, Prefix=self._base + prefix, **start)
                for found in page.get("Contents", ())
            ]

    def delete(self, key: str) -> None:
        with self._explained("delete", key):
            self._client.delete_object(**self._at(key))

    def upload_file(self, source: Path, key: str) -> None:
        with self._explained("write", key):
            self._client.upload_file(Filename=str(source), **self._at(key))

    def download_file(self, key: str, target: Path) -> None:
        with self._explained("download", key, expected=_ABSENT):
            target.parent.mkdir(parents=True, exist_ok=True)
            self._client.download_file(Filename=str(target), **self._at(key))
            return
        raise self.missing(key)

    def _at(self, key: str) -> dict[str, str]:
        return {"Bucket": self._bucket, "Key": self._base + key}

    @contextlib.contextmanager
    def _explained(self, verb: str, key: str, expected: set[str] | None = None) -> Iterator[None]:
        """Name the object in any failure. An `expected` error code only leaves the block."""
        try:
            yield
        except (ClientError, BotoCoreError, Boto3Error, OSError) as error:
            if not (isinstance(error, ClientError) and error.response["Error"]["Code"] in (expected or ())):
                raise StorageError(f"Cannot {verb} {self.locate(key)}: {error}") from error
