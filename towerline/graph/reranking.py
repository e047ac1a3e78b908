"""From a ranking to a page: freshness, diversity and exploration, each skipped where no request asks for it."""

from typing import NamedTuple

from towerline.graph.tensors import LOWEST, Ranking, best, pick, real
from towerline.runtime.tensorflow import tf
from towerline.times import DAY

EXPLORED_DAYS = 14


class Slots(NamedTuple):
    """[users, slots]; item 0 pads."""

    items: tf.Tensor
    scores: tf.Tensor
    propensity: tf.Tensor
    explored: tf.Tensor


def penalised(
    ranking: Ranking, days: tf.Tensor, category: tf.Tensor, freshness: tf.Tensor, diversity: tf.Tensor
) -> Ranking:
    """Reorder the ranked items on a unit scale. `days` (of age) and `category` are those of `ranking.items`."""
    items, scores, ranked = ranking
    width = tf.shape(items)[1]
    place = tf.range(width)
    own = (place < ranked[:, None]) & (items > 0)
    worst = tf.reduce_min(tf.where(own, scores, -LOWEST), 1, keepdims=True)
    unit = (scores - worst) / tf.maximum(scores[:, :1] - worst, 1e-9) - freshness[:, None] * days
    unit, order = tf.math.top_k(tf.where(own, unit, LOWEST), width)
    # Greedy picking takes a category's items in order, so each pays for the better ones of its category.
    kind = pick(tf.where(own, category, 0), order)[:, : tf.reduce_max(ranked)]
    same = (kind[:, :, None] == kind[:, None]) & (kind[:, :, None] > 0)
    earlier = tf.reduce_sum(tf.linalg.band_part(real(same), -1, 0), -1) - real(kind > 0)
    unit -= diversity[:, None] * tf.pad(earlier, [[0, 0], [0, width - tf.shape(kind)[1]]])
    behind = tf.reduce_min(tf.where(own, unit, 0), 1, keepdims=True) - 1 - 0.001 * real(place)
    moved = best(tf.where(own, unit, tf.where(items > 0, behind, LOWEST)), width, pick(items, order))
    asked = ((freshness > 0) | (diversity > 0))[:, None]
    return Ranking(tf.where(asked, moved[0], items), tf.where(asked, moved[1], scores), ranked)


def greedy(ranking: Ranking) -> Slots:
    return Slots(ranking.items, ranking.scores, tf.ones_like(ranking.scores), tf.zeros_like(ranking.items, tf.bool))


def explored(
    ranking: Ranking,
    eligible: tf.Tensor,
    born: tf.Tensor,
    now: tf.Tensor,
    epsilon: tf.Tensor,
    seed: tf.Tensor,
    depth: tf.Tensor,
) -> Slots:
    """Epsilon-greedy, slot by slot. A propensity is the item's chance of its slot, given the slots before it.

    An explored item has the score of the one whose place it takes.
    """
    since = (now - EXPLORED_DAYS * DAY)[:, None]
    pool = tf.concat([[0], tf.cast(tf.where(born >= tf.reduce_min(since))[:, 0], tf.int32)], 0)
    usable = tf.gather(eligible, pool, axis=1) & (tf.gather(born, pool) >= since)
    shuffled, _ = best(tf.where(usable, _uniform(seed, pool), LOWEST), depth, pool)
    coins = _uniform(seed, -1 - tf.range(depth))
    recent = tf.gather(born, ranking.items) >= since

    def first(items: tf.Tensor) -> tf.Tensor:
        return tf.argmax(tf.sign(items) * tf.range(tf.shape(items)[1], 0, -1), 1, tf.int32)  # Ties have no fixed order.

    def step(slot: tf.Tensor, best_left: tf.Tensor, drawn_left: tf.Tensor, left: tf.Tensor, slots: Slots) -> tuple:
        at = first(best_left)
        top, drawn = pick(best_left, at), pick(drawn_left, first(drawn_left))
        chance = epsilon * real(left > 0)
        explore = coins[:, slot] < chance
        item = tf.where(explore, drawn, top)
        in_pool = real((explore | pick(recent, at)) & (item > 0))
        propensity = (1 - chance) * real(item == top) + chance * in_pool / tf.maximum(left, 1)
        filled = zip(slots, (item, pick(ranking.scores, at), propensity, explore), strict=True)
        return (
            slot + 1,
            *(tf.where(items == item[:, None], 0, items) for items in (best_left, drawn_left)),
            left - in_pool,
            Slots(*(tf.where(tf.range(depth) == slot, new[:, None], old) for old, new in filled)),
        )

    blank = Slots(*(tf.zeros([tf.size(seed), depth], dtype) for dtype in (tf.int32, tf.float32, tf.float32, tf.bool)))
    start = tf.constant(0), ranking.items, shuffled, tf.reduce_sum(real(usable), 1), blank
    shapes = tf.nest.map_structure(lambda each: tf.TensorShape([None] * each.shape.rank), start)
    return tf.while_loop(lambda slot, *_: slot < depth, step, start, shapes)[-1]


def page(columns: tuple[tf.Tensor, ...], offset: tf.Tensor, k: tf.Tensor) -> list[tf.Tensor]:
    """Each row's k entries from its offset, [users, largest k]. The first column has the indexes, and 0 pads all."""
    slot, width = tf.range(tf.reduce_max(k)), tf.shape(columns[0])[1]
    place = offset[:, None] + slot
    cut = [pick(column, tf.minimum(place, width - 1)) for column in columns]
    inside = (slot < k[:, None]) & (place < width) & (cut[0] > 0)
    return [tf.where(inside, column, tf.zeros([], column.dtype)) for column in cut]


def _uniform(seed: tf.Tensor, counter: tf.Tensor) -> tf.Tensor:
    """[seeds, counters], from 0 to 1. A hash, so that a request draws the same alone as in any batch."""
    pairs = tf.stack(tf.meshgrid(seed, tf.cast(counter, tf.int64), indexing="ij"), -1)
    bits = tf.bitcast(tf.fingerprint(tf.reshape(pairs, [-1, 2])), tf.int64)
    return tf.reshape(real(bits % 2**24) / 2**24, tf.shape(pairs)[:2])
