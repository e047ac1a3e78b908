import numpy as np
import pytest
from scipy.spatial.distance import cdist

from towerline.serving.neighbours import Neighbours, recall_of


@pytest.mark.parametrize("metric", ["cosine", "dot", "euclidean"])
def test_unseen_queries_find_their_exact_neighbours(metric):
    random = np.random.default_rng(0)
    # Lengths vary, so that the three metrics disagree. The width is odd.
    points = (random.normal(size=(3_100, 15)) * random.uniform(0.3, 2, (3_100, 1))).astype(np.float32)
    vectors, samples, queries = np.split(points, [3_000, 3_050])
    distances = -queries @ vectors.T if metric == "dot" else cdist(queries, vectors, metric)
    given = points.copy()

    found = Neighbours(vectors, metric, samples, count=50).search(queries)

    assert recall_of(found, np.argsort(distances)[:, :50]) >= 0.95
    assert np.array_equal(points, given)
