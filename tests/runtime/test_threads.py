import itertools

import pytest

from towerline.runtime.threads import overlapped


def test_results_keep_their_order_and_an_endless_input_is_read_only_a_little_ahead():
    numbers = itertools.count()
    assert list(itertools.islice(overlapped(lambda n: 2 * n, numbers, threads=2), 5)) == [0, 2, 4, 6, 8]
    assert next(numbers) == 7


def test_a_failure_reaches_the_caller_after_the_results_before_it():
    results = overlapped(lambda n: 1 / n, [1, 0, 2])
    assert next(results) == 1
    with pytest.raises(ZeroDivisionError):
        next(results)
