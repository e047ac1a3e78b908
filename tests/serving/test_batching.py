import asyncio
import threading

import pytest

from towerline.errors import NotFoundError
from towerline.serving.http.batcher import Batcher, UnavailableError


def test_work_that_arrives_during_a_call_shares_the_next_and_a_full_queue_refuses():
    calls, entered, release = [], threading.Event(), threading.Event()

    def double(numbers):
        calls.append(numbers)
        entered.set()
        release.wait()
        return [2 * number for number in numbers]

    async def scenario():
        batcher = Batcher(double, largest=2, max_waiting=3)
        tasks = [asyncio.create_task(batcher.submit([0]))]
        await asyncio.to_thread(entered.wait)
        tasks += [asyncio.create_task(batcher.submit([number])) for number in (1, 2, 3, 4)]
        try:
            with pytest.raises(UnavailableError):
                await tasks.pop()
        finally:
            release.set()
        return await asyncio.gather(*tasks)

    assert asyncio.run(scenario()) == [[0], [2], [4], [6]]
    assert calls == [[0], [1, 2], [3]]


def test_a_refusal_or_a_crash_reaches_only_its_own_callers():
    def look_up(names):
        if "crash" in names:
            raise RuntimeError
        return [NotFoundError(name) if name == "missing" else name for name in names]

    async def scenario():
        batcher = Batcher(look_up, largest=2, max_waiting=9)
        asked = (batcher.submit([name]) for name in ("missing", "a", "crash", "crash", "b"))
        return await asyncio.gather(*asked, return_exceptions=True)

    assert [type(result) for result in asyncio.run(scenario())] == [
        NotFoundError,
        list,
        RuntimeError,
        RuntimeError,
        list,
    ]
