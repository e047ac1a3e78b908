"""Who is judged, when, and on which items."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from towerline.arrays import keys
from towerline.features.slices import Slices
from towerline.gate.config import GateConfig
from towerline.state.log import Log


@dataclass(frozen=True)
class Window:
    """One horizon of the gate's slice, with a row for each judged user, in random order."""

    start: float
    end: float
    users: np.ndarray
    events: np.ndarray
    """How many events each user had at the start."""
    wanted: sparse.csr_array
    excluded: sparse.csr_array
    """What each user may not be shown, having seen it."""
    history: np.ndarray
    target: np.ndarray
    """What each user went on to after `history`, their first items of the window."""


def choose(log: Log, slices: Slices, config: GateConfig, random: np.random.Generator) -> list[Window]:
    """The busiest horizons from `gate_start` to `as_of`, in order, sharing a sample of at most `max_users` rows."""
    bounds = _busiest(log, slices, config.max_windows)
    relevant = [log.relevant(start, end, slices.repeats) for start, end in bounds]
    share = min(1, config.max_users / max(sum(len(users) for users, _ in relevant), 1))
    windows = []
    for (start, end), (users, wanted) in zip(bounds, relevant, strict=True):
        rows = random.permutation(len(users))[: int(share * len(users))]
        if not len(rows):
            continue
        users, wanted = users[rows], wanted[rows]
        events = log.by_user.counts(start)[users]
        excluded = sparse.csr_array(wanted.shape) if slices.repeats else _seen(log, users, events, start)
        _, history, target = log.next_cases(start, end, slices.repeats)
        windows.append(Window(start, end, users, events, wanted, excluded, history[rows], target[rows]))
    return windows


def _busiest(log: Log, slices: Slices, count: int) -> list[tuple[float, float]]:
    first, last, horizon = slices.gate_start.timestamp(), slices.as_of.timestamp(), slices.horizon.total_seconds()
    rows = log.seen.between(first, last)
    rows = rows[rows.positive & (rows.user > 0)]
    visited = keys.distinct((rows.time - first) // horizon * len(log.user_ids) + rows.user) // len(log.user_ids)
    steps, users = np.unique(visited, return_counts=True)
    starts = first + horizon * np.sort(steps[np.argsort(users, kind="stable")[-count:]])
    return [(start, min(start + horizon, last)) for start in starts.tolist()]


def _seen(log: Log, users: np.ndarray, events: np.ndarray, time: float) -> sparse.csr_array:
    items = log.seen.item[log.by_user.rows(users, time)]
    owners = np.repeat(np.arange(len(users)), events)
    return sparse.csr_array((np.ones(len(items)), (owners, items)), shape=(len(users), len(log.item_ids)))
