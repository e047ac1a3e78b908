"""Intervals from resampling users. A user who is judged in several windows is drawn with all of them."""

from dataclasses import dataclass

import numpy as np

from towerline.gate.evaluation import Comparison, Estimate

RESAMPLES = 1_000
_DRAWS_AT_ONCE = 2_000_000


@dataclass(frozen=True)
class Bootstrap:
    confidence: float
    seed: int

    def estimate(self, users: np.ndarray, values: np.ndarray) -> Estimate:
        """The mean of `values`, one for each entry of `users`."""
        if not len(values):
            return Estimate(mean=0, low=0, high=0)
        _, owner = np.unique(users, return_inverse=True)
        sums, counts = np.bincount(owner, values), np.bincount(owner)
        random = np.random.default_rng(self.seed)
        step = max(1, _DRAWS_AT_ONCE // len(sums))
        means = []
        for done in range(0, RESAMPLES, step):
            drawn = random.integers(len(sums), size=(min(step, RESAMPLES - done), len(sums)))
            means.append(sums[drawn].sum(axis=1) / counts[drawn].sum(axis=1))
        low, high = np.quantile(np.concatenate(means), [(1 - self.confidence) / 2, (1 + self.confidence) / 2])
        return Estimate(mean=values.mean(), low=low, high=high)

    def compare(self, users: np.ndarray, ours: np.ndarray, theirs: np.ndarray) -> Comparison:
        """Paired: each resample takes both scorers' results for the users it draws."""
        return Comparison(
            ours=ours.sum() / max(len(users), 1),
            theirs=theirs.sum() / max(len(users), 1),
            difference=self.estimate(users, ours - theirs),
            users=len(np.unique(users)),
            hits=len(np.unique(users[(ours > 0) | (theirs > 0)])),
        )
