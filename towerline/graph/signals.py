"""The signals that the ranker scores a candidate from. None depends on which other candidates there are.

A name is "group/signal"; explanations and the report add signals up by group.
"""

from towerline.graph.reader import Reader
from towerline.graph.taste import SPANS, Taste
from towerline.graph.tensors import Values, pick, real, sums_by_item
from towerline.runtime.tensorflow import tf
from towerline.state import cohorts

_PROFILES = (*SPANS, "disliked")
_HABITS = ("trending/4", "age/published")

OF_PAIR = (
    "towers/feed",
    "towers/next",
    "towers/typical",
    *(f"cohort/{half_life}" for half_life in cohorts.HALF_LIVES),
    *(f"covisited/{span}" for span in SPANS),
    "covisited/neighbours",
    "covisited/busy",
    *(f"text/{name}" for name in _PROFILES),
    "text/closest",
    *(f"tags/{name}" for name in _PROFILES),
    "interests/tags",
    "interests/language",
    "ignored/times",
    "ignored/lately",
    "repeats/times",
    "repeats/lately",
    "age/since last visit",
)
OF_USER = (
    "activity/towers",
    "activity/new",
    "activity/events",
    "activity/lately",
    "activity/just now",
    "activity/idle",
    "activity/tenure",
    "activity/shown",
    "activity/likes popular",
    "activity/likes fresh",
)


def signals(
    candidates: tf.Tensor,
    reader: Reader,
    taste: Taste,
    vectors: tf.Tensor,
    items: Values,
    state: Values,
    horizon: float,
    item_signals: list[str],
) -> tf.Tensor:
    """[users, candidates, signals]: OF_PAIR, the item's own, and OF_USER. Candidates rise along each row.

    `vectors` is [users, 3, width]: `feed`, `next` and a typical `feed`, or zeros where the towers are not to be used.
    """
    history, positive = reader.history, real(reader.history.positive)
    towered = real(tf.reduce_any(vectors != 0, [1, 2]))
    # As a log share among the busiest items, which is comparable from user to user.
    busiest = tf.gather(items.vector, state.head[:512])
    level = tf.reduce_logsumexp(tf.matmul(tf.reshape(vectors, [-1, tf.shape(vectors)[2]]), busiest, False, True), -1)
    towers = _dots(tf.gather(items.vector, candidates), vectors)
    towers = (towers - tf.reshape(level, [-1, 1, 3]) + 6) * towered[:, None, None]

    own_taste = tf.math.l2_normalize(
        tf.reduce_sum(tf.gather(state.taste_part, history.item) * positive[..., None], 1), -1
    )
    cohort = tf.reshape(tf.gather(state.cohort, candidates), [tf.shape(candidates)[0], -1, cohorts.WIDTH])
    cohort = tf.reshape(tf.linalg.matvec(cohort, own_taste), [tf.shape(candidates)[0], -1, len(cohorts.HALF_LIVES)])

    place = tf.gather(state.head_place, candidates)
    head = tf.math.asinh(tf.transpose(tf.gather(taste.head, place, axis=2, batch_dims=1), [0, 2, 1]))
    flat = [tf.shape(candidates)[0], -1]
    (near,) = sums_by_item(candidates, tf.reshape(taste.neighbours, flat), [tf.reshape(taste.neighbour_strength, flat)])

    text = _dots(tf.gather(items.text, candidates), tf.concat([taste.text, taste.latest_text], 1))
    tags = _dots(tf.gather(items.tags, candidates), taste.tags)
    language = tf.gather(items.language, candidates)
    spoken = tf.where(
        reader.language > 0,
        reader.language,
        pick(tf.gather(items.language, tf.where(history.positive, history.item, 0)), tf.argmax(taste.weights[:, 2], 1)),
    )

    shown_age = tf.nn.relu(real((reader.time[:, None] - reader.shown_time) / horizon))
    shown = real(reader.shown_item > 0)
    ignored = sums_by_item(candidates, reader.shown_item, [shown, 0.5 ** (shown_age * 4)])
    again = sums_by_item(candidates, history.item, [positive, positive * 0.5 ** (taste.age / 2)])

    known = history.item[:, -1] > 0
    idle = tf.where(known, tf.math.log(tf.minimum(taste.age[:, -1], 1_000) + 0.01), 0)
    own = tf.gather(state.item_signals, candidates)
    popular, published = map(item_signals.index, _HABITS)
    waited = tf.math.log(
        tf.clip_by_value(real((history.time - tf.gather(state.born, history.item)) / horizon), 0, 1_000) + 0.01
    )

    def habit(values: tf.Tensor) -> tf.Tensor:
        return tf.reduce_sum(values * taste.weights[:, 1], 1) / (tf.reduce_sum(taste.weights[:, 1], 1) + 1e-3)

    of_user = [
        towered,
        real(~known),
        tf.math.log1p(reader.count),
        tf.math.log1p(tf.reduce_sum(positive * 0.5 ** (taste.age / 8), 1)),
        tf.math.log1p(tf.reduce_sum(positive * 0.5 ** (taste.age * 2), 1)),
        idle,
        tf.math.log1p(tf.reduce_max(taste.age * positive, 1)),
        tf.math.log1p(tf.reduce_sum(shown * 0.5**shown_age, 1)),
        habit(tf.gather(state.item_signals, history.item)[..., popular] + 7),
        habit(waited),
    ]

    def columns(*each: tf.Tensor) -> tf.Tensor:
        return tf.stack(each, -1)

    return tf.concat(
        [
            towers,
            cohort,
            head,
            columns(tf.math.log1p(near * 50), real(place > 0)),
            text[..., : len(_PROFILES)],
            tf.reduce_max(text[..., len(_PROFILES) :], -1, keepdims=True),
            tags,
            columns(
                real((language > 0) & (spoken[:, None] > 0) & (language != spoken[:, None])),
                *map(tf.math.log1p, ignored + again),
                tf.tanh(idle[:, None] - own[..., published]) * real(known)[:, None],
            ),
            own,
            tf.broadcast_to(columns(*of_user)[:, None], tf.concat([tf.shape(candidates), [len(OF_USER)]], 0)),
        ],
        -1,
    )


def _dots(of_items: tf.Tensor, of_user: tf.Tensor) -> tf.Tensor:
    """[users, candidates, n] from [users, candidates, width] and [users, n, width], quicker than a batched product."""
    return tf.transpose(tf.linalg.matvec(of_items[:, None], of_user), [0, 2, 1])
