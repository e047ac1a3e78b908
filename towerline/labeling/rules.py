"""The labeling rules, over all the events of some users at once.

Every rule looks only at what was known by its own time. That makes one table of observations valid for every
cut of the log: the rows known before a time, and not yet overruled then, are what labeling would have given then.
"""

from dataclasses import dataclass
from datetime import timedelta
from enum import IntEnum

import numpy as np
import pyarrow as pa

from towerline.labeling import runs
from towerline.labeling.config import LabelsConfig
from towerline.labeling.runs import NEVER
from towerline.tables.events import DISMISS, EVENTS, IMPRESSION, RATING, VIEW


class Outcome(IntEnum):
    """What became of an event: an observation, or the reason why not."""

    OBSERVED = 0
    IMPRESSION_ANSWERED = 1
    IMPRESSION_OPEN = 2
    IMPRESSION_NOT_VISIBLE = 3
    IMPRESSION_WITHOUT_USER = 4
    NO_STRONGER_IN_VISIT = 5
    AFTER_RATING = 6
    AFTER_DISMISSAL = 7


@dataclass(frozen=True)
class Events:
    """A shard in the log's order. Ids are integer codes, times are microseconds, and missing numbers are NaN."""

    row: np.ndarray
    actor: np.ndarray
    """The user; for an anonymous event its session, or failing that the event alone."""
    untraceable: np.ndarray
    """Neither user nor session is known."""
    session: np.ndarray
    """-1 for none."""
    item: np.ndarray
    kind: np.ndarray
    time: np.ndarray
    value: np.ndarray
    visible: np.ndarray
    position: np.ndarray
    propensity: np.ndarray


def label(shard: pa.Table, config: LabelsConfig, as_of: int) -> pa.Table:
    """One row for each row of a shard of `Events`, with its outcome and what an observation of it would hold."""
    events = Events(**{name: shard[name].to_numpy() for name in shard.column_names})
    visit = _visits(events, _microseconds(config.visit_gap))
    window = _microseconds(config.attribution_window)
    shown = events.kind == IMPRESSION
    answered, engaged, cause = _attribute(events, window)
    known_at = events.time + shown * (window + _microseconds(config.lateness))
    is_open = known_at >= as_of
    outcome = np.select(
        [~shown, answered, events.untraceable, ~events.visible, is_open],
        [
            Outcome.OBSERVED,
            Outcome.IMPRESSION_ANSWERED,
            Outcome.IMPRESSION_WITHOUT_USER,
            Outcome.IMPRESSION_NOT_VISIBLE,
            Outcome.IMPRESSION_OPEN,
        ],
        Outcome.OBSERVED,
    ).astype(np.int8)
    labels, confidence, positive = _evidence(events, config)
    valid_until = np.full(len(shard), NEVER)
    _apply_explicit(events, known_at, outcome, valid_until)
    _keep_strongest(events, visit, known_at, labels, confidence, outcome, valid_until)

    def inherited(own: np.ndarray) -> np.ndarray:
        return np.where(np.isnan(own) & (cause >= 0), own[cause], own)

    return pa.table(
        {
            "row": events.row,
            "outcome": outcome,
            "known_at": known_at,
            "valid_until": pa.array(valid_until, mask=valid_until == NEVER),
            "label": labels.astype(np.float32),
            "confidence": confidence.astype(np.float32),
            "positive": positive,
            "visit": visit,
            "position": pa.array(inherited(events.position), from_pandas=True).cast(pa.int32()),
            "propensity": pa.array(inherited(events.propensity), from_pandas=True),
            # An open impression is unknown even if clicked, or the newest impressions would all look clicked.
            "engaged": pa.array(engaged, mask=is_open | ~events.visible | events.untraceable),
        }
    )


def _microseconds(length: timedelta) -> int:
    return length // timedelta(microseconds=1)


def _visits(events: Events, gap: int) -> np.ndarray:
    """Each event's visit, named by the row of its first event."""
    order = np.lexsort((events.session, events.actor))
    session, time = events.session[order], events.time[order]
    first = runs.starts(events.actor[order], session) | ((session < 0) & (time - np.roll(time, 1) > gap))
    visit = np.empty_like(events.row)
    visit[order] = events.row[order][runs.latest(first, first)]
    return visit


def _attribute(events: Events, window: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Whether anything followed each impression in time, whether engagement did, and each other event's impression."""
    shown = events.kind == IMPRESSION
    # Logs give a click the time of its impression, in either order, so impressions go first among ties.
    order = np.lexsort((~shown, events.time, events.item, events.actor))
    first, time, shown = runs.starts(events.actor[order], events.item[order]), events.time[order], shown[order]
    back = np.empty_like(order)
    back[order] = np.arange(len(order))
    answered = runs.following(time, ~shown, first) <= time + window
    engaged = runs.following(time, ~shown & (events.kind[order] != DISMISS), first) <= time + window
    source = runs.latest(shown, first)
    cause = np.where((source >= 0) & (time - time[source] <= window), order[source], -1)
    return answered[back], engaged[back], cause[back]


def _evidence(events: Events, config: LabelsConfig) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each event's label and confidence, and whether it is positive."""
    kind, value = events.kind, events.value
    labels = np.array([config.evidence[name].label for name in EVENTS])[kind]
    confidence = np.array([config.evidence[name].confidence for name in EVENTS])[kind]
    low, high = config.rating_scale
    labels = np.where((kind == VIEW) & (value >= 0) & (value <= 1), value, labels)
    labels = np.where(kind == RATING, (value - low) / (high - low), labels)
    liked = labels.round(9) >= config.positive_rating
    return labels, confidence, np.where(kind == RATING, liked, (kind != DISMISS) & (kind != IMPRESSION))


def _apply_explicit(events: Events, known_at: np.ndarray, outcome: np.ndarray, valid_until: np.ndarray) -> None:
    """From its own time on, a dismissal overrules everything, and a rating all but a later rating or dismissal."""
    rows = np.flatnonzero(outcome == Outcome.OBSERVED)
    rows = rows[np.lexsort((known_at[rows], events.item[rows], events.actor[rows]))]
    first, kind = runs.starts(events.actor[rows], events.item[rows]), events.kind[rows]
    explicit = (kind == RATING) | (kind == DISMISS)
    dismissed = runs.any_before(kind == DISMISS, first)
    outcome[rows[runs.any_before(kind == RATING, first) & ~explicit]] = Outcome.AFTER_RATING
    outcome[rows[dismissed]] = Outcome.AFTER_DISMISSAL
    valid_until[rows] = runs.following(known_at[rows], explicit & ~dismissed, first)


def _keep_strongest(
    events: Events,
    visit: np.ndarray,
    known_at: np.ndarray,
    labels: np.ndarray,
    confidence: np.ndarray,
    outcome: np.ndarray,
    valid_until: np.ndarray,
) -> None:
    """Keep implicit evidence only where it is the strongest so far in its visit, and only until a stronger one."""
    rows = np.flatnonzero((outcome == Outcome.OBSERVED) & (events.kind != RATING) & (events.kind != DISMISS))
    rows = rows[np.lexsort((known_at[rows], events.item[rows], visit[rows]))]
    first = runs.starts(visit[rows], events.item[rows])
    # Any engagement is stronger than being ignored, whatever the configured confidences.
    strength = (labels[rows], confidence[rows], events.kind[rows] != IMPRESSION)
    by_strength = np.lexsort(strength)
    ranks = np.empty_like(by_strength)
    ranks[by_strength] = np.cumsum(runs.starts(*(part[by_strength] for part in strength)))
    rising = runs.rises(ranks, first)
    outcome[rows[~rising]] = Outcome.NO_STRONGER_IN_VISIT
    valid_until[rows] = np.minimum(valid_until[rows], runs.following(known_at[rows], rising, first))
