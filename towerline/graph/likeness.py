"""The content model in the graph: text cosine, and the set cosine of each field's tags, under a context's weights."""

import numpy as np

from towerline.arrays import ragged
from towerline.content.config import FIELDS, ContentConfig
from towerline.graph.tensors import Held, last_rows, real
from towerline.runtime.tensorflow import tf
from towerline.state.catalogue import Tags


class Likeness(tf.Module):
    """`weights` and the rows of `preference` are by context."""

    def __init__(self, text: np.ndarray, tags: Tags, weights: list[ContentConfig], preference: np.ndarray) -> None:
        _, group, sizes = np.unique(tags.item * len(FIELDS) + tags.field[tags.tag], False, True, True)
        # Pair 0 pads: it gives item 0 no share of tag 0.
        self._held = Held(
            {
                "text": text if text.shape[1] else np.zeros((len(text), 1), np.float32),
                "offsets": 1 + ragged.offsets_of(tags.item, len(text)).astype(np.int32),
                "pairs": np.insert(np.stack([tags.item, tags.tag], 1), 0, 0, axis=0),
                "share": np.insert(sizes[group] ** -0.5, 0, 0).astype(np.float32),
                "field": np.maximum(tags.field, 0).astype(np.int32),
                "weights": np.array([[getattr(each, name) for name in (*FIELDS, "text")] for each in weights], "f4"),
                "preference": preference,
            }
        )

    def to_items(self, item: tf.Tensor, context: tf.Tensor) -> tf.Tensor:
        """[queries, items]: how like each query's item every item is."""
        held = self._held.read()
        pair = last_rows(held.offsets, item)
        tag = tf.cast(tf.gather(held.pairs, pair)[..., 1], tf.int32)
        text = tf.nn.relu(tf.matmul(tf.gather(held.text, item), held.text, transpose_b=True))
        return self._weighed(tag, tf.gather(held.share, pair), text, context)

    def to_interests(self, tag: tf.Tensor, context: tf.Tensor) -> tf.Tensor:
        """[queries, items]: how well every item matches each query's tags, which 0 pads."""
        given = real(tag > 0)
        return self._weighed(tag, given * tf.math.rsqrt(tf.maximum(tf.reduce_sum(given, 1, True), 1)), 0.0, context)

    def _weighed(self, tag: tf.Tensor, share: tf.Tensor, text: tf.Tensor | float, context: tf.Tensor) -> tf.Tensor:
        held, context = self._held.read(), tf.maximum(context, 0)
        weights = tf.gather(held.weights, context)
        share *= tf.gather(weights, tf.gather(held.field, tag), batch_dims=1)
        query = tf.broadcast_to(tf.range(tf.size(context))[:, None], tf.shape(tag))
        wanted = tf.scatter_nd(tf.stack([tag, query], -1), share, [tf.size(held.field), tf.size(context)])
        shape = tf.cast([tf.shape(held.text)[0], tf.size(held.field)], tf.int64)
        shared = tf.sparse.sparse_dense_matmul(tf.SparseTensor(held.pairs, held.share, shape), wanted)
        return (tf.transpose(shared) + weights[:, -1:] * text) * tf.gather(held.preference, context)
