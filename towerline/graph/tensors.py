"""Arrays held in the graph, and operations on rows of item indexes, where 0 is padding."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from towerline.runtime.tensorflow import tf

LOWEST = -1e30
RUN = 32  # Columns that `best_of_many` takes together.


class Ranking(NamedTuple):
    """Eligible items [users, n], best first and padded with 0. The first `ranked` of a row have a model's own score."""

    items: tf.Tensor
    scores: tf.Tensor
    ranked: tf.Tensor


class Held(tf.Module):
    """Arrays by name as variables of free shape, so that other ones can take their place without a new trace."""

    def __init__(self, arrays: dict[str, np.ndarray]) -> None:
        self._variables = {
            name: tf.Variable(values, trainable=False, shape=[None] * values.ndim, name=name)
            for name, values in arrays.items()
        }

    def assign(self, arrays: dict[str, np.ndarray]) -> None:
        for name, values in arrays.items():
            self._variables[name].assign(values)

    def read(self, overruled_by: "Held | None" = None) -> "Values":
        return Values({**self._variables, **(overruled_by._variables if overruled_by else {})})


class Values:
    """Held arrays as tensors, by attribute. A variable that is gathered from directly is copied on each later read."""

    def __init__(self, variables: dict[str, tf.Variable]) -> None:
        self._variables = variables

    def __getattr__(self, name: str) -> tf.Tensor:
        return self._variables[name].value()


def shared(function: Callable[..., Any]) -> Callable[..., Any]:
    """A function that is traced once for all its callers, which makes a graph quicker to build, write and load."""
    traced = tf.function(function, autograph=False)

    def loosened(value: tf.Tensor) -> tf.TensorSpec:
        return tf.TensorSpec([None] * value.shape.rank, value.dtype)

    return lambda *values: traced.get_concrete_function(*tf.nest.map_structure(loosened, values))(*values)


def real(x: tf.Tensor) -> tf.Tensor:
    return tf.cast(x, tf.float32)


def pick(values: tf.Tensor, places: tf.Tensor) -> tf.Tensor:
    """From each row of `values`, the entries at that row of `places`."""
    return tf.gather(values, places, batch_dims=1)


def cells(items: tf.Tensor) -> tf.Tensor:
    """The (row, item) pairs."""
    row = tf.broadcast_to(tf.range(tf.shape(items)[0])[:, None], tf.shape(items))
    return tf.reshape(tf.stack([row, items], -1), [-1, 2])


def last_rows(offsets: tf.Tensor, user: tf.Tensor) -> tf.Tensor:
    """[users, longest]: the positions of each user's part of a flat array, padded on the left with 0."""
    start, end = tf.gather(offsets, user)[:, None], tf.gather(offsets, user + 1)[:, None]
    positions = end + tf.range(-tf.reduce_max(end - start), 0)
    return tf.where(positions >= start, positions, 0)


def best(scores: tf.Tensor, k: tf.Tensor | int, items: tf.Tensor | None = None) -> tuple[tf.Tensor, tf.Tensor]:
    """Up to k of each row's items (by default its columns) by score, and those scores. LOWEST ones become item 0."""
    top = tf.math.top_k(scores, tf.minimum(k, tf.shape(scores)[1]))
    if items is None:
        chosen = top.indices
    else:
        chosen = tf.gather(items, top.indices) if items.shape.rank == 1 else pick(items, top.indices)
    return tf.where(top.values > LOWEST, chosen, 0), top.values


def in_whole_runs(rows: tf.Tensor, padding: float | bool = 0) -> tf.Tensor:
    """Rows that are padded to a multiple of RUN. It copies nothing where they are that wide already."""
    return tf.pad(rows, [[0, 0], [0, -tf.shape(rows)[1] % RUN]], constant_values=padding)


def best_of_many(scores: tf.Tensor, k: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """As `best`, ties included, in half the time on a large catalogue: the k best lie in the k best runs of columns."""
    rows = tf.shape(scores)[0]
    runs = tf.reshape(in_whole_runs(scores, LOWEST), [rows, -1, RUN])
    tops = tf.reduce_max(runs, -1)
    chosen = tf.sort(tf.math.top_k(tops, tf.minimum(k, tf.shape(tops)[1]), sorted=False).indices)
    items = tf.reshape(chosen[..., None] * RUN + tf.range(RUN), [rows, -1])
    return best(tf.reshape(pick(runs, chosen), [rows, -1]), k, items)


def distinct(items: tf.Tensor) -> tf.Tensor:
    """Each row's items once, rising, padded on the left; at least one column."""
    falling = tf.math.top_k(items, tf.shape(items)[1]).values
    once = tf.where(falling != tf.pad(falling, [[0, 0], [1, 0]])[:, :-1], falling, 0)
    width = tf.maximum(tf.reduce_max(tf.reduce_sum(tf.sign(once), 1)), 1)
    return tf.reverse(tf.math.top_k(once, width).values, [1])


def matches(rising: tf.Tensor, items: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Where each of a row's `items` stands in that row of `rising`, and whether it does."""
    place = tf.minimum(tf.searchsorted(rising, items), tf.shape(rising)[1] - 1)
    return place, (pick(rising, place) == items) & (items > 0)


def sums_by_item(rising: tf.Tensor, items: tf.Tensor, values: list[tf.Tensor]) -> list[tf.Tensor]:
    """For each item of `rising`, each of `values` summed over where that row of `items` holds it."""
    place, found = matches(rising, items)
    rows, width = tf.shape(rising)[0], tf.shape(rising)[1]
    cell = tf.where(found, place + tf.range(rows)[:, None] * width, -1)
    return [tf.reshape(tf.math.unsorted_segment_sum(each, cell, rows * width), [rows, width]) for each in values]
