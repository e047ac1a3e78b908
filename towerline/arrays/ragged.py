"""Rows of unequal length, held as one flat array and the offsets at which rows begin."""

import numpy as np


def offsets_of(owner: np.ndarray, owners: int) -> np.ndarray:
    """Where each owner's row begins once the entries are sorted by owner; the last offset is the total."""
    return np.concatenate([[0], np.cumsum(np.bincount(owner, minlength=owners))])


def spans(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The ranges [start, start + length), one after another."""
    return np.repeat(starts - (np.cumsum(lengths) - lengths), lengths) + np.arange(lengths.sum())


def place_in_row(owner: np.ndarray) -> np.ndarray:
    """Each entry's place in its row, for entries that are sorted by owner."""
    position = np.arange(len(owner))
    return position - np.maximum.accumulate(np.where(np.diff(owner, prepend=-1) != 0, position, 0))


def padded(owner: np.ndarray, values: np.ndarray, owners: int, limit: int) -> np.ndarray:
    """[owners, at most `limit`]: each owner's first values, in the order given, padded with zeros."""
    order = np.argsort(owner, kind="stable")
    owner, place = owner[order], place_in_row(owner[order])
    kept = place < limit
    table = np.zeros((owners, place[kept].max(initial=0) + 1), values.dtype)
    table[owner[kept], place[kept]] = values[order][kept]
    return table
