"""A model's variables by name, and the layers made from them."""

from collections.abc import Callable

import numpy as np

from towerline.runtime.tensorflow import tf

Layer = Callable[[tf.Tensor], tf.Tensor]


class Parameters(tf.Module):
    """Seeded variables. Those with a row for each entry of a vocabulary say so, to be carried over by id."""

    def __init__(self, seed: int) -> None:
        self.named: dict[str, tf.Variable] = {}
        self.vocabularies: dict[str, str] = {}
        self._random = np.random.default_rng(seed).standard_normal

    def new(self, name: str, value: np.ndarray | float, *, trainable: bool = True) -> tf.Variable:
        self.named[name] = tf.Variable(np.asarray(value, np.float32), trainable=trainable, name=name)
        return self.named[name]

    def normal(self, name: str, shape: tuple[int, ...], deviation: float) -> tf.Variable:
        return self.new(name, self._random(shape, np.float32) * deviation)

    def table(self, name: str, vocabulary: str, shape: tuple[int, ...], deviation: float = 0) -> tf.Variable:
        self.vocabularies[name] = vocabulary
        return self.normal(name, shape, deviation)

    def dense(self, name: str, inputs: int, outputs: int, gain: float = 1, bias: float = 0) -> Layer:
        """An affine map of the last axis."""
        return _of_last_axis(self._affine(name, inputs, outputs, gain, bias))

    def mlp(self, name: str, widths: tuple[int, ...], last_gain: float = 1) -> Layer:
        """Dense layers from one width to the next, with ReLU between them."""
        gains = [np.sqrt(2)] * (len(widths) - 2) + [last_gain]
        layers = [self._affine(f"{name}/{n}", widths[n], widths[n + 1], gain) for n, gain in enumerate(gains)]

        def apply(x: tf.Tensor) -> tf.Tensor:
            for layer in layers[:-1]:
                x = tf.nn.relu(layer(x))
            return layers[-1](x)

        return _of_last_axis(apply)

    def _affine(self, name: str, inputs: int, outputs: int, gain: float, bias: float = 0) -> Layer:
        kernel = self.normal(f"{name}/kernel", (inputs, outputs), gain / np.sqrt(inputs))
        offset = self.new(f"{name}/bias", np.full(outputs, bias))
        return lambda x: tf.nn.bias_add(x @ kernel, offset)

    def trainable(self) -> list[tf.Variable]:
        return [variable for variable in self.named.values() if variable.trainable]

    def values(self) -> dict[str, np.ndarray]:
        return {name: variable.numpy() for name, variable in self.named.items()}

    def assign(self, values: dict[str, np.ndarray]) -> None:
        for name, variable in self.named.items():
            variable.assign(values[name])


def _of_last_axis(of_rows: Layer) -> Layer:
    """Products of plain matrices are several times faster than batched ones."""

    def apply(x: tf.Tensor) -> tf.Tensor:
        if x.shape.rank == 2:
            return of_rows(x)
        *leading, width = tf.unstack(tf.shape(x))
        flat = of_rows(tf.reshape(x, [-1, width]))
        return tf.reshape(flat, [*leading, flat.shape[1]])

    return apply


def normalised(x: tf.Tensor) -> tf.Tensor:
    """The last axis scaled to a root mean square of 1."""
    return x * tf.math.rsqrt(tf.reduce_mean(tf.square(x), -1, keepdims=True) + 1e-6)


def rows(table: tf.Variable, indexes: tf.Tensor) -> tf.Tensor:
    """Rows of a table. A variable that is gathered from directly is copied whole on each later read."""
    return tf.gather(table.value(), indexes)


def pooled(table: tf.Variable, indexes: tf.Tensor) -> tf.Tensor:
    """The sum of the rows along the last axis of `indexes`, over the root of their number. Row 0 is padding."""
    present = tf.cast(indexes > 0, tf.float32)[..., None]
    return tf.reduce_sum(rows(table, indexes) * present, -2) * tf.math.rsqrt(tf.maximum(tf.reduce_sum(present, -2), 1))
