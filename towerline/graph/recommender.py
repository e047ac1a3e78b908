"""Weights and state joined into recommendations, over indexes. The exported signatures add only ids."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from towerline.content import fit as content
from towerline.features import encoded
from towerline.graph import candidates, eligibility, reader, signals, vector_rule
from towerline.graph.config import ServingConfig
from towerline.graph.eligibility import Filters
from towerline.graph.reader import Asker, Reader
from towerline.graph.taste import Taste, taste
from towerline.graph.tensors import LOWEST, Held, Ranking, Values, best, matches, real, shared
from towerline.inputs import Inputs
from towerline.ranking.model import Ranker
from towerline.runtime.tensorflow import tf
from towerline.state.build import State, build, item_signal_names
from towerline.state.catalogue import Tags, catalogue
from towerline.state.log import Log
from towerline.times import DAY
from towerline.towers.model import Towers, rows_or_zero
from towerline.weights import JUDGED_TOWERS, Card


class Person(NamedTuple):
    """A batch of users, with all that scoring needs of them. `vectors` is [users, 2, width]: `feed` and `next`."""

    reader: Reader
    taste: Taste
    vectors: tf.Tensor


class Recommender:
    """`judged` takes the towers from before catch-up. Call `move_to` before anything else."""

    def __init__(
        self, weights: Path, inputs: Inputs, log: Log, serving: ServingConfig, *, judged: bool = False
    ) -> None:
        self.card, self.log, self.serving = Card.read(weights), log, serving
        self.horizon = self.card.horizon.total_seconds() if self.card.horizon else DAY
        self.content = content.read_config(weights)
        self.text = content.text_vectors(weights, inputs)
        self.tags = Tags.of(log.items)
        narrow = content.narrow(weights, self.text)
        self.towers, vector = None, None
        extra = {"tower_categories": np.zeros((len(narrow), 1), np.int32)}
        if self.card.towers_until and self.card.trained_through:
            self.towers = Towers.load(
                weights, JUDGED_TOWERS if judged and (weights / JUDGED_TOWERS).exists() else "towers"
            )
            learned = self.card.towers_until if judged else self.card.trained_through
            transform = self.towers.transform
            self._age_scaling = transform.age_scaling()
            items = encoded.items(log, transform, self.towers.vocabularies["category"], narrow, learned.timestamp())
            vector, extra["tower_categories"] = self.towers.item_vectors(items), items.categories
            identity = self.towers.user_ids.numpy()
            extra["identity"] = (
                rows_or_zero(identity, transform.apply("user", log.user_ids)) if len(identity) > 1 else identity
            )
        self.catalogue = catalogue(log, self.tags, narrow, vector, self.content, serving)
        self.items = Held(vars(self.catalogue) | candidates.searchable(self.catalogue.vector) | extra)
        self.width = self.catalogue.vector.shape[1]

        self._item_signals = item_signal_names(log)
        self._on_vectors = bool(self.towers and self.towers.preset.ranker == "vectors")
        products = [f"vectors/{n}" for n in range(2 * self.width * self._on_vectors)]
        self.ranker = Ranker([*signals.OF_PAIR, *self._item_signals, *signals.OF_USER, *products])
        self.sources = tf.Variable(np.ones(len(candidates.SOURCES), np.int32), trainable=False)
        if (weights / "ranker").exists():
            self.use_sources(self.ranker.load(weights / "ranker"))
        else:
            self.ranker.fix("retrieval" if self.towers else "content")
        self.held: Held | None = None
        self.vectors = self.catalogue.vector
        self.rule: vector_rule.Applied | None = None
        self._trace_anew()

    def _trace_anew(self) -> None:
        self.eligible, self.person, self.signals = shared(self._eligible), shared(self._person), shared(self._signals)

    def follow_vector_rule(self, users: np.ndarray, known: np.ndarray) -> None:
        """If it is configured, move `users` [users, 2, width] and items by the feedback that the weights lack."""
        if not (rule := self.serving.vector_rule):
            return
        since = self.card.trained_through.timestamp() if self.card.trained_through else self.log.as_of
        rows = self.log.seen.between(since, self.log.as_of)
        of_users, of_items = vector_rule.shifts(
            rule, rows[np.isinf(rows.until) & (rows.user > 0)], users[:, 0], self.catalogue.vector
        )
        self.vectors = (self.catalogue.vector + of_items).astype(np.float32)
        mean = users[known].sum(axis=0) / max(known.sum(), 1)
        self.rule = vector_rule.Applied(rule, of_users, mean, known, self.vectors)
        self._trace_anew()

    def use_sources(self, names: tuple[str, ...]) -> None:
        self.sources.assign([int(name in names) for name in candidates.SOURCES])

    def move_to(self, time: float, users: np.ndarray | None = None) -> None:
        """Build state as of `time`, with the histories of `users` or of all."""
        transform = self.towers.transform if self.towers else None
        self.state: State = build(self.log, self.tags, transform, time, self.horizon, self.card.repeats, users)
        if self.held is None:
            self.held = Held(vars(self.state))
        else:
            self.held.assign(vars(self.state))

    def tracked(self) -> list[object]:
        """Everything with variables or tables that the functions below read."""
        towers = [self.towers.shared] if self.towers else []
        return [self.items, self.held, self.ranker, self.sources, *towers, *([self.rule] if self.rule else [])]

    def tensors(self) -> tuple[Values, Values]:
        assert self.held
        return self.items.read(self.rule.moved if self.rule else None), self.held.read()

    def _eligible(self, asker: Asker, filters: Filters) -> tf.Tensor:
        items, state = self.tensors()
        return eligibility.eligible(items, asker.now, filters, reader.barred(state, asker, self.card.repeats))

    def _person(self, asker: Asker) -> Person:
        # The user's side reads the items' vectors from before the vector rule.
        items, state = self.items.read(), self.tensors()[1]
        read = reader.read(state, asker)
        tasted = taste(read, items, state, self.horizon)
        if self.towers:
            identity = tf.gather(items.identity, tf.minimum(read.user, tf.shape(items.identity)[0] - 1))
            slope, offset = self._age_scaling
            steps = reader.steps(read, items, identity, read.age * slope + offset)
            trunk = self.towers.trunk(steps, last=True)[:, 0]
            idle = read.time - read.history.time[:, -1] > self.log.labels.visit_gap.total_seconds()
            feed = self.towers.feed(trunk, idle | (read.history.item[:, -1] == 0))
            vectors = tf.stack([feed, self.towers.next(trunk)], 1)
            vectors *= tf.exp(self.towers.log_scale) if self.towers.preset.unit_length else 1
        else:
            vectors = tf.stack([tasted.content, tasted.last + 0.25 * tasted.content], 1)
        return Person(read, tasted, self.rule(vectors, read, items.vector) if self.rule else vectors)

    def retrieve(
        self, vector: tf.Tensor, eligible: tf.Tensor, context: tf.Tensor, shortlist: tf.Tensor, depth: tf.Tensor
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """The items that score best against `vector`: enough for the ranker, and at least `depth`."""
        items, state = self.tensors()

        def score(chosen: tf.Tensor | None) -> tf.Tensor:
            scores = candidates.products(vector, items, chosen)
            if (self.catalogue.preference != 1).any():
                scores += self.preferred(candidates.of_items(tf.range(len(self.vectors)), chosen), context)
            if self.towers:
                return scores
            # Content alone cannot order the catalogue for someone of whom nothing is known.
            trending = 0.02 * state.item_signals[:, self._item_signals.index("trending/1")]
            return scores + candidates.of_items(trending, chosen)

        return candidates.nearest(score, eligible, shortlist, tf.maximum(depth, candidates.FROM_TOWERS), depth)

    def candidates(self, person: Person, eligible: tf.Tensor, retrieved: tf.Tensor) -> tf.Tensor:
        return candidates.candidates(
            candidates.Search(eligible, retrieved, person.taste, *self.tensors()), self.sources
        )

    def _signals(self, person: Person, chosen: tf.Tensor) -> tf.Tensor:
        """[users, chosen, signals], for items that rise along each row."""
        items, state = self.tensors()
        own, typical = person.vectors[:, :1], self.towers.typical if self.towers else 0.0
        vectors = tf.concat([person.vectors, typical * tf.abs(tf.sign(own))], 1)
        found = signals.signals(
            chosen, person.reader, person.taste, vectors, items, state, self.horizon, self._item_signals
        )
        if self._on_vectors:
            vector = tf.gather(items.vector, chosen)
            found = tf.concat([found, vector * own, vector], -1)
        return tf.ensure_shape(found, [None, None, len(self.ranker.signals)])

    def scores(self, person: Person, chosen: tf.Tensor, context: tf.Tensor) -> tf.Tensor:
        """The ranker's scores of `chosen`, which rise along each row."""
        scores = self.ranker(self.signals(person, chosen)) + self.preferred(chosen, context)
        return tf.where(chosen > 0, scores, LOWEST)

    def feed(
        self, person: Person, eligible: tf.Tensor, context: tf.Tensor, shortlist: tf.Tensor, depth: tf.Tensor
    ) -> Ranking:
        """The ranked candidates and then, so that lists are full and pages agree, the rest in the towers' order."""
        retrieved, _ = self.retrieve(person.vectors[:, 0], eligible, context, shortlist, depth)
        chosen = self.candidates(person, eligible, retrieved)
        scores, ranked = self.scores(person, chosen, context), tf.reduce_sum(tf.sign(chosen), 1)
        worst = tf.reduce_min(tf.where(chosen > 0, scores, 1e4), 1, keepdims=True)
        behind = tf.where(ranked[:, None] > 0, worst, 0) - 1 - 0.001 * real(tf.range(tf.shape(retrieved)[1]))
        behind = tf.where((retrieved > 0) & ~matches(chosen, retrieved)[1], behind, LOWEST)
        both = tf.concat([scores, behind], 1)
        return Ranking(*best(both, tf.maximum(depth, tf.shape(chosen)[1]), tf.concat([chosen, retrieved], 1)), ranked)

    def next(
        self, person: Person, eligible: tf.Tensor, context: tf.Tensor, shortlist: tf.Tensor, depth: tf.Tensor
    ) -> Ranking:
        items, scores = self.retrieve(person.vectors[:, 1], eligible, context, shortlist, depth)
        return Ranking(items, scores, tf.minimum(tf.reduce_sum(tf.sign(items), 1), candidates.FROM_TOWERS))

    def preferred(self, chosen: tf.Tensor, context: tf.Tensor) -> tf.Tensor:
        """What the preference for their types adds to these items' scores."""
        preference = self.items.read().preference
        cell = tf.maximum(context, 0)[:, None] * tf.shape(preference)[1] + chosen
        return tf.math.log(tf.gather(tf.reshape(preference, [-1]), cell))
