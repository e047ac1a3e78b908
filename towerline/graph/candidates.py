"""Where a feed's candidates come from. Each source gives eligible items only, so filters apply before any cut."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from towerline.graph.taste import Taste, sketches
from towerline.graph.tensors import LOWEST, RUN, Values, best, best_of_many, distinct, in_whole_runs, pick, real
from towerline.runtime.tensorflow import tf

FROM_TOWERS = 100
_CONTENT_POOL = 768


class Search(NamedTuple):
    """What the sources draw on."""

    eligible: tf.Tensor
    retrieved: tf.Tensor  # The towers' best items, in order.
    taste: Taste
    items: Values
    state: Values


def _of_pool(search: Search, pool: tf.Tensor, scores: tf.Tensor, k: int) -> tf.Tensor:
    return best(tf.where(tf.gather(search.eligible, pool, axis=1), scores, LOWEST), k, pool)[0]


def _first(search: Search, pool: tf.Tensor, k: int) -> tf.Tensor:
    return _of_pool(search, pool, -real(tf.range(tf.size(pool))), k)


def _covisited(search: Search) -> tf.Tensor:
    taste = search.taste
    scores = taste.head[:, 0] + taste.head[:, 1] + 0.5 * taste.head[:, 2]
    near, strength = (tf.reshape(x, [tf.shape(scores)[0], -1]) for x in (taste.neighbours, taste.neighbour_strength))
    of_tail = best(tf.where(pick(search.eligible, near), strength, LOWEST), 24, near)[0]
    return tf.concat([_of_pool(search, search.state.head, tf.where(scores > 0, scores, LOWEST), 64), of_tail], 1)


def _content(search: Search) -> tf.Tensor:
    """Among new and trending items. Over the whole catalogue it is the towers that match content."""
    pool = tf.unique(tf.concat([search.state.newest, search.state.trending[:_CONTENT_POOL]], 0)).y
    scores = tf.matmul(search.taste.content, sketches(search.items, pool), transpose_b=True)
    return _of_pool(search, pool, tf.where(scores > 0, scores, LOWEST), 24)


SOURCES: dict[str, Callable[[Search], tf.Tensor]] = {
    "towers": lambda search: search.retrieved[:, :FROM_TOWERS],
    "trending": lambda search: _first(search, search.state.trending, 64),
    "newest": lambda search: _first(search, search.state.newest, 24),
    "covisited": _covisited,
    "content": _content,
}


def candidates(search: Search, used: tf.Tensor) -> tf.Tensor:
    """The union of the sources that `used` (1 or 0 for each) names, rising along each row."""
    return distinct(tf.concat([source(search) * used[n] for n, source in enumerate(SOURCES.values())], 1))


def searchable(vectors: np.ndarray) -> dict[str, np.ndarray]:
    """The items' vectors as `products` reads them. A pass over all of them is a third quicker by columns."""
    return {"vector": vectors, "columns": np.ascontiguousarray(np.pad(vectors, ((0, -len(vectors) % RUN), (0, 0))).T)}


def products(query: tf.Tensor, items: Values, chosen: tf.Tensor | None) -> tf.Tensor:
    """Each query's dot product with its row of `chosen`, or with every item, in whole runs."""
    if chosen is None:
        return query @ items.columns
    return tf.linalg.matvec(tf.gather(items.vector, chosen), query)


def of_items(values: tf.Tensor, chosen: tf.Tensor | None) -> tf.Tensor:
    """From a value for each item, those that go with `products`."""
    return in_whole_runs(values[None]) if chosen is None else tf.gather(values, chosen)


def nearest(
    score: Callable[[tf.Tensor | None], tf.Tensor],
    eligible: tf.Tensor,
    shortlist: tf.Tensor,
    k: tf.Tensor,
    needed: tf.Tensor,
) -> tuple[tf.Tensor, tf.Tensor]:
    """The k best eligible items and their scores: from the shortlist if every row has `needed` in it, else from all.

    `score` takes items [users, n], or None for the whole catalogue in whole runs.
    """
    usable = distinct(tf.where(pick(eligible, shortlist), shortlist, 0))
    return tf.cond(
        tf.reduce_all(tf.reduce_sum(tf.sign(usable), 1) >= needed),
        lambda: best(tf.where(usable > 0, score(usable), LOWEST), k, usable),
        lambda: best_of_many(tf.where(in_whole_runs(eligible, False), score(None), LOWEST), k),
    )
