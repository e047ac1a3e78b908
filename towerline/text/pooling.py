"""Overlapping chunks of a text, and one unit vector from the vectors of its chunks."""

import numpy as np

from towerline.arrays.lengths import unit


def spans(tokens: int, size: int, overlap: int) -> list[tuple[int, int]]:
    """Half-open token ranges of at most `size` that cover the text. An empty text has none."""
    if not tokens:
        return []
    return [(start, min(start + size, tokens)) for start in range(0, max(tokens - overlap, 1), size - overlap)]


def weights(owners: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """For each chunk, the sum over its tokens of 1 / (chunks of the same text that cover the token)."""
    # The texts are laid end to end on one line, so one sweep over the chunks' edges serves them all.
    shift = owners.astype(np.int64) * (int(ends.max(initial=0)) + 1)
    edges, edge_of = np.unique(np.concatenate([starts + shift, ends + shift]), return_inverse=True)
    opening, closing = np.split(edge_of, 2)
    cover = np.cumsum(np.bincount(opening, minlength=len(edges)) - np.bincount(closing, minlength=len(edges)))[:-1]
    shares = np.where(cover > 0, np.diff(edges) / np.maximum(cover, 1), 0)
    running = np.concatenate([[0], np.cumsum(shares)])
    return running[closing] - running[opening]


def pool(chunks: np.ndarray, owners: np.ndarray, starts: np.ndarray, ends: np.ndarray, texts: int) -> np.ndarray:
    """Average chunk vectors [chunks, dimension] into unit vectors [texts, dimension], counting each token once."""
    sums = np.zeros((texts, chunks.shape[1]), np.float32)
    np.add.at(sums, owners, chunks * weights(owners, starts, ends).astype(np.float32)[:, None])
    return unit(sums)
