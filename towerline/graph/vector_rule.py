"""The direct vector rule: feedback F, from -1 to 1, moves a user and an item along each other's old vectors."""

import numpy as np
from scipy import sparse

from towerline.graph.candidates import searchable
from towerline.graph.config import VectorRule
from towerline.graph.reader import Reader
from towerline.graph.tensors import Held, real
from towerline.runtime.tensorflow import tf
from towerline.state.log import Observations


def shifts(rule: VectorRule, rows: Observations, users: np.ndarray, items: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How far these observations move each user's and each item's vector."""
    feedback = sparse.csr_array((rows.label * 2 - 1, (rows.user, rows.item)), (len(users), len(items)))
    return rule.alpha * (feedback @ items), rule.beta * (feedback.T @ users)


class Applied(tf.Module):
    """The moved items, and the users' side of the rule: `shift` from stored events, and the request's own on top."""

    def __init__(
        self, rule: VectorRule, shift: np.ndarray, mean: np.ndarray, known: np.ndarray, items: np.ndarray
    ) -> None:
        self._alpha = rule.alpha
        self._held = Held({"shift": shift.astype(np.float32), "mean": mean.astype(np.float32), "known": known})
        self.moved = Held(searchable(items))

    def __call__(self, vectors: tf.Tensor, reader: Reader, items: tf.Tensor) -> tf.Tensor:
        """Move `vectors` [users, heads, width]. Someone of whom nothing is known starts from the mean."""
        held, live = self._held.read(), reader.live
        feedback = (live.label * 2 - 1) * real(live.item > 0)
        shift = tf.gather(held.shift, reader.user)[:, None] + self._alpha * feedback[:, None] @ tf.gather(
            items, live.item
        )
        known = tf.gather(held.known, reader.user) | tf.reduce_any(reader.tokens > 0, 1)
        return tf.where(known[:, None, None], vectors, held.mean) + shift
