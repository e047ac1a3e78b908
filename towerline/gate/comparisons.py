"""The paired comparisons and the other figures that the rules read."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy import sparse

from towerline.gate import metrics, taste
from towerline.gate.bootstrap import Bootstrap
from towerline.gate.evaluation import Comparison
from towerline.gate.evidence import DEPTH, NEXT, Round, having
from towerline.gate.scoreboard import only

MIN_COMPARABLE_USERS = 5


def paired(rounds: Sequence[Round], trained: np.ndarray, k: int, bootstrap: Bootstrap) -> dict[str, Comparison]:
    """Every comparison whose scorers were both asked, in the rounds where they were."""
    everything = np.ones_like(trained)
    # Towers see no counters, so where items have no content they cannot tell new ones apart. Against random they
    # answer only for the items that they trained on, and on whole lists, which hold more evidence than the top.
    plans = {
        "trending": ("feed", "trending", everything, k),
        "content": ("feed", "content", everything, k),
        "champion": ("feed", "champion", everything, k),
        "champion_next": ("next", "champion_next", everything, k),
        "towers": ("retrieval", "random", trained, DEPTH),
        "next": ("next", "next_random", trained, DEPTH),
        "content_random": ("content", "random", everything, k),
    }
    return {
        name: bootstrap.compare(*_joined(shared, lambda played, plan=plan: _ndcgs(played, *plan)))
        for name, plan in plans.items()
        if (shared := having(rounds, *plan[:2]))
    }


def swapped(rounds: Sequence[Round], bootstrap: Bootstrap) -> tuple[dict[str, Comparison], float | None]:
    """Own against other users' lists for the personal scorers, and the variety of the feeds."""
    compared, variety = {}, None
    for scorer in ("feed", "retrieval", "covisited"):
        users, own, others, differs = _joined(rounds, lambda played, scorer=scorer: _swap(played, scorer))
        compared[f"own_{scorer}"] = bootstrap.compare(users, own, others)
        if scorer == "feed" and np.isfinite(differs).sum() >= MIN_COMPARABLE_USERS:
            variety = float(np.nanmean(differs))
    return compared, variety


def broken_lists(rounds: Sequence[Round], scorer: str) -> float:
    """The share of lists that repeat an item, or are empty for a user whom trending can serve."""
    lists, trending = _joined(rounds, lambda played: (played.lists[scorer], played.lists["trending"]))
    ordered = np.sort(lists, axis=1)
    repeated = ((ordered[:, 1:] == ordered[:, :-1]) & (ordered[:, 1:] > 0)).any(axis=1)
    return float((repeated | (trending.any(axis=1) & ~lists.any(axis=1))).mean())


def _joined(rounds: Sequence[Round], columns: Callable[..., tuple[np.ndarray, ...]]) -> list[np.ndarray]:
    return [np.concatenate(parts) for parts in zip(*map(columns, rounds), strict=True)]


def _ndcgs(played: Round, ours: str, theirs: str, items: np.ndarray, k: int) -> tuple[np.ndarray, ...]:
    """The users who wanted any of `items`, and both scorers' NDCG on those items."""
    window, wanted = played.window, played.window.wanted
    if ours in NEXT:
        rows = np.arange(len(window.users))
        wanted = sparse.csr_array((np.ones(len(rows)), (rows, window.target)), shape=wanted.shape)
    wanted = only(wanted, items)
    counts = np.diff(wanted.indptr)
    hits = [metrics.contains(wanted, played.lists[scorer])[counts > 0] for scorer in (ours, theirs)]
    return window.users[counts > 0], *(metrics.ndcg(found, counts[counts > 0], k) for found in hits)


def _swap(played: Round, scorer: str) -> tuple[np.ndarray, ...]:
    # Users without history are left out: they rightly share one list.
    window = played.window
    rows = np.flatnonzero(window.events > 0)
    result = taste.swap(played.lists[scorer][rows], window.wanted[rows], window.excluded[rows])
    return window.users[rows], result.own, result.others, result.differs
