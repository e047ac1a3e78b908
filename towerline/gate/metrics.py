"""Measures of ranked lists.

Lists are item indexes [lists, depth], best first and padded with 0. `hits` has the same shape and says which slots
hold a wanted item, and `wanted` [lists] counts each user's wanted items. Most functions give one number a list.
"""

import numpy as np
from scipy import sparse

from towerline.arrays import keys


def contains(sets: sparse.csr_array, lists: np.ndarray) -> np.ndarray:
    """Which slots hold an item of the same row of `sets` [lists, items]."""
    owners, items = sets.nonzero()
    width = np.int64(sets.shape[1])
    return keys.among(np.arange(len(lists))[:, None] * width + lists, owners * width + items) & (lists > 0)


def recall(hits: np.ndarray, wanted: np.ndarray, k: int) -> np.ndarray:
    return hits[:, :k].sum(axis=1) / wanted


def ndcg(hits: np.ndarray, wanted: np.ndarray, k: int) -> np.ndarray:
    discounts = 1 / np.log2(np.arange(k) + 2)
    top = hits[:, :k]
    return top @ discounts[: top.shape[1]] / np.cumsum(discounts)[np.minimum(wanted, k) - 1]


def reciprocal_rank(hits: np.ndarray, k: int) -> np.ndarray:
    return hit_rate(hits, k) / (hits.argmax(axis=1) + 1)


def hit_rate(hits: np.ndarray, k: int) -> np.ndarray:
    return hits[:, :k].any(axis=1).astype(float)


def coverage(lists: np.ndarray, catalogue: int) -> float:
    """The share of the catalogue that is in any list."""
    return np.count_nonzero(np.unique(lists)) / max(catalogue, 1)


def novelty(lists: np.ndarray, item_events: np.ndarray) -> np.ndarray:
    """The mean surprise of a list's items in bits, by their smoothed share of past events. NaN for an empty list."""
    bits = -np.log2((item_events[lists] + 1) / (item_events[1:] + 1).sum().clip(1))
    return ratio((bits * (lists > 0)).sum(axis=1), (lists > 0).sum(axis=1))


def diversity(lists: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """One minus the mean cosine over pairs of a list's items. NaN where fewer than two of them have content."""
    described = (np.count_nonzero(vectors, axis=1) > 0)[lists] & (lists > 0)
    total = sum(vectors[items] * counted[:, None] for items, counted in zip(lists.T, described.T, strict=True))
    count = described.sum(axis=1)
    return 1 - ratio(np.square(total, dtype=float).sum(axis=1) - count, count * (count - 1))


def auc(scores: np.ndarray, engaged: np.ndarray, ignored: np.ndarray) -> np.ndarray:
    """For each row, the chance that an engaged slot outscores an ignored one. A tie counts half."""
    pairs = engaged[:, :, None] & ignored[:, None, :]
    wins = (scores[:, :, None] > scores[:, None, :]) + 0.5 * (scores[:, :, None] == scores[:, None, :])
    return ratio((wins * pairs).sum(axis=(1, 2)), pairs.sum(axis=(1, 2)))


def ratio(sums: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """NaN where there is nothing to count."""
    return np.divide(sums, counts, out=np.full(len(sums), np.nan), where=counts > 0)
