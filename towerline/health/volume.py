"""Events that went missing: from the past that the serving release saw, or from the newest part of the log."""

from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta

import numpy as np

from towerline.health.config import HealthConfig
from towerline.tables.summary import Summary

HOUR = timedelta(hours=1)
# Below this many events, nothing can be told from a count.
ENOUGH = 30
_DAY, _WEEK = 24, 168
_PAST = 8 * _WEEK
_LONGEST_SPELL = 4 * _WEEK
_LONGEST_HOLIDAY = 2 * _WEEK
# Over weeks, a sound log can fall this much further than it does in days.
_SEASON = 0.25
_PAUSES = 3


def hour(time: datetime) -> int:
    """The hour since 1970 that holds the instant just before a time."""
    return int((time.timestamp() - 1e-3) // 3600)


def total(series: Iterable[dict[int, int]], start: float, end: float) -> int:
    """The events of the hours from `start` up to, but without, `end`."""
    return sum(rows for counts in series for at, rows in counts.items() if start <= at < end)


def shared_hours(summary: Summary, previous: Summary) -> tuple[int, int]:
    """Whole days that both logs must hold, allowing for a look-back and for an export that rolls forward."""
    start = (previous.first_event or previous.as_of) + max(summary.as_of - previous.as_of, timedelta(0))
    start = max(start, summary.since or start)
    return (hour(start) // _DAY + 1) * _DAY, (hour(min(summary.as_of, previous.as_of)) + 1) // _DAY * _DAY


def lost_history(summary: Summary, previous: Summary, config: HealthConfig) -> Iterator[str]:
    """Compare the two logs over the same days, where a sound log never shrinks."""
    start, end = shared_hours(summary, previous)
    kinds = np.array([*previous.activity | summary.activity])
    before, now = (
        np.array([total([log.activity.get(k, {})], start, end) for k in kinds]) for log in (previous, summary)
    )
    gone = (before >= ENOUGH) & (now < config.min_volume * before)
    # The commonest kind can take most of the volume with it, so the others tell which of the two happened.
    others_hold = now[~gone].sum() >= max(config.min_history * before[~gone].sum(), 1)
    if before.sum() >= ENOUGH and now.sum() < config.min_history * before.sum() and not others_hold:
        yield f"Event volume collapsed: {now.sum():,} events on days when the serving release saw {before.sum():,}."
        return
    for kind, saw, left in zip(kinds[gone], before[gone], now[gone], strict=True):
        yield f"The event kind {kind} vanished: {left:,} are left of the {saw:,} that the serving release saw."


def recent_collapse(summary: Summary, config: HealthConfig) -> str | None:
    """Compare the newest spell of each length with the quietest earlier one, so that weekends set the bar."""
    if not summary.activity:
        return None
    everything = np.sum([_hourly(summary, kind) for kind in summary.activity], axis=0)
    shortest = max(int(config.patience / HOUR), 1)
    for length, past in _spells(everything, shortest):
        recovered = everything[-shortest:].mean() >= config.min_volume * past.mean()
        if recovered or (length < _LONGEST_HOLIDAY and _shuts_weekly(past)):
            continue
        now, quietest = int(everything[-length:].sum()), int(_sums(past, length).min())
        least = config.min_volume * (1 if length < _LONGEST_HOLIDAY else _SEASON)
        if quietest >= ENOUGH and now < least * quietest:
            return (
                f"Event volume collapsed: {now:,} events in {length} hours, with the newest at "
                f"{summary.last_event:%Y-%m-%d %H:%M} UTC, "
                f"where the quietest such spell in the weeks before had {quietest:,}."
            )
    return None


def vanished_kinds(summary: Summary, config: HealthConfig) -> dict[str, str]:
    """Kinds that stopped while the others went on, for far longer than they ever paused before."""
    series = {kind: _hourly(summary, kind) for kind in summary.activity}
    everything, found = np.sum(list(series.values()), axis=0), {}
    for kind, counts in series.items():
        active = np.flatnonzero(counts)
        if len(active) < 2 or len(counts) - active[-1] < config.patience / HOUR:
            continue
        # Pauses are measured in other events, not in hours, so a quiet weekend is no pause.
        others = np.cumsum(everything - counts)
        pause, longest = others[-1] - others[active[-1]], np.diff(others[active]).max()
        expected = pause * counts.sum() / max(others[active[-1]] - others[active[0]], 1)
        if min(pause, expected, counts.sum()) >= ENOUGH and pause > _PAUSES * longest:
            found[kind] = (
                f"The event kind {kind} vanished: none in the last {len(counts) - 1 - active[-1]} hours, "
                f"beside {pause:,} other events."
            )
    return found


def _hourly(summary: Summary, kind: str) -> np.ndarray:
    """Counts for each hour up to `as_of`, from the log's start or as far back as is compared."""
    # A silence is followed only so far, or it would become its own past.
    end = min(hour(summary.as_of), hour(summary.last_event or summary.as_of) + _LONGEST_SPELL // 4 * 3) + 1
    start = max(end - _PAST - _LONGEST_SPELL, hour(summary.first_event or summary.as_of))
    return np.array([summary.activity[kind].get(at, 0) for at in range(start, end)], dtype=np.int64)


def _spells(counts: np.ndarray, length: int) -> Iterator[tuple[int, np.ndarray]]:
    """Lengths of the newest spell, each with the hours before it. Those must hold a week, and so a weekend."""
    while length <= _LONGEST_SPELL and len(counts) - length >= max(_WEEK, length):
        yield length, counts[:-length][-_PAST:]
        length += max(1, length // 24)


def _shuts_weekly(counts: np.ndarray) -> bool:
    """Whether most weeks have a day without events. Such a business also shuts for holidays."""
    weeks = counts[len(counts) % _WEEK :].reshape(-1, _WEEK)
    return bool(np.mean([_sums(np.tile(week, 2), _DAY).min() == 0 for week in weeks]) > 0.5)


def _sums(counts: np.ndarray, length: int) -> np.ndarray:
    cumulative = np.concatenate([[0], np.cumsum(counts)])
    return cumulative[length:] - cumulative[:-length]
