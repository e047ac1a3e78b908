"""Sets of wide integer keys, such as pairs of a user and an item. NumPy hashes those, 50 times slower than it sorts."""

import numpy as np


def distinct(keys: np.ndarray) -> np.ndarray:
    """As `np.unique`."""
    return np.unique(keys, return_counts=True)[0]  # Asking for counts makes it sort.


def among(keys: np.ndarray, others: np.ndarray) -> np.ndarray:
    """As `np.isin`."""
    rising = np.sort(others)
    return np.searchsorted(rising, keys, "right") > np.searchsorted(rising, keys)
