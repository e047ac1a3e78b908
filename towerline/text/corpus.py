"""The text of a snapshot's items, and the hashes by which unchanged text is recognised."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq


def read(snapshot: Path, max_characters: int) -> list[str]:
    """Each item's title and text as one string, cut at the limit."""
    texts = []
    # Small batches keep the uncut text of the whole catalogue out of memory.
    for batch in pq.ParquetFile(snapshot / "items.parquet").iter_batches(256, columns=["title", "text"]):
        for title, text in zip(batch["title"].to_pylist(), batch["text"].to_pylist(), strict=True):
            texts.append(f"{title or ''}\n{text or ''}".strip()[:max_characters])
    return texts


def hashes(texts: Sequence[str]) -> np.ndarray:
    return np.frombuffer(b"".join(hashlib.blake2b(text.encode(), digest_size=8).digest() for text in texts), "<u8")
