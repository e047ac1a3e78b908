import numpy as np
import pytest

from towerline.graph.tensors import LOWEST, best, best_of_many
from towerline.runtime.tensorflow import tf


@pytest.mark.parametrize(("width", "k"), [(5, 10), (64, 64), (1_000, 7), (5_001, 100)])
def test_searching_by_runs_finds_the_same_items_in_the_same_order_among_ties(width, k):
    random = np.random.default_rng(width)
    scores = np.where(random.random((6, width)) < 0.3, LOWEST, random.integers(50, size=(6, width))).astype("f4")
    plain, quick = (search(tf.constant(scores), tf.constant(k))[0].numpy() for search in (best, best_of_many))
    np.testing.assert_array_equal(quick[:, :width], plain)
    assert not quick[:, width:].any()
