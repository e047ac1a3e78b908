"""Approximate nearest neighbours with FAISS, as a source of candidates that the graph then filters and scores."""

import math
from typing import Any

import numpy as np

from towerline.errors import InputError
from towerline.serving.requests import Metric

try:
    import faiss
except ImportError:
    raise InputError("Approximate retrieval needs FAISS: install towerline[ann]") from None

_TRAINING_ROWS_PER_CELL = 48


class Neighbours:
    """Cells of 4-bit codes are scanned, and the best hits are scored again exactly.

    Unlike a graph index this builds in seconds, which matters since every refresh needs a new one. How much to scan
    is measured on sample queries, because it depends on how the vectors cluster.
    """

    def __init__(
        self, vectors: np.ndarray, metric: Metric, samples: np.ndarray, *, count: int, recall: float = 0.96
    ) -> None:
        self._metric = metric
        self._count = min(count, len(vectors))
        vectors = self._prepared(vectors)
        rows, width = vectors.shape
        distance = faiss.METRIC_L2 if metric == "euclidean" else faiss.METRIC_INNER_PRODUCT
        cells = max(1, min(round(math.sqrt(rows)), rows // _TRAINING_ROWS_PER_CELL))
        self._index: Any = faiss.index_factory(width, f"IVF{cells},PQ{width // 2}x4fs,RFlat", distance)
        self._cells = faiss.extract_index_ivf(self._index)
        self._cells.cp.niter = 8
        training = np.random.default_rng(0).permutation(rows)[: max(cells * _TRAINING_ROWS_PER_CELL, 4_096)]
        self._index.train(vectors[training])
        self._index.add(vectors)
        _, exact = faiss.knn(self._prepared(samples), vectors, self._count, distance)
        self.recall = self._tune(samples, exact, recall)
        """The share of the samples' exact neighbours that are found."""

    def search(self, queries: np.ndarray) -> np.ndarray:
        """Rows of the vectors nearest to each query, best first: int32 [queries, count], padded with -1."""
        return self._index.search(self._prepared(queries), self._count)[1].astype(np.int32)

    def _prepared(self, vectors: np.ndarray) -> np.ndarray:
        # A code covers two numbers, and a column of zeros changes no distance.
        vectors = np.pad(vectors.astype(np.float32, copy=False), ((0, 0), (0, vectors.shape[1] % 2)))
        if self._metric == "cosine":
            faiss.normalize_L2(vectors)
        return vectors

    def _tune(self, samples: np.ndarray, exact: np.ndarray, target: float) -> float:
        """Scan more cells or rescore more hits, whichever helps more, until the target is met or neither helps."""

        def reached(cells: int, rescored: int) -> float:
            self._cells.nprobe, self._index.k_factor = cells, rescored
            return recall_of(self.search(samples), exact)

        setting = (min(4, self._cells.nlist), 2)
        recall = reached(*setting)
        while recall < target:
            cells, rescored = setting
            steps = [(min(cells * 3 // 2, self._cells.nlist), rescored), (cells, rescored * 3 // 2)]
            better, step = max((reached(*step), step) for step in steps)
            if better <= recall:
                break
            recall, setting = better, step
        return reached(*setting)


def recall_of(found: np.ndarray, exact: np.ndarray) -> float:
    """The mean share of each row of `exact` that the same row of `found` has."""
    return float(np.mean([np.isin(wanted, got).mean() for got, wanted in zip(found, exact, strict=True)]))
