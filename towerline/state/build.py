"""The one function that builds state, for any time: for ranker training, the gate and each release alike."""

from dataclasses import dataclass

import numpy as np

from towerline.arrays import keys, ragged
from towerline.features import encoded, tokens
from towerline.features.transform import Transform
from towerline.state import covisits
from towerline.state.catalogue import Tags, fold
from towerline.state.cohorts import cohorts
from towerline.state.counters import counters
from towerline.state.log import Log
from towerline.tables.events import DISMISS

HISTORY = 256  # Events kept for each user. The list of seen items is whole.
_SHOWN = 128
_TRENDING, _NEWEST = 1_024, 256
_TRENDING_BY = ("trending/1/12", "trending/1/4", "trending/1", "trending/4", "impressions/1/24", "audience/new 4")


@dataclass(frozen=True)
class State:
    """Flat arrays open with a padding entry, and `*_offsets` say where each user's part of them begins."""

    time: np.ndarray
    # By item.
    item_signals: np.ndarray
    item_events: np.ndarray
    born: np.ndarray
    head_place: np.ndarray
    neighbours: np.ndarray
    neighbour_strength: np.ndarray
    taste_part: np.ndarray
    cohort: np.ndarray
    # Lists of items.
    trending: np.ndarray
    newest: np.ndarray
    head: np.ndarray  # Item 0, then the busiest items.
    head_weights: np.ndarray
    # By user.
    user_events: np.ndarray
    attributes: np.ndarray
    interests: np.ndarray
    interest_tags: np.ndarray
    language: np.ndarray
    age: np.ndarray
    # By user, flat.
    history_offsets: np.ndarray
    history_item: np.ndarray
    history_kind: np.ndarray
    history_label: np.ndarray
    history_positive: np.ndarray
    history_time: np.ndarray
    shown_offsets: np.ndarray
    shown_item: np.ndarray
    shown_time: np.ndarray
    barred_offsets: np.ndarray
    barred_item: np.ndarray  # Seen or, with repeats, dismissed.


def item_signal_names(log: Log) -> list[str]:
    return list(counters(log, -1e18, 1, False, np.zeros(len(log.user_ids))))


def build(
    log: Log,
    tags: Tags,
    transform: Transform | None,
    time: float,
    horizon: float,
    repeats: bool,
    users: np.ndarray | None = None,
) -> State:
    """State from what was known before `time`. Given sorted `users`, only they get histories and attributes."""
    items, everyone = len(log.item_ids), len(log.user_ids)
    users = np.arange(everyone) if users is None else users
    seen, events = log.seen.before(time), log.by_user.counts(time)
    # After a long silence every counter would have decayed to nothing, so their clock stops one horizon into it.
    clock = (
        min(time, seen.time[-1] + horizon)
        if len(seen) and not len(log.impressions.between(seen.time[-1] + horizon, time))
        else time
    )
    signals = counters(log, clock, horizon, repeats, events)

    item_events = np.bincount(seen.item, minlength=items)
    listed = np.flatnonzero(log.published < time)
    listed = listed[listed > 0]
    born = clock - horizon * (np.exp(signals["age/published"]) - 0.01)
    places = [
        np.argsort(np.argsort(-signals[name][listed], kind="stable")) for name in _TRENDING_BY if np.ptp(signals[name])
    ]
    busiest = np.argsort(-(np.exp(signals["trending/1"]) + np.exp(signals["trending/16"])), kind="stable")
    head = busiest[item_events[busiest] > 1][: covisits.HEAD]
    head_place = np.zeros(items, np.int32)
    head_place[head] = np.arange(1, len(head) + 1)
    together = covisits.recent(seen[seen.first])
    neighbours, strength = covisits.neighbours(together, items)
    taste_part, cohort = cohorts(together, items, clock, horizon)

    rows = log.users_at(time)
    rows = rows[np.isin(rows.user, users)]
    described = encoded.users(rows, everyone, transform)
    interests = tokens.interests(rows)
    matched = interests.map(fold).map(tags.interests()).fillna(0).to_numpy(np.int32)
    language = np.zeros(everyone, np.int32)
    language[rows.user] = ("language=" + rows.language).map({name: n for n, name in enumerate(tags.names)}).fillna(0)

    history = log.seen[log.by_user.rows(users, time, HISTORY)]
    shown = log.impressions[log.shown_by_user.rows(users, time, _SHOWN)]
    barred = log.by_user.rows(users, time)
    barred = barred[log.seen.kind[barred] == DISMISS] if repeats else barred
    pairs = keys.distinct(log.seen.user[barred].astype(np.int64) * items + log.seen.item[barred])

    def flat(name: str, owner: np.ndarray, **columns: np.ndarray) -> dict[str, np.ndarray]:
        offsets = {f"{name}_offsets": 1 + ragged.offsets_of(owner, everyone).astype(np.int32)}
        return offsets | {f"{name}_{column}": np.insert(values, 0, 0) for column, values in columns.items()}

    def ranked(key: np.ndarray, length: int) -> np.ndarray:
        return np.append(listed[np.argsort(key, kind="stable")[:length]], 0).astype(np.int32)

    return State(
        time=np.array(clock, np.float64),
        item_signals=np.stack(list(signals.values()), 1, dtype=np.float32),
        item_events=item_events.astype(np.int32),
        born=born,
        head_place=head_place,
        neighbours=neighbours,
        neighbour_strength=strength,
        taste_part=taste_part,
        cohort=cohort,
        trending=ranked(np.min(places, 0) if places else listed, _TRENDING),
        newest=ranked(-born[listed], _NEWEST),
        head=np.insert(head, 0, 0).astype(np.int32),
        head_weights=covisits.head_weights(together, head, items, clock, horizon),
        user_events=events.astype(np.int32),
        attributes=described.attributes,
        interests=described.interests,
        interest_tags=encoded.known_rows(interests.index.to_numpy(np.int64), matched, everyone),
        language=language,
        age=described.age,
        **flat(
            "history",
            history.user,
            item=history.item,
            kind=history.kind.astype(np.int32),
            label=history.label,
            positive=history.positive,
            time=history.time,
        ),
        **flat("shown", shown.user, item=shown.item, time=shown.time),
        **flat("barred", pairs // items, item=(pairs % items).astype(np.int32)),
    )
