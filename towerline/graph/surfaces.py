"""The exported signatures, as `towerline.graph.signatures` describes them: ids in, ids out."""

from collections.abc import Callable
from functools import partial

import numpy as np

from towerline.graph import candidates, eligibility, lookup, reranking
from towerline.graph.config import Reranking
from towerline.graph.eligibility import Filters
from towerline.graph.likeness import Likeness
from towerline.graph.lookup import Request, batch_size, spread
from towerline.graph.reader import Asker, Events, stored_asker
from towerline.graph.recommender import Recommender
from towerline.graph.signatures import FILTERS, MAX_DEPTH, RERANKING, USER
from towerline.graph.taste import sketches
from towerline.graph.tensors import LOWEST, Held, Ranking, best, best_of_many, distinct, pick, real, shared
from towerline.runtime.tensorflow import tf
from towerline.times import DAY

Outputs = dict[str, tf.Tensor]
_BECAUSE = 5


def _only(request: Request, names: dict) -> Request:
    return {name: request[name] for name in names}


def _page(request: Request, rows: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    """Each row's offset and k, and how deep the deepest page goes."""
    offset = tf.clip_by_value(spread(request["offset"], rows), 0, MAX_DEPTH)
    k = tf.clip_by_value(spread(request["k"], rows), 0, MAX_DEPTH - offset)
    return offset, k, tf.maximum(tf.reduce_max(offset + k), 1)


def _without(filters: Filters, item: tf.Tensor) -> Filters:
    return filters._replace(exclude=tf.concat([filters.exclude, item[:, None]], 1))


def _listed(items: lookup.Items, found: tuple[tf.Tensor, tf.Tensor], request: Request) -> Outputs:
    chosen, scores = reranking.page(found, *_page(request, tf.shape(found[0])[0])[:2])
    return {"item_id": items.ids(chosen), "score": scores}


class ContentSurfaces:
    """The content model alone, which knows no users."""

    def __init__(self, model: Recommender) -> None:
        catalogue, serving = model.catalogue, model.serving
        self.items = lookup.Items(model.log.item_ids, model.tags, serving)
        self.likeness = Likeness(model.text, model.tags, serving.weights(model.content), catalogue.preference)
        self._held = Held({name: getattr(catalogue, name) for name in eligibility.OF_ITEMS})

    def tracked(self) -> list[object]:
        return [self.items, self.likeness, self._held]

    def similar(self, request: Request) -> Outputs:
        rows = batch_size(request)
        item, filters = spread(self.items.index.lookup(request["item_id"]), rows), self.items.filters(request, rows)
        interests = spread(self.items.interests(request["interests"]), rows)
        found = (item > 0) | (request["item_id"] == "")
        scores = self.likeness.to_items(item, filters.context) + self.likeness.to_interests(interests, filters.context)
        now, nothing = spread(lookup.clock(request["now"]), rows), tf.zeros([0, 2], tf.int32)
        eligible = eligibility.eligible(self._held.read(), now, _without(filters, item), nothing) & found[:, None]
        closest = best_of_many(tf.where(eligible, scores, LOWEST), _page(request, rows)[2])
        return _listed(self.items, closest, request) | {"found": found}


class Surfaces:
    """A method for each signature. `user_vectors` [users, width] is what similar users are found by."""

    def __init__(self, model: Recommender, content: ContentSurfaces, user_vectors: np.ndarray) -> None:
        self._model, self._items, self._likeness = model, content.items, content.likeness
        self._users = lookup.Users(model.log, self._items, model.towers.transform if model.towers else None)
        serving = model.serving
        settings = [serving.reranking, *(each.reranking or serving.reranking for each in serving.contexts.values())]
        self._held = Held(
            {
                "users": user_vectors,
                "length": np.linalg.norm(model.vectors, axis=1),
                **{name: np.array([getattr(each, name) for each in settings], "f4") for name in Reranking.model_fields},
            }
        )
        self._asker, self._filters = shared(self._users.asker), shared(self._items.filters)
        self._slots = shared(self._reranked)

    def tracked(self) -> list[object]:
        return [*self._model.tracked(), self._items, self._likeness, self._users, self._held]

    def feed(self, request: Request) -> Outputs:
        return self._recommended(self._model.feed, request, *self._asked(request))

    def next(self, request: Request) -> Outputs:
        asker, filters = self._asked(request)
        item = self._item(request)
        click = stored_asker(asker.user, item[:, None], asker.now).events
        asker = asker._replace(events=Events(*(tf.concat(pair, 1) for pair in zip(asker.events, click, strict=True))))
        found = (item > 0) | (request["item_id"] == "")
        filters = _without(filters, item)._replace(context=tf.where(found, filters.context, -1))
        return self._recommended(self._model.next, request, asker, filters) | {"found": found}

    def similar_by_content(self, request: Request) -> Outputs:
        item, filters, eligible = self._about_item(request)
        scores = tf.where(eligible, self._likeness.to_items(item, filters.context), LOWEST)
        closest = best_of_many(scores, _page(request, tf.size(item))[2])
        return _listed(self._items, closest, request) | {"found": item > 0}

    def similar_by_tower(self, request: Request) -> Outputs:
        item, _, eligible = self._about_item(request)
        items, lengths = self._model.tensors()[0], self._held.read().length
        own, metric = tf.gather(lengths, item)[:, None], request["metric"][:, None]

        def score(chosen: tf.Tensor | None) -> tf.Tensor:
            dot = candidates.products(tf.gather(items.vector, item), items, chosen)
            length = candidates.of_items(lengths, chosen)
            distance = tf.sqrt(tf.nn.relu(own**2 + length**2 - 2 * dot))
            cosine = tf.math.divide_no_nan(dot, own * length)
            return tf.where(metric == "dot", dot, tf.where(metric == "euclidean", -distance, cosine))

        depth = _page(request, tf.size(item))[2]
        found = candidates.nearest(score, eligible, self._shortlist(request), depth, depth)
        return _listed(self._items, found, request) | {"found": item > 0}

    def similar_users(self, request: Request) -> Outputs:
        vectors, rows = self._held.read().users, batch_size(request)
        user = spread(self._users.index.lookup(request["user_id"]), rows)
        scores = tf.matmul(tf.gather(vectors, user), vectors, transpose_b=True)
        # A user without a vector is like nobody.
        others = (scores != 0) & (tf.range(tf.shape(vectors)[0]) != user[:, None])
        offset, k, depth = _page(request, rows)
        chosen, top = reranking.page(best_of_many(tf.where(others, scores, LOWEST), depth), offset, k)
        return {"user_id": self._users.ids(chosen), "score": top, "found": pick(scores, user) > 0}

    def rank(self, request: Request) -> Outputs:
        asker, filters = self._asked(request)
        given = spread(self._items.index.lookup(request["items"]), tf.size(asker.user))
        chosen = distinct(tf.where(pick(self._model.eligible(asker, filters), given), given, 0))
        scores = self._model.scores(self._model.person(asker), chosen, filters.context)
        items, scores = best(scores, tf.shape(chosen)[1], chosen)
        return {"item_id": self._items.ids(items), "score": tf.where(items > 0, scores, 0), "known": given > 0}

    def user_vector(self, request: Request) -> Outputs:
        asker = self._asker(_only(request, USER), batch_size(request))
        vectors = self._model.person(asker).vectors
        return {"feed": vectors[:, 0], "next": vectors[:, 1], "found": asker.user > 0}

    def item_vector(self, request: Request) -> Outputs:
        item = self._item(request)
        return {"vector": tf.gather(self._model.tensors()[0].vector, item), "found": item > 0}

    def explain(self, request: Request) -> Outputs:
        model, item = self._model, self._item(request)
        person = model.person(self._asker(_only(request, USER), tf.size(item)))
        base, parts = model.ranker.contributions(model.signals(person, item[:, None])[:, 0])
        parts = tf.concat([parts, model.preferred(item[:, None], tf.zeros_like(item))], 1)

        history, items = person.reader.history, model.tensors()[0]
        liked = distinct(tf.where(history.positive & (history.item != item[:, None]), history.item, 0))
        cosines = [
            tf.linalg.matvec(*(tf.math.l2_normalize(described(rows), -1) for rows in (liked, item)))
            for described in (partial(tf.gather, items.vector), partial(sketches, items))
        ]
        alike = tf.add_n(cosines) / 2
        causes = best(tf.where(alike > 0, alike, LOWEST), _BECAUSE, liked)
        because, weight = reranking.page(causes, tf.zeros_like(item), tf.zeros_like(item) + _BECAUSE)
        return {
            "score": base + tf.reduce_sum(parts, 1),
            "base": base,
            "signal": spread(tf.constant([[*model.ranker.groups(), "type preference"]]), tf.size(item)),
            "contribution": parts,
            "because_item": self._items.ids(because),
            "because_weight": weight,
            "found": item > 0,
        }

    def _asked(self, request: Request) -> tuple[Asker, Filters]:
        rows = batch_size(request)
        return self._asker(_only(request, USER), rows), self._filters(_only(request, FILTERS), rows)

    def _item(self, request: Request) -> tf.Tensor:
        return spread(self._items.index.lookup(request["item_id"]), batch_size(request))

    def _about_item(self, request: Request) -> tuple[tf.Tensor, Filters, tf.Tensor]:
        (asker, filters), item = self._asked(request), self._item(request)
        return item, filters, self._model.eligible(asker, _without(filters, item)) & (item > 0)[:, None]

    def _shortlist(self, request: Request) -> tf.Tensor:
        rows = spread(request["candidates"], batch_size(request)) + 1
        return tf.where((rows > 0) & (rows < len(self._model.log.item_ids)), rows, 0)

    def _recommended(
        self, surface: Callable[..., Ranking], request: Request, asker: Asker, filters: Filters
    ) -> Outputs:
        offset, k, depth = _page(request, tf.size(asker.user))
        eligible = self._model.eligible(asker, filters)
        ranking = surface(self._model.person(asker), eligible, filters.context, self._shortlist(request), depth)
        slots = self._slots(ranking, eligible, _only(request, RERANKING), asker.user, asker.now, filters.context, depth)
        items, scores, propensity, explored = reranking.page(slots, offset, k)
        return {"item_id": self._items.ids(items), "score": scores, "propensity": propensity, "explored": explored}

    def _reranked(
        self,
        ranking: Ranking,
        eligible: tf.Tensor,
        request: Request,
        user: tf.Tensor,
        now: tf.Tensor,
        context: tf.Tensor,
        depth: tf.Tensor,
    ) -> reranking.Slots:
        (items, state), held = self._model.tensors(), self._held.read()
        freshness, diversity, exploration = (
            tf.where(request[name] < 0, tf.gather(getattr(held, name), tf.maximum(context, 0)), request[name])
            for name in Reranking.model_fields
        )

        def penalised() -> Ranking:
            days = tf.nn.relu(real((now[:, None] - tf.gather(state.born, ranking.items)) / DAY))
            return reranking.penalised(ranking, days, tf.gather(items.category, ranking.items), freshness, diversity)

        def explored() -> reranking.Slots:
            drawn = tf.random.uniform(tf.shape(user), 1, 2**62, tf.int64)
            seed = tf.where(request["seed"] == 0, drawn, request["seed"]) + tf.cast(user, tf.int64) * 2**32
            return reranking.explored(ordered, eligible, state.born, now, tf.minimum(exploration, 1), seed, depth)

        ordered = tf.cond(tf.reduce_any((freshness > 0) | (diversity > 0)), penalised, lambda: ranking)
        return tf.cond(tf.reduce_any(exploration > 0), explored, lambda: reranking.greedy(ordered))
