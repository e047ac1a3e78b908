"""What a history says about a user, worked out once for both finding and scoring candidates."""

from typing import NamedTuple

from towerline.graph.reader import Reader
from towerline.graph.tensors import Values, real
from towerline.state.catalogue import TAG_WIDTH
from towerline.tensorflow import tf

SPANS = ("long", "lately", "last")
_LATELY = 2.0  # Half-life, in horizons.
_LAST = 6.0  # Half-life, in events.
_LATEST, _LATEST_TEXTS = 24, 8  # Events whose neighbours, and whose texts, are looked at one by one.


class Taste(NamedTuple):
    """[users, ...]. `spans` is the axis of SPANS."""

    age: tf.Tensor  # [events]: of each event, in horizons.
    weights: tf.Tensor  # [spans, events]: how much each positive counts.
    profiles: tf.Tensor  # [spans + 2, sketch]: the spans', then that of dislikes, then that of stated interests.
    head: tf.Tensor  # [spans, head]: co-visitation scores of the busiest items.
    latest_text: tf.Tensor  # [_LATEST_TEXTS, text]
    neighbours: tf.Tensor  # [_LATEST, neighbours]
    neighbour_strength: tf.Tensor

    @property
    def content(self) -> tf.Tensor:
        """The sketch that content is searched with."""
        return self.profiles[:, 0] + self.profiles[:, 2] + self.profiles[:, 4]


def taste(reader: Reader, items: Values, state: Values, horizon: float) -> Taste:
    history = reader.history
    positive = real(history.positive)
    age = tf.nn.relu(real((reader.time[:, None] - history.time) / horizon))
    since_last = tf.nn.relu(age - age[:, -1:])
    back = tf.cumsum(positive, 1, exclusive=True, reverse=True)
    weights = positive[:, None] * tf.stack([tf.ones_like(age), 0.5 ** (since_last / _LATELY), 0.5 ** (back / _LAST)], 1)
    disliked = real((history.item > 0) & ~history.positive & (history.label < 0.5))

    sketches = tf.gather(items.sketch, history.item)
    sums = tf.concat([weights, disliked[:, None]], 1) @ sketches
    stated = tf.reduce_sum(tf.gather(items.tag_vector, reader.interest_tags), 1, keepdims=True)
    text = tf.pad(tf.math.l2_normalize(sums[..., :-TAG_WIDTH], -1), [[0, 0], [0, 1], [0, 0]])
    tags = tf.math.l2_normalize(tf.concat([sums[..., -TAG_WIDTH:], stated], 1), -1)

    latest = history.item[:, -_LATEST:] * tf.cast(history.positive[:, -_LATEST:], tf.int32)
    return Taste(
        age=age,
        weights=weights,
        profiles=tf.concat([text, tags], -1),
        head=_head_scores(weights, tf.gather(state.head_place, history.item), state.head_weights),
        latest_text=sketches[:, -_LATEST_TEXTS:, :-TAG_WIDTH] * positive[:, -_LATEST_TEXTS:, None],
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
