"""One simulated day: readers come, see a short list, react to it, and browse their own topics."""

import numpy as np

from towerline.simulation.topics import LANGUAGES, TOPICS
from towerline.simulation.world import Items, Users
from towerline.tables.events import EVENTS

Columns = dict[str, np.ndarray]

# A little under the mean, so that a day always yields enough events.
EVENTS_A_VISIT = 7.0
_SLOTS = 4
_BROWSED = 3
_SECOND = 1 / 86_400
_OWN_LANGUAGE = 0.95
_HOURS = 1.2 + np.sin((np.arange(24) - 9) * np.pi / 12)


def day(random: np.random.Generator, items: Items, users: Users, start: int, visits: int) -> Columns:
    """The events of the day that begins at `start`, visit by visit. `visit` counts from 0."""
    present = users.activity * (users.joined < start + 1)
    user = random.choice(len(present), visits, p=present / present.sum())
    # Visits start early enough to end within the day.
    clock = (random.choice(24, visits, p=_HOURS / _HOURS.sum()) + random.random(visits)) / 24 * 0.98
    time = start + clock
    shelves = _Shelves(items, start + 0.5)

    # The site's own list knows the reader's language but not their taste, so its propensities are known exactly.
    listed = np.repeat(np.arange(visits), _SLOTS)
    position = np.tile(np.arange(1, _SLOTS + 1), visits)
    topic = random.integers(len(TOPICS), size=len(listed))
    shown, chance = shelves.draw(random, topic, users.language[user[listed]], time[listed])
    shown_at = time[listed] + position * _SECOND
    visible = random.random(len(listed)) < 1 - 0.04 * position
    liking = users.taste[user[listed], items.topic[shown]]
    clicked = visible & (random.random(len(listed)) < (0.01 + 1.4 * liking) * position**-0.4)
    dismissed = visible & ~clicked & (liking < 0.05) & (random.random(len(listed)) < 0.015)
    parts = [
        _rows(
            "impression",
            listed,
            shown,
            shown_at,
            position=position,
            propensity=chance / len(TOPICS),
            visible_ms=np.where(
                visible, random.uniform(1000, 6000, len(listed)), random.uniform(0, 900, len(listed))
            ).round(),
            visible_fraction=np.where(visible, 1.0, 0.3),
        ),
        _rows("click", listed[clicked], shown[clicked], shown_at[clicked] + 10 * _SECOND),
        _rows("dismiss", listed[dismissed], shown[dismissed], shown_at[dismissed] + 5 * _SECOND),
    ]

    browsing = np.repeat(np.arange(visits), random.binomial(_BROWSED + 1, _BROWSED / (_BROWSED + 1), visits))
    topic = (users.taste[user[browsing]].cumsum(axis=1)[:, :-1] < random.random((len(browsing), 1))).sum(axis=1)
    language = users.language[user[browsing]] ^ (random.random(len(browsing)) > _OWN_LANGUAGE)
    viewed, _ = shelves.draw(random, topic, language, time[browsing])
    viewed_at = time[browsing] + random.uniform(30, 900, len(browsing)) * _SECOND
    enjoyment = np.clip(
        0.25 + 0.8 * np.sqrt(users.taste[user[browsing], items.topic[viewed]]) + random.normal(0, 0.15, len(browsing)),
        0.02,
        1,
    )
    parts.append(_rows("view", browsing, viewed, viewed_at, value=enjoyment.round(2)))
    for delay, (kind, rate) in enumerate((("complete", 0.15), ("like", 0.12), ("bookmark", 0.04), ("share", 0.02)), 1):
        did = random.random(len(browsing)) < rate * enjoyment**2
        parts.append(_rows(kind, browsing[did], viewed[did], viewed_at[did] + 30 * delay * _SECOND))
    rated = random.random(len(browsing)) < 0.06
    stars = np.ceil(5 * enjoyment[rated])
    parts.append(_rows("rating", browsing[rated], viewed[rated], viewed_at[rated] + 180 * _SECOND, value=stars))

    events = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    events["user"] = user[events["visit"]]
    possible = (events["item"] >= 0) & (time[events["visit"]] >= users.joined[events["user"]])
    order = np.flatnonzero(possible)[np.lexsort((events["time"][possible], events["visit"][possible]))]
    return {name: values[order] for name, values in events.items()}


class _Shelves:
    """The items of each topic and language, drawn in proportion to their pull among those published so far."""

    def __init__(self, items: Items, day: float) -> None:
        shelf = items.topic * len(LANGUAGES) + items.language
        self._published, self._pull = items.published, items.pull(day)
        shelf[self._pull == 0] = -1
        self._members = [np.flatnonzero(shelf == number) for number in range(len(TOPICS) * len(LANGUAGES))]

    def draw(
        self, random: np.random.Generator, topic: np.ndarray, language: np.ndarray, time: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """An item for each request, or -1 from an empty shelf, and the chance of that item."""
        drawn, chance = np.full(len(topic), -1), np.zeros(len(topic))
        shelf = topic * len(LANGUAGES) + language
        for number, members in enumerate(self._members):
            asking = np.flatnonzero(shelf == number)
            available = np.searchsorted(self._published[members], time[asking])
            asking, available = asking[available > 0], available[available > 0]
            cumulative = self._pull[members].cumsum()
            total = cumulative[available - 1]
            drawn[asking] = members[np.searchsorted(cumulative, random.random(len(asking)) * total)]
            chance[asking] = self._pull[drawn[asking]] / total
        return drawn, chance


def _rows(kind: str, visit: np.ndarray, item: np.ndarray, time: np.ndarray, **given: np.ndarray) -> Columns:
    missing = np.full(len(visit), np.nan)
    optional = {
        name: given.get(name, missing) for name in ("value", "visible_ms", "visible_fraction", "position", "propensity")
    }
    return {"visit": visit, "item": item, "kind": np.full(len(visit), EVENTS.index(kind)), "time": time, **optional}
