"""The one rule for which items a request may be given. Every path reads its result."""

from typing import NamedTuple

from towerline.graph.tensors import Values, cells
from towerline.runtime.tensorflow import tf

OF_ITEMS = ("published", "expires", "in_context", "language", "category_item", "category_tag")


class Filters(NamedTuple):
    """A request's filters, in indexes. For `language` and `category`, 0 is no filter and -1 one that nothing meets."""

    exclude: tf.Tensor
    blocked: tf.Tensor
    allow: tf.Tensor
    allow_all: tf.Tensor
    language: tf.Tensor
    category: tf.Tensor
    context: tf.Tensor  # -1 is a context that does not exist.


def unfiltered(user: tf.Tensor) -> Filters:
    zeros = tf.zeros_like(user)
    return Filters(zeros[:, None], zeros[:, None], zeros[:, None], zeros == 0, zeros, zeros, zeros)


def eligible(items: Values, now: tf.Tensor, filters: Filters, barred: tf.Tensor) -> tf.Tensor:
    """[users, items]: whether each item may be shown to each user. Item 0 and `barred` (row, item) pairs never may."""
    # Requests of a batch mostly share their filters, so the passes over the catalogue are made once for each kind.
    key = tf.stack([tf.cast(x, tf.float64) for x in (filters.language, filters.category, filters.context, now)], 1)
    kinds, kind = tf.raw_ops.UniqueV2(x=key, axis=[0])
    language, category, context = (tf.cast(kinds[:, column], tf.int32) for column in range(3))
    now = kinds[:, 3:]
    shared = (items.published < now) & (now < items.expires) & tf.gather(items.in_context, tf.maximum(context, 0))

    def narrowed() -> tf.Tensor:
        pairs = tf.cast(tf.where(items.category_tag == category[:, None]), tf.int32)
        tagged = tf.stack([pairs[:, 0], tf.gather(items.category_item, pairs[:, 1])], 1)
        in_category = _set(tf.broadcast_to(category[:, None] == 0, tf.shape(shared)), tagged, True)
        in_language = (language[:, None] == 0) | (items.language == language[:, None])
        return shared & in_category & in_language & (context[:, None] >= 0)

    mask = tf.gather(
        tf.cond(tf.reduce_any((language != 0) | (category != 0) | (context < 0)), narrowed, lambda: shared), kind
    )

    def allowed() -> tf.Tensor:
        return mask & _set(tf.broadcast_to(filters.allow_all[:, None], tf.shape(mask)), cells(filters.allow), True)

    named = cells(tf.concat([filters.exclude, filters.blocked], 1))
    return _set(tf.cond(tf.reduce_all(filters.allow_all), lambda: mask, allowed), tf.concat([barred, named], 0), False)


def _set(mask: tf.Tensor, pairs: tf.Tensor, value: bool) -> tf.Tensor:
    return tf.tensor_scatter_nd_update(mask, pairs, tf.fill(tf.shape(pairs)[:1], value))
