"""Feedback files under the root, all JSON Lines in the events contract.

    feedback/recent/<hour>/<batch>.jsonl    one batch, as a server wrote it
    feedback/packed/<batch>.jsonl.gz        many older batches, named for the last receipt and the oldest event

Each row names its batch, so packing changes nothing that a watermark says.
"""

import gzip
import hashlib
import json
import re
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from itertools import groupby
from pathlib import Path
from typing import NamedTuple, TypeVar

from towerline.feedback.batch import SETTLING, Batch, stamp
from towerline.feedback.watermark import BEGINNING, Watermark
from towerline.runtime.threads import overlapped
from towerline.storage.store import MissingError, Store, in_parallel

T = TypeVar("T")

_RECENT, _PACKED = "feedback/recent/", "feedback/packed/"
_NAME = re.compile(r"/([\dT.]{22}Z-\w+-[\dT.]{22}Z)\.jsonl(?:\.gz)?$")
_PACK_AFTER = timedelta(minutes=5)
_PACK_BYTES = 16 << 20
_READS_AT_ONCE = 8


class File(NamedTuple):
    span: Batch
    key: str
    size: int

    @property
    def packed(self) -> bool:
        return self.key.startswith(_PACKED)


def write(store: Store, batch: Batch, rows: Sequence[dict[str, object]]) -> None:
    """Store one batch durably."""
    lines = "".join(json.dumps(row | {"batch": batch.name}) + "\n" for row in rows)
    store.write(f"{_hour(batch.received)}{batch.name}.jsonl", lines.encode())


def listing(store: Store, since: datetime = BEGINNING) -> list[File]:
    """The files with a batch received from `since` on, oldest first."""
    # In this order, a batch that is packed meanwhile shows twice rather than not at all.
    entries = store.list(_RECENT, _hour(since) + stamp(since)) + store.list(_PACKED, _PACKED + stamp(since))
    named = ((_NAME.search(entry.key), entry) for entry in entries)
    return sorted(File(Batch.named(name[1]), entry.key, entry.size) for name, entry in named if name)


def read(store: Store, files: Sequence[File]) -> Iterator[tuple[Batch, list[bytes]]]:
    """Each batch in the files once, with its lines. Raises MissingError if a file was packed since its listing."""
    done: set[str] = set()
    for data in overlapped(lambda file: _contents(store, file), files, _READS_AT_ONCE):
        for name, lines in groupby(data.splitlines(keepends=True), _batch_name):
            if name not in done:
                done.add(name)
                yield Batch.named(name), list(lines)


def despite_packing(action: Callable[[], T]) -> T:
    """Run something that lists and reads, again if another process packed its files in between."""
    for _ in range(3):
        try:
            return action()
        except MissingError:
            continue
    return action()


def watermark(store: Store, as_of: datetime) -> Watermark:
    """What a run at `as_of` takes. It depends only on batches with an event before then, not on the clock."""

    def find() -> Watermark:
        settled, found = BEGINNING, []
        for file in reversed(listing(store)):
            if file.span.received < settled:
                break
            if file.span.earliest < as_of:
                batches = [batch for batch, _ in read(store, [file])] if file.packed else [file.span]
                found += [batch for batch in batches if batch.earliest < as_of]
                settled = max(settled, max(found).received - SETTLING)
        writers = {batch.writer: batch.received for batch in sorted(found) if batch.received >= settled}
        return Watermark(as_of=as_of, settled=settled, writers=dict(sorted(writers.items())))

    return despite_packing(find)


def stage(store: Store, watermark: Watermark, folder: Path) -> list[Path]:
    """Copy the batches that the watermark covers into `folder`, as one file or none."""
    target = folder / "feedback.jsonl"

    def copy() -> int:
        pack(store)
        wanted = [file for file in listing(store) if file.span.earliest < watermark.as_of]
        with target.open("wb") as output:
            for batch, lines in read(store, wanted):
                if watermark.covers(batch):
                    output.writelines(lines)
            return output.tell()

    folder.mkdir(parents=True, exist_ok=True)
    return [target] if despite_packing(copy) else []


def pack(store: Store) -> None:
    """Merge the batches that servers have finished polling for, so that no later run lists or fetches each one."""
    cutoff = datetime.now(UTC) - _PACK_AFTER
    group: list[File] = []
    size = 0
    for file in listing(store):
        if file.packed or file.span.received >= cutoff:
            continue
        group.append(file)
        size += file.size
        if size >= _PACK_BYTES:
            _merge(store, group)
            group, size = [], 0
    if group:
        _merge(store, group)


def _merge(store: Store, group: list[File]) -> None:
    data = b"".join(line for _, lines in read(store, group) for line in lines)
    span = Batch(group[-1].span.received, hashlib.sha256(data).hexdigest()[:16], min(f.span.earliest for f in group))
    store.write(f"{_PACKED}{span.name}.jsonl.gz", gzip.compress(data, compresslevel=3, mtime=0))
    in_parallel(store.delete, [file.key for file in group])


def _hour(time: datetime) -> str:
    return f"{_RECENT}{stamp(time)[:11]}/"


def _contents(store: Store, file: File) -> bytes:
    data = store.read(file.key)
    return gzip.decompress(data) if file.packed else data


def _batch_name(line: bytes) -> str:
    # `write` puts the batch last, and slicing it off is ten times as fast as parsing the row.
    return line.rsplit(b'"', 2)[1].decode()
