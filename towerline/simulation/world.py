"""The simulated items and users, with the hidden traits that drive their events. Times are days before the end."""

from dataclasses import dataclass

import numpy as np

from towerline.simulation.topics import OCCUPATIONS, SUBJECTS_A_TOPIC, TOPICS

NEWS_LIFE_DAYS = 21
_SECOND_LANGUAGE_SHARE = 0.3


@dataclass(frozen=True)
class Items:
    """In order of publication."""

    topic: np.ndarray
    subject: np.ndarray
    language: np.ndarray
    is_news: np.ndarray
    published: np.ndarray
    """In days, negative: 0 is the end of the log."""
    appeal: np.ndarray

    def pull(self, day: float) -> np.ndarray:
        """How much attention each item draws at a time. News fades in days and guides in weeks."""
        age = np.maximum(day - self.published, 0)
        news = 3 * 0.5 ** (age / 2) * (age < NEWS_LIFE_DAYS - 1)
        return self.appeal * np.where(self.is_news, news, 0.5 ** (age / 30))


@dataclass(frozen=True)
class Users:
    """Readers."""

    language: np.ndarray
    age: np.ndarray
    occupation: np.ndarray
    favourites: np.ndarray
    """[users, 3] topics, best first."""
    taste: np.ndarray
    """[users, topics], each row summing to 1."""
    joined: np.ndarray
    activity: np.ndarray


def items(random: np.random.Generator, count: int, days: int) -> Items:
    """A back catalogue, then steady publication up to the end."""
    published = np.sort(random.uniform(-1.3 * days, 0, count))
    published[0] = -1.3 * days
    return Items(
        topic=random.integers(len(TOPICS), size=count),
        subject=random.integers(SUBJECTS_A_TOPIC, size=count),
        language=(random.random(count) < _SECOND_LANGUAGE_SHARE).astype(np.int64),
        is_news=random.random(count) < 0.5,
        published=published,
        appeal=random.lognormal(0, 0.6, count),
    )


def users(random: np.random.Generator, count: int, days: int) -> Users:
    """Readers whose favourite topics lean on their occupation and age. A quarter join during the log."""
    age = random.integers(18, 76, count)
    occupation = random.integers(len(OCCUPATIONS), size=count)
    topics = np.arange(len(TOPICS))
    typical_age = 20 + 50 * (topics * 5 % len(TOPICS)) / len(TOPICS)
    leaning = 2.0 * (topics % len(OCCUPATIONS) == occupation[:, None]) - np.abs(age[:, None] - typical_age) / 15
    favourites = np.argsort(-(leaning + random.gumbel(size=leaning.shape)), axis=1)[:, :3]
    taste = np.full(leaning.shape, 0.008)
    np.put_along_axis(taste, favourites, np.array([0.55, 0.27, 0.1]), axis=1)
    joined = np.where(random.random(count) < 0.25, random.uniform(-days, 0, count), -days)
    joined[0] = -days
    return Users(
        language=(random.random(count) < _SECOND_LANGUAGE_SHARE).astype(np.int64),
        age=age,
        occupation=occupation,
        favourites=favourites,
        taste=taste / taste.sum(axis=1, keepdims=True),
        joined=joined,
        activity=random.lognormal(0, 0.7, count),
    )
