"""Array operations within runs of equal keys. Arrays are already sorted so that each group is one run."""

import numpy as np

NEVER = np.iinfo(np.int64).max


def starts(*keys: np.ndarray) -> np.ndarray:
    """Whether each row begins a run."""
    first = np.zeros(len(keys[0]), dtype=bool)
    first[:1] = True
    for key in keys:
        first[1:] |= key[1:] != key[:-1]
    return first


def latest(marked: np.ndarray, first: np.ndarray) -> np.ndarray:
    """The index of the nearest marked row at or before each row in its run, or -1."""
    index = np.maximum.accumulate(np.where(marked | first, np.arange(len(marked)), 0))
    return np.where(marked[index], index, -1)


def following(times: np.ndarray, marked: np.ndarray, first: np.ndarray) -> np.ndarray:
    """The time of the nearest marked row after each row in its run, or NEVER."""
    last = np.roll(first, -1)
    found = latest(marked[::-1], last[::-1])[::-1]
    from_here = np.where(found >= 0, times[::-1][found], NEVER)
    return np.where(last, NEVER, np.roll(from_here, -1))


def any_before(marked: np.ndarray, first: np.ndarray) -> np.ndarray:
    """Whether an earlier row of the run is marked."""
    return ~first & (np.roll(latest(marked, first), 1) >= 0)


def rises(ranks: np.ndarray, first: np.ndarray) -> np.ndarray:
    """Whether each row's rank, from 0 up, is above all earlier ones in its run."""
    lifted = ranks + np.cumsum(first) * (ranks.max(initial=0) + 1)
    return starts(np.maximum.accumulate(lifted))
