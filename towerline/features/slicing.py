"""Choosing the horizon and the slices from the log itself."""

from datetime import timedelta

import numpy as np

from towerline.arrays import keys
from towerline.features.slices import Slices
from towerline.state.log import Log, Observations, moment
from towerline.times import DAY

_HORIZONS = (DAY, 2 * DAY, 7 * DAY, 14 * DAY, 30 * DAY)
_USERS_A_HORIZON = 50
# A slice reaches back until it holds this many lists (one user in one horizon), or this share of the log.
_GATE_LISTS, _GATE_SHARE = 400, 0.1
_RANKER_LISTS, _RANKER_SHARE = 2_500, 0.15
_LEAST = {"positive observations": 200, "users with one": 20, "items with one": 10}
_LEAST_LISTS = 5


def cut(log: Log, horizon: timedelta | None, repeats: bool) -> Slices:
    """Slices that leave most of the log to the towers, and enough to the ranker and the gate."""
    rows = log.seen[log.seen.wanted(repeats) & (log.seen.user > 0)]
    length = horizon.total_seconds() if horizon else _horizon(rows)
    gate_start = _reach_back(rows, log.as_of, length, _GATE_LISTS, _GATE_SHARE)
    towers_until = _reach_back(rows, gate_start, length, _RANKER_LISTS, _RANKER_SHARE)
    return Slices(
        as_of=moment(log.as_of),
        horizon=timedelta(seconds=length),
        repeats=repeats,
        towers_until=moment(towers_until),
        gate_start=moment(gate_start),
        too_thin=_too_thin(rows, [-np.inf, towers_until, gate_start, log.as_of]),
    )


def _horizon(rows: Observations) -> float:
    """A day, or longer where the recent half of the log has few users a day."""
    recent = rows[len(rows) // 2 :]
    span = np.ptp(recent.time) if len(recent) else 0
    for length in _HORIZONS:
        if span < 8 * length or len(_lists(recent, recent.time[-1], length)) * length / span >= _USERS_A_HORIZON:
            return length
    return _HORIZONS[-1]


def _lists(rows: Observations, end: float, length: float) -> np.ndarray:
    """For each user in each horizon, how many horizons before `end` that one starts; nearest first."""
    back = np.ceil((end - rows.time) / length).astype(np.int64)
    users = rows.user.max(initial=0) + 1
    return keys.distinct(back * users + rows.user) // users


def _reach_back(rows: Observations, end: float, length: float, lists: int, share: float) -> float:
    past = rows.before(end)
    if not len(past):
        return end
    earliest = past.time[max(0, len(past) - 1 - int(share * len(rows)))]
    back = _lists(past.between(earliest, end), end, length)
    start = end - back[min(lists, len(back)) - 1] * length
    # Whole horizons keep windows at the time of day at which releases go out, unless one holds too much of the log.
    too_much = len(past.between(start, end)) > 1.5 * share * len(rows)
    return float(earliest if too_much else start)


def _too_thin(rows: Observations, bounds: list[float]) -> str | None:
    found = (len(rows), len(np.unique(rows.user)), len(np.unique(rows.item)))
    for (what, least), count in zip(_LEAST.items(), found, strict=True):
        if count < least:
            return f"too little data to personalize: {what}: {count}, of at least {least}"
    for name, start, end in zip(("towers", "ranker", "gate"), bounds, bounds[1:], strict=False):
        if (users := len(np.unique(rows.between(start, end).user))) < _LEAST_LISTS:
            return (
                f"too little data to personalize: the log's times leave {users} users "
                f"to the slice for the {name}, of at least {_LEAST_LISTS}"
            )
    return None
