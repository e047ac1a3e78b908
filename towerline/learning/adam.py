"""AdamW that can update only the rows of a table that a batch touched. Keras's own updates every row."""

from collections.abc import Sequence

import numpy as np

from towerline.runtime.tensorflow import tf

_BETAS = 0.9, 0.98


class Adam:
    """Call `step` once a batch, inside the compiled training step."""

    def __init__(self, variables: Sequence[tf.Variable], weight_decay: float) -> None:
        self._moments = {v.ref(): [tf.Variable(np.zeros(v.shape, np.float32)) for _ in _BETAS] for v in variables}
        self._steps = tf.Variable(0.0)
        self._weight_decay = weight_decay

    def step(
        self,
        rate: tf.Tensor,
        variables: Sequence[tf.Variable],
        gradients: Sequence[tf.Tensor | None],
        touched: Sequence[tuple[tf.Variable, tf.Tensor, tf.Tensor | None]] = (),
    ) -> None:
        """Update whole variables, and for each (table, rows, gradient of those rows) in `touched`, those rows."""
        steps = self._steps.assign_add(1.0)
        scale = tf.sqrt(1 - _BETAS[1] ** steps) / (1 - _BETAS[0] ** steps)

        def moved(gradient: tf.Tensor, value: tf.Tensor, mean: tf.Tensor, square: tf.Tensor) -> list[tf.Tensor]:
            mean += (gradient - mean) * (1 - _BETAS[0])
            square += (tf.square(gradient) - square) * (1 - _BETAS[1])
            decay = self._weight_decay if value.shape.rank > 1 else 0
            return [value - rate * (scale * mean / (tf.sqrt(square) + 1e-8) + decay * value), mean, square]

        for variable, gradient in zip(variables, gradients, strict=True):
            if gradient is not None:
                held = [variable, *self._moments[variable.ref()]]
                values = moved(tf.convert_to_tensor(gradient), *(each.value() for each in held))
                for each, value in zip(held, values, strict=True):
                    each.assign(value)
        for table, rows, gradient in touched:
            if gradient is not None:
                held = [table, *self._moments[table.ref()]]
                # Row 0 pads the batch and stands for the unknown, so it stays at zero.
                gradient = tf.convert_to_tensor(gradient) * tf.cast(rows > 0, tf.float32)[:, None]
                values = moved(gradient, *(tf.gather(each, rows) for each in held))
                for each, value in zip(held, values, strict=True):
                    each.scatter_update(tf.IndexedSlices(value, rows))
