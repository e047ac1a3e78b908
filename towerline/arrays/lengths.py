"""The lengths of vectors."""

import numpy as np


def unit(vectors: np.ndarray) -> np.ndarray:
    """Scale rows to length 1. Zero rows stay zero."""
    lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors, dtype=np.float64))
    return np.divide(vectors, np.where(lengths > 0, lengths, 1)[:, None], out=np.empty(vectors.shape, np.float32))
