"""What the server tells Prometheus."""

import math
import time
from collections.abc import Callable
from datetime import datetime

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from towerline.releases.manifest import Manifest
from towerline.serving.root import Root

_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5)


class Metrics:
    """One server's metrics. A gauge is NaN until there is something to measure."""

    def __init__(self, root: Root) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.requests = Counter("towerline_requests", "Responses.", ["route", "status"], registry=registry)
        self.seconds = Histogram(
            "towerline_request_seconds", "Time to respond.", ["route"], buckets=_SECONDS, registry=registry
        )
        self.batch = Histogram(
            "towerline_batch_size", "Requests answered together.", buckets=(1, 2, 4, 8, 16, 32, 64), registry=registry
        )
        self.events = Counter("towerline_events", "Events stored.", registry=registry)
        self.failures = Counter(
            "towerline_poll_failures",
            "Failures to load a release (follow) or read feedback and lists (sync).",
            ["task"],
            registry=registry,
        )

        def gauge(name: str, meaning: str, value: Callable[[Manifest], float]) -> None:
            Gauge(f"towerline_{name}", meaning, registry=registry).set_function(
                lambda: value(root.manifest) if root.manifest else math.nan
            )

        def newest_event(manifest: Manifest) -> float:
            posted = live.newest if (live := root.recommender.live) else None
            return _age(max(filter(None, (manifest.state.newest_event, posted)), default=None))

        gauge("release_version", "The release that answers.", lambda manifest: manifest.version)
        gauge("weights_age_seconds", "Since the last time that the weights learned from.", _weights_age)
        gauge("state_age_seconds", "Since the state's as_of.", lambda manifest: _age(manifest.state.as_of))
        gauge("newest_event_age_seconds", "Since the newest event, in the release or posted.", newest_event)
        gauge("sync_age_seconds", "Since feedback and lists were last read.", lambda _: time.time() - root.synced_at)
        gauge(
            "live_users",
            "Users with posted events that the release does not hold.",
            lambda _: live.users if (live := root.recommender.live) else 0,
        )


class Measured:
    """Counts and times every response. Unknown paths share one label, so callers cannot add series."""

    def __init__(self, app: ASGIApp, metrics: Metrics, routes: frozenset[str]) -> None:
        self._app = app
        self._metrics = metrics
        self._routes = routes

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        start, status = time.perf_counter(), 500
        route = scope["path"] if scope["path"] in self._routes else "other"

        async def noting_status(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            await self._app(scope, receive, noting_status)
        finally:
            self._metrics.requests.labels(route, status).inc()
            self._metrics.seconds.labels(route).observe(time.perf_counter() - start)


def _weights_age(manifest: Manifest) -> float:
    return _age(manifest.weights.trained_through)


def _age(then: datetime | None) -> float:
    return time.time() - then.timestamp() if then else math.nan
