"""Serving speed: every API call, endpoint and command, load on loopback, and TFRS's brute-force index beside them.

python benchmarks/serving.py ROOT [--approximate]

ROOT is a local root. Its serving release is copied, so the events that are posted here never reach it.
"""

import argparse
import asyncio
import contextlib
import itertools
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import aiohttp
import numpy as np
import uvloop

from towerline.releases.pointer import POINTER
from towerline.releases.registry import RELEASES, Registry
from towerline.runtime.tensorflow import tf
from towerline.serving.open import open_recommender
from towerline.serving.recommender import Recommender
from towerline.storage.open import open_store

TOWERLINE = str(Path(sys.executable).with_name("towerline"))
Body = Callable[[int], dict[str, Any] | None]


class Cases:
    """Request bodies by call number, over seeded samples of the release's users and items."""

    def __init__(self, recommender: Recommender, at: str) -> None:
        random = np.random.default_rng(0)
        self.users = random.choice(list(recommender.users()), 10_000).tolist()
        self.items = random.choice(list(recommender.release.rows), 10_000).tolist()
        self.at = at

    def user(self, n: int, **fields: Any) -> dict[str, Any]:
        return {"user_id": self.users[n % 10_000], "at": self.at, **fields}

    def some(self, n: int, count: int) -> list[str]:
        return self.items[n % 9_000 : n % 9_000 + count]

    def calls(self) -> dict[str, tuple[str, Body]]:
        """By label: the Python method, whose name is also the route's, and its fields."""
        user, some = self.user, self.some
        return {
            "feed": ("recommend", user),
            "feed, 50 events of history": ("recommend", lambda n: user(n, history=some(n, 50))),
            "feed, k = 100": ("recommend", lambda n: user(n, k=100)),
            "feed, re-ranked": ("recommend", lambda n: user(n, freshness=0.01, diversity=0.05, exploration=0.1)),
            "next": ("recommend", lambda n: user(n, surface="next")),
            "similar by content": ("similar", lambda n: {"item_id": some(n, 1)[0], "at": self.at}),
            "similar by tower": ("similar", lambda n: {"item_id": some(n, 1)[0], "at": self.at, "by": "tower"}),
            "similar users": ("similar_users", lambda n: {"user_id": user(n)["user_id"]}),
            "rank 100": ("rank", lambda n: user(n, items=some(n, 100))),
            "explain": ("explain", lambda n: user(n, item_id=some(n, 1)[0])),
            "user vector": ("user_vector", user),
            "item vector": ("item_vector", lambda n: {"item_id": some(n, 1)[0]}),
        }


def report(label: str, seconds: list[float], rate: float) -> None:
    p50, p99 = np.percentile(seconds, [50, 99]) * 1e3
    print(f"| {label} | {len(seconds)} | {p50:.2f} | {p99:.2f} | {rate:,.0f} |", flush=True)


def measure(label: str, call: Callable[[int], object], calls: int, limit: float, each: int = 1) -> None:
    for n in range(3 if each < 1_000 else 1):
        call(n)
    seconds: list[float] = []
    deadline = time.perf_counter() + limit
    while len(seconds) < calls and (start := time.perf_counter()) < deadline:
        call(len(seconds))
        seconds.append(time.perf_counter() - start)
    report(label, seconds, each * len(seconds) / sum(seconds))


def in_process(recommender: Recommender, folder: Path, cases: Cases, calls: int, limit: float) -> None:
    import tensorflow_recommenders as tfrs

    def users(n: int, count: int) -> list[str]:
        first = n * count % 2_000
        return cases.users[first : first + count]

    def tower(ids: list[str]) -> np.ndarray:
        return recommender.release.call("user_vector", {"user_id": np.array(ids, object)})["feed"]

    for label, (method, body) in cases.calls().items():
        measure(f"Python: {label}", lambda n, m=method, b=body: getattr(recommender, m)(**b(n)), calls, limit)
    each = recommender.recommend_each
    measure("Python: feeds in batch (users)", lambda n: list(each(users(n, 8_000), at=cases.at)), calls, limit, 8_000)
    measure("Graph: user tower alone", lambda n: tower(users(n, 1)), calls, limit)
    # TFRS is given ready user vectors, and neither filters nor ranks: this is the floor for exact retrieval.
    index = tf.function(
        tfrs.layers.factorized_top_k.BruteForce(k=10).index(tf.constant(np.load(folder / "vectors.npy")))
    )
    for size in (1, 64):
        queries = tf.constant(tower(users(0, size)))
        measure(
            f"TFRS BruteForce, batch of {size} (users)", lambda n, q=queries: index(q)[1].numpy(), calls, limit, size
        )


async def load(url: str, label: str, body: Body, calls: int, limit: float, clients: int = 1) -> None:
    """Each client sends its next request when its last is answered, until the count or the time is up."""
    seconds: list[float] = []
    statuses: Counter[int] = Counter()
    numbers = iter(range(calls))
    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=clients)) as session:

        async def client() -> None:
            for n in itertools.takewhile(lambda _: time.perf_counter() < began + limit, numbers):
                start, fields = time.perf_counter(), body(n)
                async with session.request("POST" if fields else "GET", url, json=fields) as response:
                    await response.read()
                seconds.append(time.perf_counter() - start)
                statuses[response.status] += 1

        began = time.perf_counter()
        await asyncio.gather(*(client() for _ in range(clients)))
        elapsed = time.perf_counter() - began
    failed = "" if set(statuses) == {200} else f" FAILED {dict(statuses)}"
    report(f"HTTP: {label}{failed}", seconds, statuses[200] / elapsed)


def over_http(url: str, cases: Cases, calls: int, limit: float) -> None:
    def event(n: int) -> dict[str, Any]:
        return {"user_id": cases.user(n)["user_id"], "item_id": cases.some(n, 1)[0], "event": "click"}

    routes = {label: (f"v1/{method.replace('_', '-')}", body) for label, (method, body) in cases.calls().items()}
    routes |= {
        "batch of 64 feeds": (
            "v1/recommend/batch",
            lambda n: {"requests": [cases.user(64 * n + i) for i in range(64)]},
        ),
        "titles of 10 items": ("v1/items", lambda n: {"items": cases.some(n, 10)}),
        **{f"GET /{path}": (path, lambda n: None) for path in ("v1/users", "healthz", "readyz", "metrics")},
    }
    for label, (path, body) in routes.items():
        uvloop.run(load(f"{url}/{path}", label, body, calls, limit))
    for clients in (8, 32, 64):
        uvloop.run(load(f"{url}/v1/recommend", f"feed, {clients} clients", cases.user, 10 * calls, limit, clients))
    for clients in (1, 64):
        uvloop.run(load(f"{url}/v1/events", f"event, {clients} at a time", event, calls, limit, clients))


@contextlib.contextmanager
def server(root: Path, *options: str) -> Iterator[str]:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    start = time.perf_counter()
    process = subprocess.Popen([TOWERLINE, "serve", "--root", str(root), "--port", str(port), *options])
    try:
        while True:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            if process.poll() is not None:
                sys.exit("The server did not start")
            time.sleep(0.1)
        report("Command: serve, until ready", [time.perf_counter() - start], 0)
        yield f"http://127.0.0.1:{port}"
    finally:
        process.terminate()
        process.wait()


def commands(root: Path, cases: Cases, users: int) -> None:
    distinct = list(dict.fromkeys(cases.users))[:users]
    (root / "users.csv").write_text("\n".join(["user_id", *distinct]))
    user, item = f"--user={cases.users[0]}", f"--item={cases.items[0]}"
    for label, count, words in (
        ("recommend, one user", 0, ["recommend", user]),
        (f"recommend, {len(distinct):,} users", len(distinct), ["recommend", f"--users-file={root / 'users.csv'}"]),
        ("similar", 0, ["similar", item]),
        ("explain", 0, ["explain", user, item]),
    ):
        start = time.perf_counter()
        subprocess.run([TOWERLINE, *words, f"--root={root}", f"--at={cases.at}"], check=True, stdout=subprocess.DEVNULL)
        seconds = time.perf_counter() - start
        report(f"Command: {label}", [seconds], count / seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("root", type=Path)
    parser.add_argument("--calls", type=int, default=1_000, help="at most this many a row; ten times that under load")
    parser.add_argument("--seconds", type=float, default=4, help="at most this long a row")
    parser.add_argument("--approximate", action="store_true", help="find candidates with FAISS")
    parser.add_argument("--only", choices=["python", "http", "commands"])
    options = parser.parse_args()
    metrics = ["dot", "cosine"] if options.approximate else []
    registry = Registry(open_store(options.root))
    manifest = registry.manifest(registry.require().version)
    with tempfile.TemporaryDirectory() as scratch:
        root, name = Path(scratch), f"{RELEASES}/{manifest.version}"
        shutil.copytree(options.root / name, root / name, ignore=shutil.ignore_patterns("inputs", "weights"))
        shutil.copy(options.root / POINTER, root / POINTER)
        recommender = open_recommender(root, approximate=metrics)
        cases = Cases(recommender, manifest.state.as_of.isoformat())
        release = recommender.release
        print(f"A {manifest.kind} release of {len(release.catalogue):,} items and {len(release.user_ids):,} users\n")
        print("| Call | Calls | p50 ms | p99 ms | A second |\n" + "|---" * 5 + "|")
        if options.only in (None, "python"):
            in_process(recommender, root / name, cases, options.calls, options.seconds)
        if options.only in (None, "commands"):
            commands(root, cases, 10 * options.calls)
        if options.only in (None, "http"):
            with server(root, *(f"--approximate={metric}" for metric in metrics)) as url:
                over_http(url, cases, options.calls, options.seconds)


if __name__ == "__main__":
    main()
