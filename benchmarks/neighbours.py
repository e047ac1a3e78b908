"""Recall and speed of approximate neighbours against exact search, on a release's vectors or on simulated ones.

python benchmarks/neighbours.py                       # a million simulated vectors, in clusters
python benchmarks/neighbours.py --clusters 0          # no structure at all: the hardest case
python benchmarks/neighbours.py --vectors RELEASE/vectors.npy
"""

import argparse
import time
from collections.abc import Callable
from pathlib import Path
from typing import get_args

import faiss
import numpy as np

from towerline.runtime.tensorflow import tf
from towerline.serving.neighbours import Neighbours, recall_of
from towerline.serving.release import CANDIDATES
from towerline.serving.requests import Metric

QUERIES = 128
Search = Callable[[np.ndarray], np.ndarray]


def simulated(rows: int, width: int, clusters: int) -> np.ndarray:
    """Gaussian clusters that are as wide as their centres are spread, with lengths that vary."""
    random = np.random.default_rng(0)
    vectors = random.standard_normal((rows, width), np.float32)
    if clusters:
        vectors += random.standard_normal((clusters, width), np.float32)[random.integers(clusters, size=rows)]
    return vectors * random.lognormal(0, 0.1, (rows, 1)).astype(np.float32)


def timed(search: Search, queries: np.ndarray, batch: int) -> tuple[np.ndarray, float]:
    """What was found, and milliseconds a query."""
    search(queries[:batch])
    start = time.perf_counter()
    found = [search(queries[first : first + batch]) for first in range(0, len(queries), batch)]
    return np.vstack(found), 1e3 * (time.perf_counter() - start) / len(queries)


def exact_searches(vectors: np.ndarray, metric: Metric, count: int) -> list[Search]:
    """FAISS's flat index and TensorFlow's product with top-k. Which is quicker depends on the batch."""
    if metric == "cosine":
        vectors = vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-9)
    flat = (faiss.IndexFlatL2 if metric == "euclidean" else faiss.IndexFlatIP)(vectors.shape[1])
    flat.add(vectors)
    table, half_squares = tf.constant(vectors), tf.constant((vectors**2).sum(axis=1) / 2)

    def product(queries: np.ndarray) -> np.ndarray:
        scores = tf.matmul(queries, table, transpose_b=True)
        return tf.math.top_k(scores - half_squares if metric == "euclidean" else scores, count).indices.numpy()

    return [lambda queries: flat.search(queries, count)[1], product]


def compare(points: np.ndarray, metric: Metric, count: int) -> None:
    # The index is tuned on one set of queries and judged on another, and holds neither.
    samples, queries, vectors = np.split(points, [64, 64 + QUERIES])
    start = time.perf_counter()
    index = Neighbours(vectors, metric, samples, count=count)
    built = time.perf_counter() - start
    searches = exact_searches(vectors, metric, count)
    for batch in (1, 64):
        truth, slow = min((timed(search, queries, batch) for search in searches), key=lambda result: result[1])
        found, quick = timed(index.search, queries, batch)
        print(
            f"| {metric} | {batch} | {recall_of(found, truth):.3f} | {recall_of(found, truth[:, :10]):.3f} "
            f"| {slow:.2f} | {quick:.2f} | {slow / quick:.1f} | {built:.1f} |"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--vectors", type=Path, help="a .npy file, in place of simulated vectors")
    parser.add_argument("--items", type=int, default=1_000_000)
    parser.add_argument("--width", type=int, default=64)
    parser.add_argument("--clusters", type=int, default=1_000)
    parser.add_argument("--count", type=int, default=CANDIDATES, help="neighbours a query")
    options = parser.parse_args()
    if options.vectors:
        points = np.random.default_rng(0).permutation(np.load(options.vectors))
    else:
        points = simulated(options.items + 64 + QUERIES, options.width, options.clusters)
    print(
        f"{len(points) - 64 - QUERIES:,} vectors of {points.shape[1]}; exact is the quicker of FAISS and TensorFlow\n"
    )
    print(f"| Metric | Batch | Recall of top {options.count} | of top 10 | Exact ms | Index ms | Speed-up | Build s |")
    print("|---" * 8 + "|")
    for metric in get_args(Metric):
        compare(points, metric, options.count)


if __name__ == "__main__":
    main()
