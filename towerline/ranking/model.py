"""The ranker: fixed weights on the signals, plus a linear term and a small network that both start at zero."""

import json
from pathlib import Path

import numpy as np

from towerline.learning.parameters import Parameters
from towerline.runtime.tensorflow import tf

_HIDDEN = 32, 16
# A network can learn which items caught on at each past time, which held-out users do not show. So it counts for less.
_TRUST = 0.7
_OF_USER = "activity/"
_TRENDING = {"trending/1/4": 0.5, "trending/1": 0.25, "trending/16": 0.1, "age/published": -0.01}
_CONTENT = {"text/long": 2.0, "text/last": 1.0, "tags/long": 1.5, "tags/last": 0.5, "interests/tags": 2.5}
_DISLIKES = {"text/disliked": -0.5, "tags/disliked": -0.5, "interests/language": -1.5}
# Scorers that need no fitting. "content" is what a content release serves.
FIXED = {
    "retrieval": {"towers/feed": 1.0},
    "trending": _TRENDING,
    "content": _TRENDING | _CONTENT | _DISLIKES,
    "covisited": {"covisited/long": 1.0, "covisited/lately": 1.0, "covisited/neighbours": 0.5, "trending/1": 0.05},
}


class Ranker(tf.Module):
    """Scores one user's candidates [..., candidates, signals].

    The learned part reads each signal as (value - centre) * scale, so a scale of 0 hides it.
    """

    def __init__(self, signals: list[str], seed: int = 0) -> None:
        self.signals = tuple(signals)
        count = len(signals)
        self.parameters = p = Parameters(seed)
        self.fixed, self.centre, self.scale = (
            p.new(name, np.zeros(count), trainable=False) for name in ("fixed", "centre", "scale")
        )
        self._of_user = tuple(n for n, name in enumerate(signals) if name.startswith(_OF_USER))
        self._linear = p.dense("linear", len(self._of_user), count, gain=0)
        self._network = p.mlp("network", (count, *_HIDDEN, 1), last_gain=0)

    def __call__(self, signals: tf.Tensor) -> tf.Tensor:
        linear, network = self.terms(signals)
        return linear + _TRUST * network

    def terms(self, signals: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """The linear term, whose weights depend on the user's activity, and the network's correction to it."""
        standard = tf.clip_by_value((signals - self.centre) * self.scale, -6, 6)
        weights = self._linear(0.2 * standard[..., 0, self._of_user[0] : self._of_user[-1] + 1])
        linear = tf.linalg.matvec(signals, self.fixed) + tf.linalg.matvec(standard, weights)
        return linear, self._network(standard)[..., 0]

    def fix(self, scorer: str) -> None:
        """Score by one of FIXED alone."""
        self.fixed.assign([FIXED[scorer].get(name, 0.0) for name in self.signals])
        self.scale.assign(tf.zeros_like(self.scale))

    def groups(self) -> list[str]:
        return list(dict.fromkeys(name.partition("/")[0] for name in self.signals))

    def contributions(self, signals: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """The score of a typical candidate [n], and what each group of `signals` [n, signals] adds to it [n, groups].

        Groups are switched from typical to real one after another, in both orders, so the parts add up exactly.
        """
        group = np.array([self.groups().index(name.partition("/")[0]) for name in self.signals])
        done = np.arange(len(self.groups()) + 1)[:, None]
        forward, backward = (
            self(tf.where(real, signals[:, None], self.centre)[..., None, :])[..., 0]
            for real in (group < done, group >= done)
        )
        return forward[:, 0], (forward[:, 1:] - forward[:, :-1] + backward[:, :-1] - backward[:, 1:]) / 2

    def save(self, folder: Path, sources: tuple[str, ...]) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        np.savez(folder / "variables.npz", allow_pickle=False, **self.parameters.values())
        (folder / "design.json").write_text(json.dumps({"signals": self.signals, "sources": sources}))

    def load(self, folder: Path) -> tuple[str, ...]:
        """Take saved weights by the signals' names, so that signals added since are unused. Gives the sources."""
        design, values = json.loads((folder / "design.json").read_bytes()), dict(np.load(folder / "variables.npz"))

        def reorder(name: str, axis: int, prefix: str = "") -> None:
            saved, own = (
                [each for each in names if each.startswith(prefix)] for names in (design["signals"], self.signals)
            )
            padded = np.insert(values[name], len(saved), 0, axis)
            values[name] = padded.take([saved.index(each) if each in saved else -1 for each in own], axis)

        for name in ("fixed", "centre", "scale", "linear/bias", "network/0/kernel"):
            reorder(name, 0)
        reorder("linear/kernel", 0, _OF_USER)
        reorder("linear/kernel", 1)
        self.parameters.assign(values)
        return tuple(design["sources"])
