"""Writing a simulated article feed as the three input tables."""

import math
from datetime import datetime
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from towerline.simulation import topics, visits, world
from towerline.tables.contracts import ARROW_TYPES
from towerline.tables.events import EVENTS

_EVENTS_A_USER = 80


def write(
    folder: Path,
    *,
    end: datetime,
    seed: int = 0,
    users: int = 1_500,
    items: int = 1_200,
    days: int = 28,
    events: int | None = None,
    vectors: bool = False,
    dimension: int = 64,
) -> None:
    """Write items.parquet, users.parquet and events.parquet for the `days` before `end`.

    `events` is met closely, and is 80 a user by default. With `vectors`, items carry supplied embeddings.
    """
    random = np.random.default_rng(seed)
    catalogue, readers = world.items(random, items, days), world.users(random, users, days)
    item_ids = pa.array([f"a{number:0{len(str(items))}}" for number in range(1, items + 1)])
    user_ids = pa.array([f"u{number:0{len(str(users))}}" for number in range(1, users + 1)])
    folder.mkdir(parents=True, exist_ok=True)
    table = _items(random, catalogue, item_ids, end)
    if vectors:
        # A generator of its own, so that asking for vectors changes nothing else.
        table = table.append_column("embedding", _vectors(np.random.default_rng([seed, 1]), catalogue, dimension))
    pq.write_table(table, folder / "items.parquet")
    pq.write_table(_users(random, readers, user_ids, end), folder / "users.parquet")

    quiet = np.array([(end.weekday() + start) % 7 >= 5 for start in range(-days, 0)])
    volume = np.where(quiet, 0.7, 1.0)
    quotas = np.diff(np.round(volume.cumsum() / volume.sum() * (events or _EVENTS_A_USER * users)), prepend=0).astype(
        int
    )
    first_visit, tables = 0, []
    for start, quota in zip(range(-days, 0), quotas, strict=True):
        count = math.ceil(quota / visits.EVENTS_A_VISIT) + 5
        columns = {
            name: values[:quota] for name, values in visits.day(random, catalogue, readers, start, count).items()
        }
        columns["visit"] += first_visit
        first_visit += count
        tables.append(_events(columns, user_ids, item_ids, end))
    pq.write_table(pa.concat_tables(tables), folder / "events.parquet")


def _times(days: np.ndarray, end: datetime, missing: np.ndarray | None = None) -> pa.Array:
    seconds = np.floor(days * 86_400 + math.floor(end.timestamp())).astype(np.int64)
    return pa.array(seconds * 1_000_000, ARROW_TYPES["time"], mask=missing)


def _named(names: tuple[str, ...], codes: np.ndarray) -> pa.Array:
    return pa.array(names).take(codes)


def _items(random: np.random.Generator, items: world.Items, ids: pa.Array, end: datetime) -> pa.Table:
    wording = random.integers([len(topics.FRAMES[0]), len(topics.PLACES), 10], size=(len(ids), 3))
    titles = [
        topics.FRAMES[language][frame].format(
            subject=topics.SUBJECTS[topic][language][subject], place=topics.PLACES[place], number=number + 3
        )
        for topic, language, subject, (frame, place, number) in zip(
            items.topic, items.language, items.subject, wording.tolist(), strict=True
        )
    ]
    return pa.table(
        {
            "item_id": ids,
            "title": titles,
            "categories": [[topics.TOPICS[topic]] for topic in items.topic],
            "labels": [
                [topics.SUBJECTS[topic][0][subject]] for topic, subject in zip(items.topic, items.subject, strict=True)
            ],
            "language": _named(topics.LANGUAGES, items.language),
            "content_type": np.where(random.random(len(ids)) < 0.1, "video/mp4", "text/html"),
            "editorial_type": np.where(items.is_news, "news", "guide"),
            "published_at": _times(items.published, end),
            "expires_at": _times(items.published + world.NEWS_LIFE_DAYS, end, missing=~items.is_news),
        }
    )


def _vectors(random: np.random.Generator, items: world.Items, dimension: int) -> pa.Array:
    centres = random.normal(size=(len(topics.TOPICS), 1, dimension))
    subjects = centres + 0.5 * random.normal(size=(len(topics.TOPICS), topics.SUBJECTS_A_TOPIC, dimension))
    vectors = subjects[items.topic, items.subject] + 0.5 * random.normal(size=(len(items.topic), dimension))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    return pa.FixedSizeListArray.from_arrays(vectors.astype(np.float32).ravel(), dimension).cast(ARROW_TYPES["vector"])


def _users(random: np.random.Generator, users: world.Users, ids: pa.Array, end: datetime) -> pa.Table:
    declared = random.choice(3, len(ids), p=[0.3, 0.35, 0.35])
    countries = np.array(topics.COUNTRIES)
    return pa.table(
        {
            "user_id": ids,
            "language": _named(topics.LANGUAGES, users.language),
            "interests": pa.array(
                [
                    [topics.TOPICS[topic] for topic in best[:count]]
                    for best, count in zip(users.favourites.tolist(), declared, strict=True)
                ],
                ARROW_TYPES["list"],
            ),
            "age": users.age,
            "occupation": _named(topics.OCCUPATIONS, users.occupation),
            "country": countries[users.language, random.integers(countries.shape[1], size=len(ids))],
            # People sign up a while before their first visit.
            "valid_from": _times(users.joined - 1, end),
        }
    )


def _events(columns: visits.Columns, user_ids: pa.Array, item_ids: pa.Array, end: datetime) -> pa.Table:
    def optional(name: str, kind: pa.DataType) -> pa.Array:
        return pa.array(columns[name], from_pandas=True).cast(kind, safe=False)

    table = pa.table(
        {
            "user_id": user_ids.take(columns["user"]),
            "item_id": item_ids.take(columns["item"]),
            "event": _named(EVENTS, columns["kind"]),
            "timestamp": _times(columns["time"], end),
            "value": optional("value", pa.float64()),
            "session_id": pa.array(columns["visit"]).cast(pa.string()),
            "visible_ms": optional("visible_ms", pa.float32()),
            "visible_fraction": optional("visible_fraction", pa.float32()),
            "position": optional("position", pa.int32()),
            "propensity": optional("propensity", pa.float32()),
        }
    )
    return table.take(np.argsort(columns["time"], kind="stable"))
