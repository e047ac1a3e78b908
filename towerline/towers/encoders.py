"""The small encoders that presets add up. Each maps what is known of an item or a user to `inner` numbers."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from towerline.learning.parameters import Layer, Parameters, pooled, rows
from towerline.runtime.tensorflow import tf
from towerline.tables.events import EVENTS, RATING

START = len(EVENTS)  # The kind of the blank step that opens each history.
_AGE_BOUNDS = (0.5, 18, 25, 35, 45, 55, 65)
_GAP_BUCKETS, _COUNT_BUCKETS, _LABEL_BUCKETS = 16, 12, 5
_CENTROID_ITEMS = 20
_COUNT_HALF_LIFE_DAYS = 30.0


class ItemBatch(NamedTuple):
    """[items, ...]"""

    identity: tf.Tensor
    tokens: tf.Tensor
    categories: tf.Tensor
    text: tf.Tensor
    rating: tf.Tensor


class Histories(NamedTuple):
    """Rows of steps, each an event. One row may hold several users' histories, one after another."""

    # [users, ...]
    identity: tf.Tensor
    tokens: tf.Tensor
    age: tf.Tensor  # In years; 0 if unknown.
    standard_age: tf.Tensor
    # [rows, steps, ...]
    owner: tf.Tensor
    start: tf.Tensor  # The step at which this user's part of the row begins.
    vector: tf.Tensor
    categories: tf.Tensor
    kind: tf.Tensor
    label: tf.Tensor
    positive: tf.Tensor
    count: tf.Tensor  # The user's events so far, also those before this row.
    gap: tf.Tensor  # Seconds since the event before.
    day: tf.Tensor  # The event's time, in days since the epoch.
    asked: tf.Tensor  # The day for which the recommendation is made.


@dataclass(frozen=True)
class Sizes:
    tokens: int
    categories: int
    text: int
    width: int
    inner: int


ItemEncoder = Callable[[ItemBatch], tf.Tensor]
UserEncoder = Callable[[Histories], tf.Tensor]


def _widen(p: Parameters, name: str, sizes: Sizes) -> Layer:
    """Id rows start at zero. Without a bias, a ReLU after them would pass no gradient, and they would stay there."""
    return tf.identity if sizes.width == sizes.inner else p.dense(name, sizes.width, sizes.inner, bias=0.1)


def _item_id(p: Parameters, name: str, sizes: Sizes) -> ItemEncoder:
    widen = _widen(p, name, sizes)
    return lambda items: widen(items.identity)


def _text(p: Parameters, name: str, sizes: Sizes) -> ItemEncoder:
    project = p.dense(name, sizes.text, sizes.inner, gain=0.1 * np.sqrt(sizes.text))
    return lambda items: project(items.text)


def _tokens(p: Parameters, name: str, sizes: Sizes) -> ItemEncoder:
    table = p.table(name, "token", (sizes.tokens, sizes.inner), 0.02)
    return lambda items: pooled(table, items.tokens)


def _categories(p: Parameters, name: str, sizes: Sizes) -> ItemEncoder:
    table = p.table(name, "category", (sizes.categories, sizes.inner), 0.1)
    return lambda items: pooled(table, items.categories)


def _mean_rating(p: Parameters, name: str, sizes: Sizes) -> ItemEncoder:
    project = p.dense(name, 1, sizes.inner)
    return lambda items: project(items.rating[:, None])


def _user_id(p: Parameters, name: str, sizes: Sizes) -> UserEncoder:
    widen = _widen(p, name, sizes)
    return lambda h: tf.gather(widen(h.identity), h.owner)


def _attributes(p: Parameters, name: str, sizes: Sizes) -> UserEncoder:
    table = p.table(name, "token", (sizes.tokens, sizes.inner), 0.02)
    return lambda h: tf.gather(pooled(table, h.tokens), h.owner)


def _age(p: Parameters, name: str, sizes: Sizes) -> UserEncoder:
    project = p.dense(name, 1, sizes.inner, gain=0.1)
    return lambda h: tf.gather(
        project(tf.where(h.age > 0, tf.clip_by_value(h.standard_age, -4, 4), 0)[:, None]), h.owner
    )


def _age_bucket(p: Parameters, name: str, sizes: Sizes) -> UserEncoder:
    table = p.new(name, np.zeros((len(_AGE_BOUNDS) + 1, sizes.inner)))
    return lambda h: tf.gather(rows(table, tf.reduce_sum(tf.cast(h.age[:, None] >= _AGE_BOUNDS, tf.int32), 1)), h.owner)


def _month(p: Parameters, name: str, sizes: Sizes) -> UserEncoder:
    project = p.dense(name, 2, sizes.inner, gain=0.1)

    def encode(h: Histories) -> tf.Tensor:
        angle = tf.floor(h.asked / 365.2425 % 1 * 12) * (2 * np.pi / 12)
        return project(tf.stack([tf.sin(angle), tf.cos(angle)], -1))

    return encode


def _event(p: Parameters, name: str, sizes: Sizes) -> UserEncoder:
    """The step's own item, with the event's kind, label, time gap and place in the history."""
    buckets = (START + 1, _LABEL_BUCKETS, _GAP_BUCKETS, _COUNT_BUCKETS)
    project = p.dense(name, sum(buckets), sizes.inner, gain=0.2)

    def encode(h: Histories) -> tf.Tensor:
        found = (h.kind, tf.round(h.label * 4), tf.math.log1p(h.gap), tf.math.log1p(h.count) * 1.5)
        hot = [tf.one_hot(tf.minimum(tf.cast(x, tf.int32), n - 1), n) for x, n in zip(found, buckets, strict=True)]
        return h.vector + project(tf.concat(hot, -1))

    return encode


def _so_far(h: Histories, counted: tf.Tensor) -> tf.Tensor:
    """[rows, steps, steps]: 1 where the second step is counted, and is the first or an earlier one of the same user."""
    step = tf.range(tf.shape(h.start)[1])
    return tf.cast((step <= step[:, None]) & (step >= h.start[..., None]) & counted[:, None], tf.float32)


def _mean(weights: tf.Tensor, values: tf.Tensor) -> tf.Tensor:
    return weights @ values / tf.maximum(tf.reduce_sum(weights, -1, keepdims=True), 1)


def _category_flags(h: Histories, sizes: Sizes) -> tf.Tensor:
    return tf.reduce_max(tf.one_hot(tf.where(h.categories > 0, h.categories, -1), sizes.categories), -2)


def _category_affinity(p: Parameters, name: str, sizes: Sizes) -> UserEncoder:
    table = p.table(name, "category", (sizes.categories, sizes.inner), 0.1)
    return lambda h: _mean(_so_far(h, h.positive), _category_flags(h, sizes)) @ table


def _category_ratings(p: Parameters, name: str, sizes: Sizes) -> UserEncoder:
    """The user's mean rating in each category, and over all of them in the place of category 0."""
    table = p.table(name, "category", (sizes.categories, sizes.inner), 0.3)

    def encode(h: Histories) -> tf.Tensor:
        rated, flags = _so_far(h, h.kind == RATING), _category_flags(h, sizes) + tf.one_hot(0, sizes.categories)
        return rated @ (flags * (h.label[..., None] * 2 - 1)) / (rated @ flags + 1) @ table

    return encode


def _category_counts(p: Parameters, name: str, sizes: Sizes) -> UserEncoder:
    table = p.table(name, "category", (sizes.categories, START, sizes.inner), 0.05)

    def encode(h: Histories) -> tf.Tensor:
        cells = _category_flags(h, sizes)[..., None] * tf.one_hot(h.kind, START)[..., None, :]
        cells = tf.reshape(cells, tf.concat([tf.shape(h.kind), [sizes.categories * START]], 0))
        decay = 0.5 ** (tf.nn.relu(h.asked[..., None] - h.day[:, None]) / _COUNT_HALF_LIFE_DAYS)
        return tf.math.log1p((_so_far(h, h.kind != START) * decay) @ cells) @ tf.reshape(table, [-1, sizes.inner])

    return encode


def _centroid(p: Parameters, name: str, sizes: Sizes) -> UserEncoder:
    project = p.dense(name, sizes.width, sizes.inner, gain=4)

    def encode(h: Histories) -> tf.Tensor:
        engaged = tf.cumsum(tf.cast(h.positive, tf.int32), 1)
        last = tf.cast(engaged[..., None] - engaged[:, None] < _CENTROID_ITEMS, tf.float32)
        return project(_mean(_so_far(h, h.positive) * last, h.vector))

    return encode


ITEM_ENCODERS = {
    "id": _item_id,
    "text": _text,
    "tokens": _tokens,
    "categories": _categories,
    "mean_rating": _mean_rating,
}
USER_ENCODERS = {
    "id": _user_id,
    "attributes": _attributes,
    "age": _age,
    "age_bucket": _age_bucket,
    "month": _month,
    "event": _event,
    "category_affinity": _category_affinity,
    "category_ratings": _category_ratings,
    "category_counts": _category_counts,
    "centroid": _centroid,
}
