"""Batches of fixed shape for the compiled step: histories packed into rows, with sampled targets and negatives."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from towerline.arrays import ragged
from towerline.state.log import Log
from towerline.times import DAY
from towerline.towers.encoders import START
from towerline.towers.examples import Examples
from towerline.towers.model import STEPS
from towerline.towers.presets import Preset

Batch = dict[str, np.ndarray]
_NEGATIVES = 512
_IGNORED = 4
_STEPS_A_FEED_TARGET = 4
_SAME_VISIT_SHARE = 0.25
_SAME_VISIT_WEIGHT = 0.5
_OPENING_WEIGHT = 4.0
_DISLIKE_WEIGHT = 0.7
_NEVER = np.iinfo(np.int32).max


class Batches:
    """Items and users appear in a batch as places in its `items` and `users`, so each is encoded once."""

    def __init__(self, log: Log, examples: Examples, preset: Preset, until: float, repeats: bool, seed: int) -> None:
        self._e, self._preset, self._published = examples, preset, log.published
        self.random = np.random.default_rng(seed)
        self.rows_a_batch = int(np.clip(len(examples.user) // STEPS // 32, 4, preset.batch // STEPS))
        self._sizes = {"items": 0, "users": 0}
        self._most = {"items": len(log.item_ids), "users": len(log.user_ids)}
        popularity = np.bincount(examples.item[examples.targets], minlength=len(log.item_ids))
        self._popularity = (popularity / popularity.sum()).astype(np.float32)
        listed = log.published < until
        listed[0] = False
        self._chance = 0.5 * popularity / popularity.sum() + 0.5 * listed / listed.sum()
        self._cumulative = np.cumsum(self._chance)
        # For each user and item, how far from the end the first sight of it was. With repeats, seen items may return.
        pairs = examples.user.astype(np.int64) * len(listed) + examples.item
        first = np.unique(pairs, return_index=True)[1][: 0 if repeats else None]
        where = examples.user[first], examples.item[first]
        self._sighted = sparse.csr_array((_NEVER - first.astype(np.int32), where), (len(log.user_ids), len(listed)))
        ignored = log.ignored.before(until if preset.loss == "contrastive" else -np.inf)
        self._ignored = ignored[np.argsort(ignored.visit, kind="stable")]

    def rows(self, users: np.ndarray) -> np.ndarray:
        """[rows, STEPS] of steps: these users' histories end to end in a random order, cut wherever a row is full."""
        users = self.random.permutation(users)
        steps = ragged.spans(self._e.offsets[users], np.diff(self._e.offsets)[users])
        return self.random.permutation(np.pad(steps, (0, -len(steps) % STEPS)).reshape(-1, STEPS))

    def of(self, rows: np.ndarray) -> Iterator[Batch]:
        rows = np.pad(rows, ((0, -len(rows) % self.rows_a_batch), (0, 0)))
        for start in range(0, len(rows), self.rows_a_batch):
            yield self._batch(rows[start : start + self.rows_a_batch])

    def _batch(self, step: np.ndarray) -> Batch:
        e, shared = self._e, self._preset.loss == "shared"
        user = e.user[step]
        following = np.where((step > 0) & (step + 1 < e.offsets[user + 1]), step + 1, 0)
        named = {"item": e.item[step], "next": e.item[following]}
        batch = {name: getattr(e, name)[step] for name in ("label", "positive", "count", "gap")} | {
            "kind": e.kind[step].astype(np.int32),
            "start": np.maximum.accumulate(np.where(np.diff(user, prepend=-1) != 0, np.arange(STEPS), 0), 1),
            "day": e.time[step] / DAY,
            "asked": e.time[np.where(following > 0, following, step)] / DAY,
            "next_weight": e.confidence[following] * (1 if shared else e.recency[following]),
            "next_label": e.label[following],
        }
        batch["users"], (batch["owner"],) = self._places("users", [user])
        batch["with_id"] = self.random.random(len(batch["users"])) >= self._preset.id_dropout
        batch["noise"] = self.random.integers(0, step.size, 16)
        if shared:
            batch["feed_at"], target, batch["later"], batch["feed_weight"] = self._feed_targets(step.ravel())
            negatives = self._evenly(self._cumulative, _NEGATIVES)
            named |= {"feed": e.item[target], "negatives": negatives}
            # What a user went on to and disliked also shows which items follow which.
            batch["next_disliked"] = (following > 0) & ~e.positive[following]
            batch["next_weight"] += _DISLIKE_WEIGHT * batch["next_disliked"]
            batch |= {
                "step": step,
                "feed_day": e.time[target] / DAY,
                "published": self._published[negatives] / DAY,
                "sighted": _NEVER - self._sighted[batch["users"]][:, negatives].toarray(),
            }
        if len(self._ignored):
            named["ignored"] = self._ignored_beside(following)
        batch["items"], places = self._places("items", list(named.values()))
        chance = self._chance[batch["items"]] * _NEGATIVES if shared else self._popularity[batch["items"]]
        batch["chance"] = np.maximum(chance, 1e-9)
        return {name: _narrowed(values) for name, values in (batch | dict(zip(named, places, strict=True))).items()}

    def _evenly(self, cumulative: np.ndarray, count: int) -> np.ndarray:
        """Draws from a distribution, one from each of `count` equal parts of it, which lowers the variance."""
        return np.searchsorted(cumulative, (np.arange(count) + self.random.random(count)) / count * cumulative[-1])

    def _feed_targets(self, step: np.ndarray) -> tuple[np.ndarray, ...]:
        """A sample of the steps by weight: their places, their targets, whether those are later, and their weights.

        A feed serves the coming days, so most targets come from later visits, where the user has any.
        """
        e = self._e
        now, then, opening = e.this_visit[step], e.later_visits[step], e.kind[step] == START
        later = (then[..., 1] > then[..., 0]) & (
            opening | (now[..., 1] == now[..., 0]) | (self.random.random(step.shape) >= _SAME_VISIT_SHARE)
        )
        low, high = np.moveaxis(np.where(later[..., None], then, now), -1, 0)
        drawn = low + (self.random.random(step.shape) * (high - low)).astype(np.int64)
        target = np.where((high > low) & (step > 0), e.targets[np.minimum(drawn, len(e.targets) - 1)], 0)
        weight = np.select([opening, later], [_OPENING_WEIGHT, 1], _SAME_VISIT_WEIGHT)
        total = np.cumsum(weight * e.confidence[target] * e.recency[target])
        at = self._evenly(total, len(step) // _STEPS_A_FEED_TARGET)
        return at, target[at], later[at], np.full(len(at), total[-1] / len(at))

    def _ignored_beside(self, target: np.ndarray) -> np.ndarray:
        """[rows, steps, _IGNORED]: items ignored in each target's visit, or 0."""
        low, high = (np.searchsorted(self._ignored.visit, self._e.visit[target], side) for side in ("left", "right"))
        count, slot = (high - low)[..., None], np.arange(_IGNORED)
        drawn = low[..., None] + (self.random.integers(0, 1 << 30, count.shape) + slot) % np.maximum(count, 1)
        return np.append(self._ignored.item, 0)[np.where(slot < count, drawn, -1)]

    def _places(self, name: str, parts: list[np.ndarray]) -> tuple[np.ndarray, list[np.ndarray]]:
        distinct, places = np.unique(np.concatenate([[0], *(part.ravel() for part in parts)]), return_inverse=True)
        if len(distinct) > self._sizes[name]:  # Each new size is compiled anew, so leave room.
            self._sizes[name] = min(int(len(distinct) * (1.3 if name == "items" else 2)) + 64, self._most[name])
        pieces = np.split(places[1:], np.cumsum([part.size for part in parts])[:-1])
        padded = np.pad(distinct, (0, self._sizes[name] - len(distinct)))
        return padded, [piece.reshape(part.shape) for piece, part in zip(pieces, parts, strict=True)]


def _narrowed(values: np.ndarray) -> np.ndarray:
    return values.astype({"f": np.float32, "i": np.int32, "b": np.bool_}[values.dtype.kind], copy=False)
