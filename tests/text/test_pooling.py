import numpy as np
import pytest

from towerline.text import pooling


def test_shared_tokens_are_split_between_their_chunks():
    assert pooling.weights(np.array([0, 0]), np.array([0, 80]), np.array([100, 150])).tolist() == [90, 60]


@pytest.mark.parametrize("seed", range(5))
def test_weights_equal_a_count_token_by_token(seed):
    random = np.random.default_rng(seed)
    owners, starts = random.integers(4, size=30), random.integers(50, size=30)
    ends = starts + random.integers(1, 20, size=30)
    cover = np.zeros((4, 70))
    chunks = list(zip(owners, starts, ends, strict=True))
    for owner, start, end in chunks:
        cover[owner, start:end] += 1
    expected = [(1 / cover[owner, start:end]).sum() for owner, start, end in chunks]
    np.testing.assert_allclose(pooling.weights(owners, starts, ends), expected)


def test_spans_cover_the_text_and_each_adds_tokens():
    for tokens in range(60):
        spans = pooling.spans(tokens, size=14, overlap=4)
        assert {token for start, end in spans for token in range(start, end)} == set(range(tokens))
        assert all(end - start <= 14 for start, end in spans)
        assert len({end for _, end in spans}) == len(spans)
