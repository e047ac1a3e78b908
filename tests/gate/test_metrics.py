import numpy as np
import pytest
from scipy import sparse, stats
from scipy.spatial.distance import pdist
from sklearn import metrics as reference

from towerline.gate import metrics
from towerline.gate.bootstrap import Bootstrap

USERS, ITEMS = 40, 60


@pytest.fixture(params=range(3))
def case(request):
    """Dense truth and scores without the padding item, and the gate's form of the same."""
    random = np.random.default_rng(request.param)
    truth = random.random((USERS, ITEMS)) < random.uniform(0, 0.3, (USERS, 1))
    truth[np.arange(USERS), random.integers(ITEMS, size=USERS)] = True
    scores = random.random((USERS, ITEMS)) + 0.2 * truth
    lists = np.argsort(-scores, axis=1) + 1
    hits = metrics.contains(sparse.csr_array(np.pad(truth, ((0, 0), (1, 0)))), lists)
    return truth, scores, lists, hits


@pytest.mark.parametrize("k", [1, 10, 100])
def test_ndcg_and_recall_agree_with_scikit_learn(case, k):
    truth, scores, _, hits = case
    shown = stats.rankdata(-scores, axis=1) <= k
    assert metrics.ndcg(hits, truth.sum(1), k).mean() == pytest.approx(reference.ndcg_score(truth, scores, k=k))
    expected = reference.recall_score(truth, shown, average="samples")
    assert metrics.recall(hits, truth.sum(1), k).mean() == pytest.approx(expected)


def test_reciprocal_rank_and_hit_rate_agree_with_scikit_learn(case):
    truth, scores, _, hits = case
    first = np.where(truth, scores, -1).argmax(axis=1)
    # With one relevant item, ranking average precision is its reciprocal rank.
    expected = reference.label_ranking_average_precision_score(np.eye(ITEMS)[first], scores)
    assert metrics.reciprocal_rank(hits, ITEMS).mean() == pytest.approx(expected)
    expected = reference.top_k_accuracy_score(first, scores, k=3, labels=range(ITEMS))
    assert metrics.hit_rate(hits, 3).mean() == pytest.approx(expected)


def test_auc_agrees_with_scikit_learn_with_ties_and_padding(case):
    truth, scores, _, _ = case
    scores, used = scores.round(1), np.arange(ITEMS) % 7 > 0
    rows = truth[:, used].any(axis=1)
    expected = [reference.roc_auc_score(t[used], s[used]) for t, s in zip(truth[rows], scores[rows], strict=True)]
    found = metrics.auc(scores, truth & used, ~truth & used)
    np.testing.assert_allclose(found[rows], expected)
    assert np.isnan(found[~rows]).all()


def test_diversity_agrees_with_scipy(case):
    lists = case[2][:, :10]
    vectors = np.random.default_rng(0).normal(size=(ITEMS + 1, 8))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    np.testing.assert_allclose(
        metrics.diversity(lists, vectors), [pdist(vectors[row], "cosine").mean() for row in lists]
    )


def test_padding_counts_for_nothing():
    lists = np.array([[1, 2, 0], [2, 0, 0], [0, 0, 0]])
    assert metrics.coverage(lists, catalogue=4) == 0.5
    np.testing.assert_allclose(metrics.novelty(lists, np.array([0, 3, 1, 0, 0])), [1.5, 2, np.nan])
    np.testing.assert_allclose(metrics.diversity(lists, np.eye(5)), [1, np.nan, np.nan])
    assert not metrics.contains(sparse.csr_array(np.ones((3, 5))), lists)[lists == 0].any()


def test_the_paired_interval_agrees_with_scipy():
    random = np.random.default_rng(0)
    theirs = random.random(300)
    ours = theirs + random.normal(0.02, 0.1, 300)
    found = Bootstrap(0.95, seed=0).compare(np.arange(300), ours, theirs).difference
    expected = stats.bootstrap((ours - theirs,), np.mean, method="percentile", rng=1).confidence_interval
    np.testing.assert_allclose([found.low, found.high], expected, atol=0.0015)


def test_a_user_judged_in_many_windows_is_one_draw():
    values, bootstrap = np.random.default_rng(0).random(50), Bootstrap(0.95, seed=0)
    once, often = (bootstrap.estimate(np.tile(np.arange(50), times), np.tile(values, times)) for times in (1, 9))
    assert (often.low, often.high) == pytest.approx((once.low, once.high))
