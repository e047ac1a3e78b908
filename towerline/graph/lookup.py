"""From a request's text to the indexes that the graph works in."""

from collections.abc import Iterable

import numpy as np

from towerline.features import tokens
from towerline.features.transform import Transform
from towerline.graph.config import ServingConfig
from towerline.graph.eligibility import Filters
from towerline.graph.reader import Asker, Events
from towerline.graph.tensors import Held
from towerline.runtime.tensorflow import tf
from towerline.state.catalogue import Tags
from towerline.state.log import Log
from towerline.tables.events import CLICK, DISMISS, EVENTS, IMPRESSION, RATING, VIEW

Request = dict[str, tf.Tensor]
_LANGUAGE = "language="


def table(names: Iterable[str], indexes: Iterable[int], unknown: int) -> tf.lookup.StaticHashTable:
    """A table in which "" is 0."""
    entries = dict(zip(names, indexes, strict=True)) | {"": 0}
    values = np.fromiter(entries.values(), np.int32)
    return tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer([*entries], values), unknown)


def batch_size(request: Request) -> tf.Tensor:
    firsts = np.cumsum([0, *(value.shape.rank for value in request.values())])[:-1]
    return tf.reduce_max(tf.gather(tf.concat([tf.shape(value) for value in request.values()], 0), firsts))


def spread(value: tf.Tensor, rows: tf.Tensor) -> tf.Tensor:
    """An input with a row for each of the batch, where it came with one for all."""
    shape = tf.shape(value)
    return tf.broadcast_to(value, tf.where(np.arange(value.shape.rank) == 0, rows, shape))


def clock(now: tf.Tensor) -> tf.Tensor:
    return tf.where(now == 0, tf.timestamp(), tf.cast(now, tf.float64))


class Items(tf.Module):
    """Item ids, and the names that filters and interests use."""

    def __init__(self, item_ids: np.ndarray, tags: Tags, serving: ServingConfig) -> None:
        self.index = table(item_ids, range(len(item_ids)), 0)
        self._held = Held({"ids": item_ids})
        named = [(name, n) for n, name in enumerate(tags.names) if name.startswith((_LANGUAGE, tokens.CATEGORY))]
        named += [(f"context={name}", n) for n, name in enumerate(serving.contexts, 1)]
        named += [(tokens.INTEREST + name, n) for name, n in tags.interests().items()]
        self._names = table((name for name, _ in named), (n for _, n in named), -1)

    def ids(self, indexes: tf.Tensor) -> tf.Tensor:
        return tf.gather(self._held.read().ids, indexes)

    def named(self, prefix: str, values: tf.Tensor) -> tf.Tensor:
        """0 for "", and -1 for what the release does not know."""
        return tf.where(values == "", 0, self._names.lookup(prefix + values))

    def interests(self, values: tf.Tensor) -> tf.Tensor:
        return tf.nn.relu(self.named(tokens.INTEREST, tf.strings.lower(values)))

    def filters(self, request: Request, rows: tf.Tensor) -> Filters:
        found = Filters(
            **{name: self.index.lookup(request[name]) for name in ("exclude", "blocked", "allow")},
            allow_all=tf.reduce_all(request["allow"] == "", 1),
            language=self.named(_LANGUAGE, request["language"]),
            category=self.named(tokens.CATEGORY, request["category"]),
            context=self.named("context=", request["context"]),
        )
        return Filters(*(spread(value, rows) for value in found))


class Users(tf.Module):
    """User ids, and what a request says of its user."""

    def __init__(self, log: Log, items: Items, transform: Transform | None) -> None:
        self.index = table(log.user_ids, range(len(log.user_ids)), 0)
        self._held = Held({"ids": log.user_ids})
        self._kinds = table(EVENTS, range(1, len(EVENTS) + 1), -1)
        self._items = items
        known = transform.vocabulary("token") if transform else np.array([], object)
        self._tokens = table((token.decode() for token in known), range(len(known)), 0)
        labels = log.labels
        self._labels = tuple(labels.evidence[name].label for name in EVENTS)
        self._scale, self._positive_rating = labels.rating_scale, labels.positive_rating

    def ids(self, indexes: tf.Tensor) -> tf.Tensor:
        return tf.gather(self._held.read().ids, indexes)

    def asker(self, request: Request, rows: tf.Tensor) -> Asker:
        now = spread(clock(request["now"]), rows)
        attributes, interests = request["attributes"], request["interests"]
        # Only a language is "language=...", so no other attribute finds a name.
        spoken = tf.where(tf.strings.substr(attributes, 0, len(_LANGUAGE)) == _LANGUAGE, attributes, "")
        rest = {
            "user": self.index.lookup(request["user_id"]),
            "attributes": self._tokens.lookup(attributes),
            "interests": self._tokens.lookup(tokens.INTEREST + interests),
            "interest_tags": self._items.interests(interests),
            "language": tf.nn.relu(tf.reduce_max(self._items.named("", spoken), 1)),
            "age": request["age"],
        }
        return Asker(events=self._events(request, now), now=now, **{k: spread(v, rows) for k, v in rest.items()})

    def _events(self, request: Request, now: tf.Tensor) -> Events:
        """Labelled as the labeling step would. An unknown item or kind of event is left out."""
        item = spread(self._items.index.lookup(request["history_item"]), tf.size(now))
        code, time, value = (
            tf.broadcast_to(each, tf.shape(item))
            for each in (
                self._kinds.lookup(request["history_event"]),
                request["history_time"],
                request["history_value"],
            )
        )
        kind = tf.where(code > 0, code - 1, CLICK)
        low, high = self._scale
        rated = (kind == RATING) & (value >= low) & (value <= high)
        label = tf.where((kind == VIEW) & (value >= 0) & (value <= 1), value, tf.gather(self._labels, kind))
        label = tf.where(rated, (value - low) / (high - low), label)
        engaged = (kind != DISMISS) & (kind != IMPRESSION)
        return Events(
            item=tf.where(code < 0, 0, item),
            kind=kind,
            label=label,
            positive=tf.where(kind == RATING, label >= self._positive_rating - 1e-6, engaged),
            time=tf.where(time == 0, now[:, None], tf.cast(time, tf.float64)),
        )
