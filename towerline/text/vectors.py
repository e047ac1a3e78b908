"""Item vectors under a given encoder, taken from earlier runs wherever the text is unchanged."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

from towerline.inputs import Inputs
from towerline.runtime.beam_config import BeamConfig
from towerline.text import corpus, supplied
from towerline.text.config import TextConfig
from towerline.text.encoder import Encoder


@dataclass(frozen=True)
class Embedded:
    """Vectors [items, dimension], the hash of each item's text, and how many distinct texts had to be embedded."""

    vectors: np.ndarray
    hashes: np.ndarray
    new_texts: int = 0

    def write(self, text: Path) -> None:
        np.save(text / "vectors.npy", self.vectors)
        np.save(text / "hashes.npy", self.hashes)


def read(text: Path) -> np.ndarray:
    """Unit vectors [items, dimension] in the order of the snapshot's items. An item without text has a zero row."""
    return np.load(text / "vectors.npy")


def under(encoder: Path, inputs: Inputs, known: Sequence[Path] = ()) -> np.ndarray:
    """The vectors of the inputs' items in the space of this encoder folder, which may be an earlier release's."""
    if Encoder.read(encoder) == Encoder.read(inputs.text / "encoder"):
        return read(inputs.text)
    return compute(encoder, inputs.snapshot, known).vectors


def compute(
    folder: Path,
    snapshot: Path,
    known: Sequence[Path],
    beam: BeamConfig | None = None,
    shard_texts: int = TextConfig().shard_texts,
) -> Embedded:
    """Embed the texts that no `known` output of the same encoder holds: through Beam if given, else in process."""
    encoder = Encoder.read(folder)
    no_hashes = corpus.hashes([])
    if encoder.kind == "none":
        return Embedded(np.zeros((pq.read_metadata(snapshot / "items.parquet").num_rows, 0), np.float32), no_hashes)
    if encoder.kind == "supplied":
        return Embedded(supplied.read(snapshot, encoder.dimension), no_hashes)

    texts = corpus.read(snapshot, encoder.max_characters)
    hashes = corpus.hashes(texts)
    distinct, firsts, copies = np.unique(hashes, return_index=True, return_inverse=True)
    vectors = np.zeros((len(distinct), encoder.dimension), np.float32)
    missing = np.array([bool(texts[row]) for row in firsts], bool)
    for text in known:
        if Encoder.read(text / "encoder") == encoder:
            _, here, there = np.intersect1d(distinct, np.load(text / "hashes.npy"), return_indices=True)
            vectors[here] = read(text)[there]
            missing[here] = False
    if missing.any():
        logging.getLogger("towerline.progress").info("embedding %s texts", f"{missing.sum():,}")
        vectors[missing] = _embed(folder, [texts[row] for row in firsts[missing]], beam, shard_texts)
    return Embedded(vectors[copies], hashes, int(missing.sum()))


def _embed(folder: Path, texts: list[str], beam: BeamConfig | None, shard_texts: int) -> np.ndarray:
    # Each branch imports a library that takes a second or more to load and that the others do not need.
    encoder = Encoder.read(folder)
    if encoder.kind == "tfidf":
        from towerline.text import tfidf

        return tfidf.embed(folder, texts)
    shards = [texts[start : start + shard_texts] for start in range(0, len(texts), shard_texts)]
    if beam is not None and len(shards) > 1:
        from towerline.text import sharded

        return sharded.embed(encoder, shards, beam)
    from towerline.text import transformer

    return np.concatenate([transformer.load(encoder).embed(shard) for shard in shards])
