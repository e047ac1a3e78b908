"""Keeps a server's root up to date in the background."""

import contextlib
import gc
import logging
import threading
from collections.abc import Callable, Iterator

from towerline.errors import TowerlineError
from towerline.serving.http.metrics import Metrics
from towerline.serving.root import Root

_log = logging.getLogger(__name__)


@contextlib.contextmanager
def following(root: Root, metrics: Metrics, seconds: float) -> Iterator[None]:
    """Load the serving release if there is one, then poll. A slow load never holds up feedback or a block."""

    def follow() -> None:
        if root.follow():
            # A full collection walks TensorFlow's objects for a tenth of a second. Do it now, to free the last
            # release, and keep what is left out of later ones.
            gc.unfreeze()
            gc.collect()
            gc.freeze()

    polls = [_Poll("follow", follow, metrics), _Poll("sync", root.sync, metrics)]
    polls[0].once()
    stop = threading.Event()
    threads = [threading.Thread(target=poll.until, args=(stop, seconds), daemon=True) for poll in polls]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        stop.set()
        for thread in threads:
            thread.join()


class _Poll:
    """An action whose failures are counted and logged, and never stop the server."""

    def __init__(self, name: str, action: Callable[[], None], metrics: Metrics) -> None:
        self._name = name
        self._action = action
        self._failures = metrics.failures.labels(name)
        self._last_problem = ""

    def until(self, stop: threading.Event, seconds: float) -> None:
        while not stop.wait(seconds):
            self.once()

    def once(self) -> None:
        try:
            self._action()
            self._last_problem = ""
        except Exception as error:
            self._failures.inc()
            if str(error) != self._last_problem:
                expected = isinstance(error, TowerlineError)
                _log.warning("Cannot %s the root, and will try again: %s", self._name, error, exc_info=not expected)
            self._last_problem = str(error)
