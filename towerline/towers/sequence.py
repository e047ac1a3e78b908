"""The block that mixes a history by learned exponential decay: as accurate as attention here, and much cheaper."""

from collections.abc import Callable

import numpy as np

from towerline.learning.parameters import Layer, Parameters, normalised
from towerline.tensorflow import tf

_HALF_LIVES = (1.5, 5, 16, 64)  # In events, before any fitting.

FFN = False
Block = Callable[[tf.Tensor, tf.Tensor, Layer, bool], tf.Tensor]


def block(p: Parameters, name: str, width: int) -> Block:
    """(x [rows, steps, width], start [rows, steps], dropout, only the last step?) to a new x."""
    log_rates = p.new(f"{name}/rates", np.log(np.log(2) / np.array(_HALF_LIVES)))
    value, gate = p.dense(f"{name}/value", width, width), p.dense(f"{name}/gate", width, width)
    merge = p.dense(f"{name}/merge", width, width, gain=0.3)
    forward = p.mlp(f"{name}/forward", (width, 2 * width, width), last_gain=0.3)

    def apply(x: tf.Tensor, start: tf.Tensor, drop: Layer, last: bool) -> tf.Tensor:
        inner = normalised(x)
        mixed = decayed_means(value(inner), start, tf.exp(log_rates))
        if last:
            x, inner, mixed = x[:, -1:], inner[:, -1:], mixed[:, -1:]
        x += drop(merge(mixed * tf.nn.silu(gate(inner))))
        if not FFN:
            return x
        return x + drop(forward(normalised(x)))

    return apply


def decayed_means(x: tf.Tensor, start: tf.Tensor, rates: tf.Tensor) -> tf.Tensor:
    """At each step, the mean of x from `start` to that step, with each group of channels decaying at its own rate."""
    rows, steps, groups = tf.shape(x)[0], tf.shape(x)[1], rates.shape[0]
    step = tf.range(steps)
    back = tf.cast(step[:, None] - step, tf.float32)
    decay = tf.exp(-rates[:, None, None] * tf.nn.relu(back)) * tf.cast(back >= 0, tf.float32)
    sums = tf.einsum("gij,rjgc->rigc", decay, tf.reshape(x, [rows, steps, groups, -1]))
    # One matrix serves all rows: what earlier users of a row left in the sum is taken out again, which is far
    # cheaper than a mask for each row.
    left = tf.exp(-rates * tf.cast(step - start + 1, tf.float32)[..., None])
    earlier = tf.gather(sums, tf.maximum(start - 1, 0), batch_dims=1)
    sums -= earlier * (left * tf.cast(start > 0, tf.float32)[..., None])[..., None]
    return tf.reshape(sums * (tf.math.expm1(-rates) / (left - 1))[..., None], tf.shape(x))
