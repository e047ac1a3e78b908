"""What a history says about a user, worked out once for both finding and scoring candidates."""

from typing import NamedTuple

from towerline.graph.reader import Reader
from towerline.graph.tensors import Values, real
from towerline.runtime.tensorflow import tf

SPANS = ("long", "lately", "last")
_LATELY = 2.0  # Half-life, in horizons.
_LAST = 6.0  # Half-life, in events.
_LATEST, _LATEST_TEXTS = 24, 8  # Events whose neighbours, and whose texts, are looked at one by one.


class Taste(NamedTuple):
    """[users, ...]. `spans` is the axis of SPANS."""

    age: tf.Tensor  # [events]: of each event, in horizons.
    weights: tf.Tensor  # [spans, events]: how much each positive counts.
    text: tf.Tensor  # [spans + 1, text]: the spans' profiles, then that of dislikes.
    tags: tf.Tensor  # [spans + 2, tags]: the same, then that of stated interests.
    head: tf.Tensor  # [spans, head]: co-visitation scores of the busiest items.
    latest_text: tf.Tensor  # [_LATEST_TEXTS, text]
    neighbours: tf.Tensor  # [_LATEST, neighbours]
    neighbour_strength: tf.Tensor

    @property
    def last(self) -> tf.Tensor:
        """The sketch of the last few events."""
        return tf.concat([self.text[:, 2], self.tags[:, 2]], 1)

    @property
    def content(self) -> tf.Tensor:
        """The sketch that content is searched with."""
        return self.last + tf.concat([self.text[:, 0], self.tags[:, 0] + self.tags[:, 4]], 1)


def sketches(items: Values, chosen: tf.Tensor) -> tf.Tensor:
    """What these items are about: their text vectors, then their tag vectors."""
    return tf.concat([tf.gather(items.text, chosen), tf.gather(items.tags, chosen)], -1)


def taste(reader: Reader, items: Values, state: Values, horizon: float) -> Taste:
    history = reader.history
    positive = real(history.positive)
    age = tf.nn.relu(real((reader.time[:, None] - history.time) / horizon))
    since_last = tf.nn.relu(age - age[:, -1:])
    back = tf.cumsum(positive, 1, exclusive=True, reverse=True)
    weights = positive[:, None] * tf.stack([tf.ones_like(age), 0.5 ** (since_last / _LATELY), 0.5 ** (back / _LAST)], 1)
    disliked = real((history.item > 0) & ~history.positive & (history.label < 0.5))

    texts, shares = tf.gather(items.text, history.item), tf.concat([weights, disliked[:, None]], 1)
    stated = tf.reduce_sum(tf.gather(items.tag_vector, reader.interest_tags), 1, keepdims=True)
    tags = tf.concat([shares @ tf.gather(items.tags, history.item), stated], 1)

    latest = history.item[:, -_LATEST:] * tf.cast(history.positive[:, -_LATEST:], tf.int32)
    return Taste(
        age=age,
        weights=weights,
        text=tf.math.l2_normalize(shares @ texts, -1),
        tags=tf.math.l2_normalize(tags, -1),
        head=_head_scores(weights, tf.gather(state.head_place, history.item), state.head_weights),
        latest_text=texts[:, -_LATEST_TEXTS:] * positive[:, -_LATEST_TEXTS:, None],
        neighbours=tf.gather(state.neighbours, latest),
        neighbour_strength=tf.gather(state.neighbour_strength, latest) * weights[:, 2, -_LATEST:, None] ** 0.5,
    )


def _head_scores(weights: tf.Tensor, place: tf.Tensor, head_weights: tf.Tensor) -> tf.Tensor:
    """The weighted sums of the history's rows of `head_weights`, scaled to a root mean square of about 1."""
    flat = tf.reshape(weights * real(place > 0)[:, None], [-1, tf.shape(place)[1]])
    cells = tf.where(flat > 0.03)
    columns = tf.cast(tf.gather_nd(place, tf.stack([cells[:, 0] // len(SPANS), cells[:, 1]], 1)), tf.int64)
    shape = tf.stack([tf.shape(flat, tf.int64)[0], tf.shape(head_weights, tf.int64)[0]])
    engaged = tf.SparseTensor(tf.stack([cells[:, 0], columns], 1), tf.gather_nd(flat, cells), shape)
    sums = tf.reshape(tf.sparse.sparse_dense_matmul(engaged, head_weights), [tf.shape(place)[0], len(SPANS), -1])
    return sums * tf.math.rsqrt(tf.reduce_mean(tf.square(sums), -1, keepdims=True) + 1e-8)
