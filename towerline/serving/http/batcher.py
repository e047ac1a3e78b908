"""Gathers work from concurrent requests into one call: of the graph, or of a write to the store."""

import asyncio
import math
import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Generic, TypeVar

from towerline.errors import TowerlineError

T = TypeVar("T")
R = TypeVar("R")
_BURST = 500  # Calls.


class UnavailableError(TowerlineError):
    """The server cannot answer now, and may soon."""


class Batcher(Generic[T, R]):
    """Runs one call at a time, off the event loop, on whatever arrived during the last one.

    No timer holds work back, so a lone request is as quick as can be, and batches grow with the load. With
    `spacing`, calls come that many seconds apart on average, after a burst.
    """

    def __init__(
        self, call: Callable[[list[T]], Sequence[R | Exception]], *, largest: int, max_waiting: int, spacing: float = 0
    ) -> None:
        self._call = call
        self._largest = largest
        self._max_waiting = max_waiting
        self._spacing = spacing
        self._due = -math.inf
        self._waiting: deque[tuple[T, asyncio.Future[R | Exception]]] = deque()
        self._thread = ThreadPoolExecutor(1)
        self._worker: asyncio.Task[None] | None = None

    async def submit(self, work: Sequence[T]) -> list[R]:
        """The results in order. The first failure among them is raised."""
        if len(self._waiting) >= self._max_waiting:
            raise UnavailableError("The server is overloaded; try again shortly")
        futures = [asyncio.get_running_loop().create_future() for _ in work]
        self._waiting.extend(zip(work, futures, strict=True))
        if self._worker is None or self._worker.done():
            self._worker = asyncio.create_task(self._drain())
        results = [await future for future in futures]
        for result in results:
            if isinstance(result, Exception):
                raise result
        return results

    async def _drain(self) -> None:
        while self._waiting:
            taken = [self._waiting.popleft() for _ in range(min(len(self._waiting), self._largest))]
            try:
                results = await asyncio.wrap_future(self._thread.submit(self._call, [work for work, _ in taken]))
            except Exception as error:
                results = [error] * len(taken)
            for (_, future), result in zip(taken, results, strict=True):
                if not future.cancelled():
                    future.set_result(result)
            now = time.monotonic()
            self._due = max(self._due, now - _BURST * self._spacing) + self._spacing
            await asyncio.sleep(max(self._due - now, 0))
