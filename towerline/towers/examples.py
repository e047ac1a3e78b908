"""Every user's history as one flat run of steps, each with what the towers should predict after it."""

from dataclasses import dataclass

import numpy as np

from towerline.arrays import ragged
from towerline.state.log import Log
from towerline.tables.events import RATING
from towerline.towers.encoders import START

_LONGEST = 4_096  # Of one user's events, so that a bot cannot take over the fit.
_RECENCY_FLOOR = 0.2
_HALF_LIFE = 0.25  # As a share of the log's events.


@dataclass(frozen=True)
class Examples:
    """Arrays by step. Each history opens with a blank step, and step 0 pads."""

    offsets: np.ndarray  # By user.
    user: np.ndarray
    item: np.ndarray
    kind: np.ndarray
    label: np.ndarray
    positive: np.ndarray
    count: np.ndarray
    time: np.ndarray
    gap: np.ndarray
    visit: np.ndarray
    confidence: np.ndarray  # Of this step as a target; 0 if it is none.
    recency: np.ndarray
    targets: np.ndarray  # The steps that are targets.
    this_visit: np.ndarray  # [steps, 2]: the range of `targets` in the rest of the step's visit.
    later_visits: np.ndarray  # The same, for one horizon from the user's next visit on.


def examples(log: Log, until: float, horizon: float, repeats: bool, *, labelled: bool) -> Examples:
    """From the log before `until`. Targets are the positives or, if `labelled`, the ratings."""
    totals = log.by_user.counts(until)
    users = np.flatnonzero(totals)
    rows = log.seen[log.by_user.rows(users, until, _LONGEST)]
    opens = np.flatnonzero(np.diff(rows.user, prepend=-1))

    def stepped(values: np.ndarray, blank: np.ndarray | float = 0) -> np.ndarray:
        return np.insert(np.insert(values, opens, blank), 0, 0)

    user, time = stepped(rows.user, users), stepped(rows.time, rows.time[opens])
    offsets = ragged.offsets_of(user, len(totals))
    kind = stepped(rows.kind, START)
    gap = np.where(kind == START, 0, np.diff(time, prepend=0))
    rated = rows.kind == RATING
    wanted = (rated | ~rated.any()) if labelled else rows.wanted(repeats)
    age = 1 - np.searchsorted(log.seen.time, time) / len(log.seen.before(until))
    targets = np.flatnonzero(stepped(wanted))

    step, end = np.arange(len(user)), offsets[user + 1]
    visit_starts = np.append(np.flatnonzero((gap > log.labels.visit_gap.total_seconds()) | (kind == START)), len(user))
    next_visit = visit_starts[np.searchsorted(visit_starts, step, "right")]
    # One rising clock over all users, on which a horizon can be looked up.
    clock = np.cumsum(np.where(kind == START, 2 * horizon, np.minimum(gap, 2 * horizon)))
    opening = np.where(kind == START, step, next_visit)
    reach = np.minimum(np.searchsorted(clock, clock[np.minimum(opening, len(user) - 1)] + horizon), end)
    return Examples(
        offsets=offsets,
        user=user,
        item=stepped(rows.item),
        kind=kind,
        label=stepped(rows.label),
        positive=stepped(rows.positive),
        count=(totals[user] - (end - 1 - step)).astype(np.float32),
        time=time,
        gap=gap.astype(np.float32),
        visit=stepped(rows.visit),
        confidence=stepped(rows.confidence * wanted / rows.confidence[wanted].mean()),
        recency=np.maximum(0.5 ** (age / _HALF_LIFE), _RECENCY_FLOOR).astype(np.float32),
        targets=targets,
        this_visit=np.searchsorted(targets, np.stack([step + 1, next_visit], 1)).astype(np.int32),
        later_visits=np.searchsorted(targets, np.stack([opening, np.maximum(reach, opening)], 1)).astype(np.int32),
    )
