"""The Python API: answers from one release, with the feedback, blocks and erasures that came after it."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice
from typing import Any, cast

import numpy as np

from towerline.errors import InputError, NotFoundError
from towerline.feedback.live import Live
from towerline.graph.signatures import CALLS_AT_ONCE, MAX_DEPTH, SIGNATURES, rows_at_once
from towerline.runtime.tensorflow import tf
from towerline.runtime.threads import overlapped
from towerline.serving import answers, packing, requests
from towerline.serving.answers import Answer
from towerline.serving.release import Release
from towerline.serving.requests import Metric, Request, checked


@dataclass(frozen=True)
class Withdrawn:
    """The operator's lists, which apply without a new release."""

    blocked: frozenset[str] = frozenset()
    erased: frozenset[str] = frozenset()

    @cached_property
    def blocked_row(self) -> tf.Tensor:
        return tf.constant([[*self.blocked] or [""]])


class Recommender:
    """Each method takes the fields of its request in `towerline.serving.requests`. Safe to share between threads."""

    def __init__(
        self,
        release: Release,
        version: int | None = None,
        live: Live | None = None,
        rating_scale: tuple[float, float] | None = None,
    ) -> None:
        self.release = release
        self.version = version
        self.live = live
        self.rating_scale = rating_scale
        self.withdrawn = Withdrawn()
        self._rows_at_once = rows_at_once(len(release.catalogue))

    def recommend(self, user_id: str | None = None, **fields: Any) -> answers.Items:
        """The user's feed, or with `surface="next"` what follows their history or `item_id`."""
        return self._one(requests.Recommend, user_id=user_id, **fields)

    def recommend_each(self, user_ids: Iterable[str], **fields: Any) -> Iterator[tuple[str, answers.Items]]:
        """`recommend` for any number of users, a batch at a time."""
        remaining = iter(user_ids)

        def answered(batch: list[str]) -> Iterable[tuple[str, answers.Items]]:
            asked = [checked(requests.Recommend, fields | {"user_id": user_id}) for user_id in batch]
            return zip(batch, cast(list[answers.Items], self.answer(asked)), strict=True)

        batches = iter(lambda: [*islice(remaining, self._rows_at_once)], [])
        return chain.from_iterable(overlapped(answered, batches, CALLS_AT_ONCE))

    def similar(self, item_id: str, **fields: Any) -> answers.Items:
        """Items like the item, by content or with `by="tower"`."""
        return self._one(requests.Similar, item_id=item_id, **fields)

    def similar_users(self, user_id: str, **fields: Any) -> answers.Users:
        """Users like the user."""
        return self._one(requests.SimilarUsers, user_id=user_id, **fields)

    def rank(self, user_id: str | None, items: Sequence[str], **fields: Any) -> answers.Ranking:
        """The eligible ones of the items, best first."""
        return self._one(requests.Rank, user_id=user_id, items=items, **fields)

    def explain(self, user_id: str | None, item_id: str, **fields: Any) -> answers.Explanation:
        """Each signal's part in the item's feed score, and the history behind it."""
        return self._one(requests.Explain, user_id=user_id, item_id=item_id, **fields)

    def user_vector(self, user_id: str | None = None, **fields: Any) -> answers.UserVectors:
        """The user tower's outputs."""
        return self._one(requests.UserVector, user_id=user_id, **fields)

    def item_vector(self, item_id: str) -> answers.Vector:
        """The item tower's output."""
        return self._one(requests.ItemVector, item_id=item_id)

    def users(self) -> Iterator[str]:
        """The ids of the release's users."""
        ids, erased = self.release.user_ids, self.withdrawn.erased
        for start in range(0, len(ids), 1_024):
            yield from (user_id for user_id in ids.slice(start, 1_024).to_pylist() if user_id not in erased)

    def answer(self, asked: Sequence[Request]) -> list[Answer]:
        """Answers to requests of any kinds, in order and in few calls of the graph. The first refusal is raised."""
        results = self.answer_or_refuse(asked)
        for result in results:
            if isinstance(result, InputError):
                raise result
        return cast(list[Answer], results)

    def answer_or_refuse(self, asked: Sequence[Request]) -> list[Answer | InputError]:
        """As `answer`, with each refusal in its request's place, so that it does not fail the others."""
        withdrawn = self.withdrawn
        results: dict[int, Answer | InputError] = {}
        groups: dict[tuple[str, Metric, bool], dict[int, dict[str, Any]]] = defaultdict(dict)
        for index, request in enumerate(asked):
            try:
                row = self._row(request, withdrawn)
            except InputError as refusal:
                results[index] = refusal
            else:
                # Rows of a group get their approximate candidates in the same way.
                groups[request.signature, row.get("metric", "dot"), bool(row.get("item_id"))][index] = row
        for (signature, metric, _), rows in groups.items():
            remaining = iter(rows)
            while batch := list(islice(remaining, self._rows_at_once)):
                outputs = self._call(signature, metric, [rows[index] for index in batch], withdrawn)
                results |= {i: self._unpack(asked[i], row, withdrawn) for i, row in zip(batch, outputs, strict=True)}
        return [results[index] for index in range(len(asked))]

    def warm_up(self) -> None:
        """Run every signature, since TensorFlow optimises each on its first call."""
        item = next(iter(self.release.rows))
        user = {"user_id": next(self.users(), item)}
        self.answer_or_refuse(
            [
                *(requests.Recommend(**user, surface=surface) for surface in ("feed", "next")),
                *(requests.Similar(item_id=item, by=by) for by in ("content", "tower")),
                requests.SimilarUsers(**user),
                requests.Rank(**user, items=(item,)),
                requests.Explain(**user, item_id=item),
                requests.UserVector(**user),
                requests.ItemVector(item_id=item),
            ]
        )

    def _one(self, kind: type[Request], /, **fields: Any) -> Any:
        return self.answer([checked(kind, fields)])[0]

    def _row(self, request: Request, withdrawn: Withdrawn) -> dict[str, Any]:
        self._check(request)
        user_id = getattr(request, "user_id", None)
        if user_id in withdrawn.erased:
            return packing.row(request) | {"user_id": None}
        if isinstance(request, requests.SimilarUsers):
            # The release may still hold erased users: ask for enough to page without them.
            depth = request.offset + request.k + len(withdrawn.erased)
            return packing.row(request) | {"offset": 0, "k": min(depth, MAX_DEPTH)}
        return packing.row(request, *self.live.of(user_id)) if self.live and user_id else packing.row(request)

    def _check(self, request: Request) -> None:
        """Refuse what only the release can tell is wrong."""
        contexts = self.release.config.contexts
        if isinstance(request, requests.Filtered) and request.context and request.context not in contexts:
            known = ", ".join(contexts) or "none"
            raise InputError(f"context: {request.context!r} is not in the release's serving.contexts ({known})")
        if isinstance(request, requests.ForUser) and self.rating_scale:
            for index, event in enumerate(request.history):
                event.require_on_scale(self.rating_scale, f"history.{index}")

    def _call(
        self, signature: str, metric: Metric, rows: list[dict[str, Any]], withdrawn: Withdrawn
    ) -> list[answers.Row]:
        inputs: dict[str, np.ndarray] = packing.stack(signature, rows)
        if (candidates := self.release.candidates(signature, metric, inputs)) is not None:
            inputs["candidates"] = candidates
        if "blocked" in SIGNATURES[signature].inputs:
            inputs["blocked"] = withdrawn.blocked_row
        outputs = self.release.call(signature, inputs)
        columns = (values.tolist() for values in outputs.values())
        return [dict(zip(outputs, row, strict=True)) for row in zip(*columns, strict=True)]

    def _unpack(self, request: Request, row: answers.Row, withdrawn: Withdrawn) -> Answer | InputError:
        try:
            answer = answers.unpack(request, row, os.urandom(12).hex(), self.version)
        except NotFoundError as refusal:
            return refusal
        if isinstance(answer, answers.Users) and isinstance(request, requests.SimilarUsers):
            kept = [user for user in answer.users if user.user_id not in withdrawn.erased]
            answer.users = kept[request.offset : request.offset + request.k]
        return answer
