"""One batch of users as the graph sees them: what state holds, joined with what the request brings."""

from typing import NamedTuple

from towerline.graph.tensors import Values, cells, last_rows, pick, real
from towerline.runtime.tensorflow import tf
from towerline.state.build import HISTORY
from towerline.tables.events import CLICK, DISMISS, IMPRESSION
from towerline.times import DAY
from towerline.towers.encoders import START, Histories
from towerline.towers.model import STEPS


class Events(NamedTuple):
    """[users, events], oldest first. Item 0 pads."""

    item: tf.Tensor
    kind: tf.Tensor
    label: tf.Tensor
    positive: tf.Tensor
    time: tf.Tensor


class Asker(NamedTuple):
    """Who a request is for, in indexes. Given attributes, interests, language and age replace the stored ones."""

    user: tf.Tensor
    events: Events
    attributes: tf.Tensor
    interests: tf.Tensor
    interest_tags: tf.Tensor
    language: tf.Tensor
    age: tf.Tensor
    now: tf.Tensor


class Reader(NamedTuple):
    """The users with all their events. `history` is padded on the left and has at least one column."""

    user: tf.Tensor
    history: Events
    count: tf.Tensor
    live: Events
    shown_item: tf.Tensor
    shown_time: tf.Tensor
    tokens: tf.Tensor
    interest_tags: tf.Tensor
    language: tf.Tensor
    age: tf.Tensor
    time: tf.Tensor  # The later of the state's time and the user's last event.


def stored_asker(user: tf.Tensor, clicks: tf.Tensor, now: tf.Tensor) -> Asker:
    """Users as the state holds them, after `clicks` [users, events] at `now` [users]."""
    nothing, ones = tf.zeros_like(user)[:, None], tf.ones_like(clicks)
    events = Events(clicks, ones * CLICK, real(ones) * 0.75, clicks > 0, tf.cast(ones, tf.float64) * now[:, None])
    return Asker(user, events, nothing, nothing, nothing, nothing[:, 0], real(nothing[:, 0]), now)


def read(state: Values, asker: Asker) -> Reader:
    user, live = asker.user, asker.events
    positions = tf.pad(last_rows(state.history_offsets, user), [[0, 0], [1, 0]])
    stored = [tf.gather(getattr(state, f"history_{name}"), positions) for name in Events._fields]
    engaged = live._replace(item=tf.where(live.kind == IMPRESSION, 0, live.item))
    joined = Events(*(tf.concat(pair, 1) for pair in zip(stored, engaged, strict=True)))
    # The last real events, moved to the right.
    rank = tf.range(1, tf.shape(joined.item)[1] + 1) * tf.sign(joined.item)
    width = tf.clip_by_value(tf.reduce_max(tf.reduce_sum(tf.sign(joined.item), 1)) + 1, 1, HISTORY)
    order = tf.reverse(tf.math.top_k(rank, width).indices, [1])
    history = Events(*(pick(column, order) for column in joined))
    history = history._replace(positive=history.positive & (history.item > 0))
    shown = last_rows(state.shown_offsets, user)

    def either(name: str, given: tf.Tensor) -> tf.Tensor:
        own = getattr(asker, name)
        return tf.concat([own, tf.gather(getattr(state, name), user) * tf.cast(~given, tf.int32)[:, None]], 1)

    interested = tf.reduce_any(asker.interests > 0, 1) | tf.reduce_any(asker.interest_tags > 0, 1)
    described = tf.reduce_any(asker.attributes > 0, 1)
    return Reader(
        user=user,
        history=history,
        count=real(tf.gather(state.user_events, user) + tf.reduce_sum(tf.sign(engaged.item), 1)),
        live=engaged,
        shown_item=tf.concat([tf.gather(state.shown_item, shown), live.item - engaged.item], 1),
        shown_time=tf.concat([tf.gather(state.shown_time, shown), live.time], 1),
        tokens=tf.concat([either("attributes", described), either("interests", interested)], 1),
        interest_tags=either("interest_tags", interested),
        language=tf.where(asker.language > 0, asker.language, tf.gather(state.language, user)),
        age=tf.where(asker.age > 0, asker.age, tf.gather(state.age, user)),
        time=tf.maximum(state.time, history.time[:, -1] * tf.cast(history.item[:, -1] > 0, tf.float64)),
    )


def barred(state: Values, asker: Asker, repeats: bool) -> tf.Tensor:
    """What each user has seen or, with repeats, dismissed, as (row, item) pairs."""
    spans = tf.ragged.range(
        tf.gather(state.barred_offsets, asker.user), tf.gather(state.barred_offsets, asker.user + 1)
    )
    pairs = tf.stack([tf.cast(spans.value_rowids(), tf.int32), tf.gather(state.barred_item, spans.values)], 1)
    kind = asker.events.kind
    brought = tf.where(kind == DISMISS if repeats else kind != IMPRESSION, asker.events.item, 0)
    return tf.concat([pairs, cells(brought)], 0)


def steps(reader: Reader, items: Values, identity: tf.Tensor, standard_age: tf.Tensor) -> Histories:
    """The user tower's input: one row a user, whose blank opening step is the last of its padding."""
    history = reader.history
    present = history.item > 0
    before = tf.pad(history.time, [[0, 0], [1, 0]])[:, :-1]
    gap = tf.where(tf.pad(present, [[0, 0], [1, 0]])[:, :-1], tf.nn.relu(real(history.time - before)), 0)
    item, kind, label, positive, time, gap, present = (column[:, -STEPS:] for column in (*history, gap, present))
    width, zeros = tf.shape(item)[1], tf.zeros_like(item)
    opening = tf.maximum(width - tf.reduce_sum(tf.cast(present, tf.int32), 1) - 1, 0)[:, None]
    return Histories(
        identity=identity,
        tokens=reader.tokens,
        age=reader.age,
        standard_age=standard_age,
        owner=zeros + tf.range(tf.shape(item)[0])[:, None],
        start=tf.minimum(opening, tf.range(width)),
        vector=tf.gather(items.vector, item),
        categories=tf.gather(items.tower_categories, item),
        kind=tf.where(present, kind, START),
        label=tf.where(present, label, 0),
        positive=positive,
        count=tf.nn.relu(reader.count[:, None] - real(tf.range(width - 1, -1, -1))),
        gap=gap,
        day=real(time / DAY),
        asked=real(zeros) + real(reader.time / DAY)[:, None],
    )
