"""Work that lets go of the interpreter, beside the Python that feeds it."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")


def overlapped(work: Callable[[T], R], inputs: Iterable[T], threads: int = 1) -> Iterator[R]:
    """`map`, with the work on other threads. Unlike an executor's own, it reads only one input ahead of them."""
    with ThreadPoolExecutor(threads) as pool:
        running: deque[Future[R]] = deque()
        for each in inputs:
            running.append(pool.submit(work, each))
            if len(running) > threads:
                yield running.popleft().result()
        yield from (each.result() for each in running)
