"""What the ranker learns from: candidates and signals at past times, and what each user did in the next horizon."""

from dataclasses import dataclass, fields

import numpy as np
from scipy import sparse

from towerline.arrays import keys
from towerline.graph.replay import Replay
from towerline.ranking.config import RankerConfig
from towerline.state.log import Observations

WIDTH = 192  # Candidates kept of a list: every labelled one, and a random part of the rest.
_STATE_BUDGET = 5_000_000  # Events, over all the states that are built.
_STATES = 6, 48
_LISTS, _EVENTS_A_LIST = (3_000, 12_000), 10
_LISTS_A_TYPICAL_STATE = 3
_USERS_AT_ONCE = 2_000
_LEAST_NEW = 0.06  # The share of lists for users without a history.


@dataclass(frozen=True)
class Lists:
    """[lists, WIDTH], unless noted."""

    signals: np.ndarray  # [lists, WIDTH, signals]
    log_share: np.ndarray  # How many candidates each kept one stands for, as a log; very low for padding.
    gain: np.ndarray  # Of a wanted item, in the list's NDCG.
    label: np.ndarray
    confidence: np.ndarray  # 0 where nothing was observed.
    user: np.ndarray  # [lists]
    time: np.ndarray  # [lists]
    recall: np.ndarray  # [lists]: the share of wanted items among the candidates; NaN without the towers or the user.

    def __getitem__(self, which: np.ndarray) -> "Lists":
        return Lists(*(getattr(self, field.name)[which] for field in fields(self)))


def lists(replay: Replay, towers_until: float, end: float, config: RankerConfig, random: np.random.Generator) -> Lists:
    """From the ranker's own slice and, where that is short of lists, from earlier times.

    The towers have learned what followed those earlier times, so there the lists are made as if without towers.
    """
    model = replay.recommender
    log, horizon, repeats = model.log, model.horizon, model.card.repeats
    states = int(np.clip(_STATE_BUDGET // len(log.seen), *_STATES))
    # Times a whole number of half horizons before as_of, which keeps the time of day at which releases go out.
    active = log.seen.before(end).time
    grid = log.as_of - np.unique(np.ceil((log.as_of - active) / (horizon / 2))) * horizon / 2
    grid = grid[(grid <= end - horizon / 2) & (grid > active[len(active) // 20])]
    own = grid[grid >= towers_until]
    earlier = grid[grid < towers_until][:: 2 if len(grid) > 2 * states else 1]
    own = (
        own[np.unique(np.linspace(0, len(own) - 1, min(len(own), states * 2 // 3)).astype(int))]
        if len(own) > 1
        else [towers_until]
    )
    queries = config.queries or int(np.clip(len(log.seen) // _EVENTS_A_LIST, *_LISTS))
    parts, room = [], queries
    for time in [*own, *earlier][:states]:
        towers = time >= towers_until
        if room <= 0 or not (towers or (model.towers and model.towers.preset.ranker == "signals")):
            break
        until = min(time + horizon, end)
        targets = log.targets(time, until, repeats)
        users = np.unique(targets.user)
        most = queries // len(own) if towers else min(room, _LISTS_A_TYPICAL_STATE * queries // states)
        users = np.sort(random.permutation(users)[:most])
        if len(users):
            replay.move_to(time, users)
            for some in np.array_split(users, -(-len(users) // _USERS_AT_ONCE)):
                asked = _as_strangers(some, replay.state.user_events[some] == 0, random)
                parts.append(_labelled(replay, *asked, targets, time, until, towers, config, random))
            room -= len(users)
    return Lists(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(Lists)))


def _as_strangers(users: np.ndarray, new: np.ndarray, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Whose lists to learn from, and as whom each is asked for. Where few users are new, some come again as nobody.

    A ranker that never met a user without a history would give visitors an arbitrary feed.
    """
    missing = max(_LEAST_NEW - new.mean(), 0)
    again = users[~new & (random.random(len(users)) < missing)]
    return np.append(users, again), np.append(users, np.zeros_like(again))


def _labelled(
    replay: Replay,
    users: np.ndarray,
    asked_as: np.ndarray,
    targets: Observations,
    time: float,
    until: float,
    towers: bool,
    config: RankerConfig,
    random: np.random.Generator,
) -> Lists:
    log = replay.recommender.log
    chosen, signals = replay.examples(asked_as, towers=towers)
    if (strangers := asked_as != users).any():  # What they had seen as themselves is no negative.
        chosen[strangers] = replay.eligible(users[strangers], chosen[strangers])

    def of(rows: Observations, values: np.ndarray) -> np.ndarray:
        """The value of each candidate's last row."""
        last = len(rows) - 1 - np.unique(log.pairs(rows)[::-1], return_index=True)[1]
        table = sparse.csr_array(
            (values[last], (rows.user[last], rows.item[last])), (len(log.user_ids), len(log.item_ids))
        )
        return table[users[:, None], chosen].toarray()

    gain = of(targets, _inverse_propensity(targets, config))
    wanted = np.bincount(keys.distinct(log.pairs(targets)) // len(log.item_ids), minlength=len(log.user_ids))[users]
    ideal = np.cumsum(1 / np.log2(np.arange(10) + 2))[np.minimum(wanted, 10) - 1]
    observed = [rows[rows.until >= until] for rows in (log.ignored.between(time, until), log.seen.between(time, until))]
    ignored, seen = (of(rows, rows.confidence * _inverse_propensity(rows, config)) for rows in observed)
    confidence = np.where(seen > 0, seen, ignored)

    certain = (gain > 0) | (seen > 0)
    order = np.argsort(np.where(chosen > 0, random.random(chosen.shape) - certain, 2), axis=1)[:, :WIDTH]
    others = ((chosen > 0) & ~certain).sum(1, keepdims=True)
    thinned = np.log(np.maximum(others / np.maximum(WIDTH - certain.sum(1, keepdims=True), 1), 1))

    def kept(values: np.ndarray, padding: float = 0, dtype: type = np.float32) -> np.ndarray:
        short = [(0, 0), (0, WIDTH - order.shape[1])] + [(0, 0)] * (values.ndim - 2)
        return np.pad(values[np.arange(len(users))[:, None], order].astype(dtype), short, constant_values=padding)

    return Lists(
        signals=kept(signals, dtype=np.float16),
        log_share=kept(np.select([chosen == 0, certain], [-1e4, 0], thinned), -1e4),
        gain=kept(gain / (ideal * np.maximum(wanted / 10, 1) ** 0.5)[:, None]),
        label=kept(of(observed[1], observed[1].label)),
        confidence=kept(confidence),
        user=users,
        time=np.full(len(users), time),
        recall=np.where(towers & (asked_as > 0), (gain > 0).sum(1) / wanted, np.nan),
    )


def _inverse_propensity(rows: Observations, config: RankerConfig) -> np.ndarray:
    """A weight that undoes how likely the old system was to show the item; 1 where that is typical or not logged."""
    logged = rows.propensity > 0
    if not logged.any():
        return np.ones(len(rows), np.float32)
    weight = np.median(rows.propensity[logged]) / np.where(logged, rows.propensity, np.nan)
    return np.nan_to_num(np.clip(weight, 1 / config.max_inverse_propensity, config.max_inverse_propensity), nan=1)
