"""A model put back at past times, to ask the serving graph what it would have recommended then."""

import contextlib
from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path

import numpy as np

from towerline.arrays.lengths import unit
from towerline.graph import eligibility, reader
from towerline.graph.candidates import SOURCES
from towerline.graph.config import ServingConfig
from towerline.graph.recommender import Person, Recommender
from towerline.graph.signatures import CALLS_AT_ONCE, rows_at_once
from towerline.graph.tensors import distinct, matches, pick
from towerline.inputs import Inputs
from towerline.runtime.tensorflow import tf
from towerline.runtime.threads import overlapped
from towerline.state.build import State
from towerline.state.log import Log

_ROW, _ROWS, _NUMBER = (tf.TensorSpec(shape, tf.int32) for shape in ([None], [None, None], []))
_RANDOM_DRAWS = 4
_WORTH_SPLITTING = 64  # Users.


class Replay:
    """Uses the towers from before catch-up, unless told otherwise. Users and items are indexes of the log."""

    def __init__(
        self, weights: Path, inputs: Inputs, log: Log, *, judged: bool = True, serving: ServingConfig | None = None
    ) -> None:
        self.recommender = Recommender(weights, inputs, log, serving or ServingConfig(), judged=judged)
        self._now = tf.Variable(0.0, dtype=tf.float64)
        self._batch = rows_at_once(len(log.item_ids))
        self._random = np.random.default_rng(0)
        self._trace_anew()

    def _trace_anew(self) -> None:
        self._lists, self._examples = (_traced(f, _ROW, _ROWS, _NUMBER, _NUMBER) for f in (self._list, self._example))
        self._scores, self._eligible, self._vectors = (
            _traced(f, _ROW, _ROWS) for f in (self._score, self._keep, self._vector)
        )

    @cached_property
    def sketch(self) -> np.ndarray:
        """What each item is about, at length 1."""
        return unit(np.concatenate([self.recommender.catalogue.text, self.recommender.catalogue.tags], 1))

    @property
    def state(self) -> State:
        return self.recommender.state

    def move_to(self, time: float, users: np.ndarray | None = None) -> None:
        """Rebuild state. Naming the (sorted) `users` who will be asked about saves time."""
        self.recommender.move_to(time, users)
        self._now.assign(time)

    def lists(self, users: np.ndarray, k: int, scorer: str, history: np.ndarray | None = None) -> np.ndarray:
        """[users, k], padded with 0. `scorer` is "feed", "next", "random", or one of the ranker's fixed scorers."""
        if scorer == "random":
            return self._at_random(users, k)
        with contextlib.nullcontext() if scorer in ("feed", "next") else self._fixed(scorer):
            (found,) = self._in_batches(self._lists, users, history, k, int(scorer == "next"))
        return np.pad(found, ((0, 0), (0, k - found.shape[1])))

    def scores(self, users: np.ndarray, items: np.ndarray) -> np.ndarray:
        """The feed's scores of `items` [users, n], whether they are eligible or not."""
        return self._in_batches(self._scores, users, items)[0]

    def vectors(self, users: np.ndarray) -> np.ndarray:
        """[users, 2, width]: the towers' `feed` and `next`."""
        return self._in_batches(self._vectors, users, None)[0]

    def follow_vector_rule(self, users: np.ndarray, known: np.ndarray) -> None:
        """As the recommender's own, after which the graph is another."""
        self.recommender.follow_vector_rule(users, known)
        if self.recommender.rule:
            self._trace_anew()

    def examples(self, users: np.ndarray, *, towers: bool) -> list[np.ndarray]:
        """Each user's candidates [users, n] and their signals, with the towers or as if there were none."""
        return self._in_batches(self._examples, users, None, 1, int(towers))

    def eligible(self, users: np.ndarray, items: np.ndarray) -> np.ndarray:
        """`items` [users, n], with 0 for those that a user may not be shown."""
        return self._in_batches(self._eligible, users, items)[0]

    @contextlib.contextmanager
    def _fixed(self, scorer: str) -> Iterator[None]:
        model = self.recommender
        weights, sources = model.ranker.parameters.values(), model.sources.numpy()
        model.ranker.fix(scorer)
        # A baseline takes nothing from the towers but the tail of a long list.
        model.use_sources(tuple(name for name in SOURCES if name != "towers" or scorer == "retrieval"))
        try:
            yield
        finally:
            model.ranker.parameters.assign(weights)
            model.sources.assign(sources)

    def _at_random(self, users: np.ndarray, k: int) -> np.ndarray:
        count = len(self.recommender.log.item_ids)
        drawn = np.array(
            [self._random.choice(count, min(count, _RANDOM_DRAWS * k + 1_000), replace=False) for _ in users]
        )
        kept = self.eligible(users, drawn)
        first = np.take_along_axis(kept, np.argsort(kept == 0, axis=1, kind="stable"), 1)[:, :k]
        return np.pad(first, ((0, 0), (0, k - first.shape[1])))

    def _in_batches(
        self,
        function: tf.types.experimental.PolymorphicFunction,
        users: np.ndarray,
        items: np.ndarray | None,
        *rest: int,
    ) -> list[np.ndarray]:
        """Users of like history length go together, since a batch costs what its longest does."""
        rows = np.zeros((len(users), 0), np.int32) if items is None else items
        order = np.argsort(self.state.user_events[users], kind="stable")
        batches = max(-(-len(users) // self._batch), CALLS_AT_ONCE if len(users) >= _WORTH_SPLITTING else 1)
        traced = function.get_concrete_function()

        def call(some: np.ndarray) -> list[np.ndarray]:
            given = (tf.constant(each, tf.int32) for each in (users[some], rows[some], *rest))
            return [each.numpy() for each in traced(*given)]

        parts = overlapped(call, np.array_split(order, batches), CALLS_AT_ONCE)
        return [_stacked(list(each))[np.argsort(order)] for each in zip(*parts, strict=True)]

    def _asker(self, user: tf.Tensor, clicks: tf.Tensor) -> reader.Asker:
        return reader.stored_asker(user, clicks, tf.fill(tf.shape(user), self._now.value()))

    def _person(self, user: tf.Tensor, clicks: tf.Tensor) -> tuple[Person, tf.Tensor]:
        asker = self._asker(user, clicks)
        return self.recommender.person(asker), self.recommender.eligible(asker, eligibility.unfiltered(user))

    def _list(self, user: tf.Tensor, clicks: tf.Tensor, k: tf.Tensor, following: tf.Tensor) -> list[tf.Tensor]:
        asked = *self._person(user, clicks), tf.zeros_like(user), tf.zeros_like(user)[:, None], k
        found = tf.cond(
            following > 0, lambda: self.recommender.next(*asked).items, lambda: self.recommender.feed(*asked).items
        )
        return [found[:, :k]]

    def _example(self, user: tf.Tensor, clicks: tf.Tensor, k: tf.Tensor, towers: tf.Tensor) -> list[tf.Tensor]:
        person, eligible = self._person(user, clicks)
        nothing = tf.zeros_like(user)
        retrieved, _ = self.recommender.retrieve(person.vectors[:, 0], eligible, nothing, nothing[:, None], k)
        person = person._replace(vectors=person.vectors * tf.cast(towers, tf.float32))
        chosen = self.recommender.candidates(person, eligible, retrieved * towers)
        return [chosen, self.recommender.signals(person, chosen)]

    def _vector(self, user: tf.Tensor, clicks: tf.Tensor) -> list[tf.Tensor]:
        return [self.recommender.person(self._asker(user, clicks)).vectors]

    def _score(self, user: tf.Tensor, items: tf.Tensor) -> list[tf.Tensor]:
        rising = distinct(items)
        scores = self.recommender.ranker(
            self.recommender.signals(self.recommender.person(self._asker(user, items[:, :0])), rising)
        )
        return [pick(scores, matches(rising, items)[0])]

    def _keep(self, user: tf.Tensor, items: tf.Tensor) -> list[tf.Tensor]:
        asker = self._asker(user, items[:, :0])
        return [tf.where(pick(self.recommender.eligible(asker, eligibility.unfiltered(user)), items), items, 0)]


def _traced(
    function: Callable[..., list[tf.Tensor]], *specs: tf.TensorSpec
) -> tf.types.experimental.PolymorphicFunction:
    return tf.function(function, input_signature=specs, autograph=False)


def _stacked(parts: list[np.ndarray]) -> np.ndarray:
    """One on top of another, padded on the right to the widest."""
    stacked = np.zeros(
        (sum(map(len, parts)), max(part.shape[1] for part in parts), *parts[0].shape[2:]), parts[0].dtype
    )
    for part, end in zip(parts, np.cumsum([len(part) for part in parts]), strict=True):
        stacked[end - len(part) : end, : part.shape[1]] = part
    return stacked
