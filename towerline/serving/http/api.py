"""The routes under /v1."""

from dataclasses import dataclass
from itertools import islice
from typing import Annotated, Any

from fastapi import APIRouter, Query
from pydantic import Field, model_validator

from towerline.errors import InputError, NotFoundError
from towerline.feedback.event import Event, Id
from towerline.serving import answers, requests
from towerline.serving.http.batcher import Batcher, UnavailableError
from towerline.serving.http.config import MAX_BATCH, MAX_EVENTS, ServerConfig
from towerline.serving.http.metrics import Metrics
from towerline.serving.recommender import Recommender
from towerline.serving.release import Item
from towerline.serving.root import Root
from towerline.settings import Section

_REQUESTS_A_CALL = 64  # More would keep the first of them waiting.
_WRITE_SPACING = 0.05  # In the long run 20 files a second from one server, however many clients post.
_EVENTS_IN_A_WRITE = 10 * MAX_EVENTS


class Batch(Section):
    requests: Annotated[list[requests.Recommend], Field(min_length=1, max_length=MAX_BATCH)]


class Events(Section):
    events: list[Event] = Field(min_length=1, max_length=MAX_EVENTS)

    @model_validator(mode="before")
    @classmethod
    def _also_bare(cls, given: Any) -> Any:
        """One event, or a list of them, may be sent without the wrapper."""
        if isinstance(given, dict) and "events" not in given:
            given = [given]
        return {"events": given} if isinstance(given, list) else given


class ItemIds(Section):
    items: list[Id] = Field(max_length=requests.MAX_DEPTH)


@dataclass
class Lists:
    results: list[answers.Items]


@dataclass
class Stored:
    event_ids: list[str | None]
    """In the order sent; null for an erased user's event, which is not stored."""


@dataclass
class Catalogue:
    items: list[Item]


@dataclass
class UserIds:
    users: list[str]


@dataclass
class Problem:
    detail: str
    """What is wrong, after the field that it is wrong in."""


def ready(root: Root) -> Recommender:
    """The recommender, or a 503 while no release is loaded."""
    try:
        return root.recommender
    except NotFoundError:
        raise UnavailableError("No release is loaded yet") from None


def routes(root: Root, config: ServerConfig, metrics: Metrics) -> APIRouter:
    """Handlers are coroutines that hand their work to a batcher, so none blocks the event loop."""

    def answer(asked: list[requests.Request]) -> list[answers.Answer | InputError]:
        metrics.batch.observe(len(asked))
        return ready(root).answer_or_refuse(asked)

    def store(events: list[Event]) -> list[str | None]:
        ids = root.record(events)
        metrics.events.inc(sum(map(bool, ids)))
        return ids

    graph = Batcher(answer, largest=_REQUESTS_A_CALL, max_waiting=config.max_waiting)
    writes = Batcher(store, largest=_EVENTS_IN_A_WRITE, max_waiting=2 * _EVENTS_IN_A_WRITE, spacing=_WRITE_SPACING)
    router = APIRouter(prefix="/v1", responses={"4XX": {"model": Problem}, 503: {"model": Problem}})

    async def one(request: requests.Request) -> Any:
        return (await graph.submit([request]))[0]

    @router.post("/recommend")
    async def recommend(request: requests.Recommend) -> answers.Items:
        """A user's feed, or with `surface: next` what follows their history or `item_id`."""
        return await one(request)

    @router.post("/recommend/batch")
    async def recommend_batch(batch: Batch) -> Lists:
        """Several lists, in the order asked. One refused request refuses the call."""
        results: list[Any] = await graph.submit(batch.requests)
        return Lists(results)

    @router.post("/similar")
    async def similar(request: requests.Similar) -> answers.Items:
        """Items like an item."""
        return await one(request)

    @router.post("/similar-users")
    async def similar_users(request: requests.SimilarUsers) -> answers.Users:
        """Users like a user."""
        return await one(request)

    @router.post("/rank")
    async def rank(request: requests.Rank) -> answers.Ranking:
        """The eligible ones of the given items, best first."""
        return await one(request)

    @router.post("/explain")
    async def explain(request: requests.Explain) -> answers.Explanation:
        """Each signal's part in an item's feed score, and the history behind it."""
        return await one(request)

    @router.post("/user-vector")
    async def user_vector(request: requests.UserVector) -> answers.UserVectors:
        """The user tower's outputs."""
        return await one(request)

    @router.post("/item-vector")
    async def item_vector(request: requests.ItemVector) -> answers.Vector:
        """The item tower's output."""
        return await one(request)

    @router.post("/events")
    async def events(posted: Events) -> Stored:
        """Store events durably. They shape their users' next responses."""
        ready(root)
        root.check(posted.events)  # Here, so that a bad post does not fail the posts written with it.
        return Stored(await writes.submit(posted.events))

    @router.post("/items")
    async def items(wanted: ItemIds) -> Catalogue:
        """Titles and categories of the given items. Unknown ones are left out."""
        return Catalogue(ready(root).release.describe(wanted.items))

    @router.get("/users")
    async def users(limit: Annotated[int, Query(ge=1, le=1_000)] = 100) -> UserIds:
        """The first of the release's user ids, to try things with."""
        return UserIds(list(islice(ready(root).users(), limit)))

    return router
