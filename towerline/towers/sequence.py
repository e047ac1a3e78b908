"""The block that mixes a history by learned exponential decay: as accurate as attention here, and much cheaper."""

from collections.abc import Callable

import numpy as np

from towerline.learning.parameters import Layer, Parameters, normalised
from towerline.runtime.tensorflow import tf

_HALF_LIVES = (1.5, 5, 16, 64)  # In events, before any fitting.

Block = Callable[[tf.Tensor, tf.Tensor, Layer, bool], tf.Tensor]


def block(p: Parameters, name: str, width: int) -> Block:
    """(x [rows, steps, width], start [rows, steps], dropout, only the last step?) to a new x."""
    log_rates = p.new(f"{name}/rates", np.log(np.log(2) / np.array(_HALF_LIVES)))
    value, gate = p.dense(f"{name}/value", width, width), p.dense(f"{name}/gate", width, width)
    merge = p.dense(f"{name}/merge", width, width, gain=0.3)

    def apply(x: tf.Tensor, start: tf.Tensor, drop: Layer, last: bool) -> tf.Tensor:
        inner = normalised(x)
        mixed = decayed_means(value(inner), start, tf.exp(log_rates), last)
        if last:
            x, inner = x[:, -1:], inner[:, -1:]
        opening = gate(inner)
        return x + drop(merge(mixed * opening * tf.sigmoid(opening)))

    return apply


def decayed_means(x: tf.Tensor, start: tf.Tensor, rates: tf.Tensor, last: bool = False) -> tf.Tensor:
    """At each step, or the last, the mean of x from `start` on. Each group of channels decays at its own rate."""
    (rows, steps), groups, width = tf.unstack(tf.shape(start)), rates.shape[0], x.shape[-1]
    step = tf.range(steps)
    if last:
        weights = tf.exp(rates * tf.cast(step - steps + 1, tf.float32)[:, None])
        weights *= tf.cast(step >= start[:, -1:], tf.float32)[..., None]
        shares = (weights / tf.reduce_sum(weights, 1, keepdims=True))[..., None]
        means = tf.reduce_sum(tf.reshape(x, [rows, steps, groups, width // groups]) * shares, 1)
        return tf.reshape(means, [-1, 1, width])
    back = tf.cast(step[:, None] - step, tf.float32)
    decays = tf.exp(-rates[:, None, None] * tf.nn.relu(back)) * tf.cast(back >= 0, tf.float32)
    grouped = tf.transpose(tf.reshape(x, [rows, steps, groups, width // groups]), [2, 1, 0, 3])
    pairs = zip(tf.unstack(decays), tf.unstack(tf.reshape(grouped, [groups, steps, -1])), strict=True)
    sums = tf.transpose(tf.reshape([decay @ group for decay, group in pairs], tf.shape(grouped)), [2, 1, 0, 3])
    # One matrix serves all rows: what earlier users of a row left in the sum is taken out again, which is far
    # cheaper than a mask for each row.
    left = tf.exp(-rates * tf.cast(step - start + 1, tf.float32)[..., None])
    earlier = tf.gather(sums, tf.maximum(start - 1, 0), batch_dims=1)
    sums -= earlier * (left * tf.cast(start > 0, tf.float32)[..., None])[..., None]
    return tf.reshape(sums * (tf.math.expm1(-rates) / (left - 1))[..., None], [rows, steps, width])
