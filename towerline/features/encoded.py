"""Items and users as the towers take them: rows of vocabularies, and numbers."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from towerline.arrays import ragged
from towerline.features import tokens
from towerline.features.transform import Transform
from towerline.state.log import Log
from towerline.tables.events import RATING

_MOST_TOKENS = 16
_MOST_CATEGORIES = 64


@dataclass(frozen=True)
class Items:
    """Arrays by item index."""

    row: np.ndarray
    tokens: np.ndarray
    categories: np.ndarray  # Rows of the `category` vocabulary.
    text: np.ndarray
    rating: np.ndarray  # How far the item's ratings lie above the mean rating, from -1 to 1.


@dataclass(frozen=True)
class Users:
    """Arrays by user index."""

    attributes: np.ndarray
    interests: np.ndarray
    age: np.ndarray  # In years; 0 if unknown.


def vocabularies(transform: Transform) -> dict[str, np.ndarray]:
    """The transform's vocabularies, and the commonest categories as one more."""
    found = {name: transform.vocabulary(name) for name in ("item", "user", "token")}
    categories = [token for token in found["token"] if token.startswith(tokens.CATEGORY.encode())]
    return found | {"category": np.array([b"", *categories[:_MOST_CATEGORIES]], object)}


def items(log: Log, transform: Transform, categories: np.ndarray, text: np.ndarray, time: float) -> Items:
    """The catalogue, with its ratings as of `time`."""
    count = len(log.item_ids)
    named = tokens.of_items(log.items)
    category = pd.Index([entry.decode() for entry in categories]).get_indexer(named)
    rated = log.seen.before(time)
    rated = rated[rated.kind == RATING]
    above = rated.label - rated.label.sum() / max(len(rated), 1)
    rating = np.bincount(rated.item, above, count) / (np.bincount(rated.item, minlength=count) + 5)
    return Items(
        row=transform.apply("item", log.item_ids),
        tokens=_token_rows(named, transform, count),
        categories=known_rows(named.index.to_numpy(np.int64), category.astype(np.int32), count),
        text=text,
        rating=rating.astype(np.float32),
    )


def users(rows: pd.DataFrame, count: int, transform: Transform | None) -> Users:
    """`count` users, from those who have `rows` of `Log.users_at`. Without a transform, no token is known."""
    age = np.zeros(count, np.float32)
    age[rows.user] = rows.age.fillna(0)
    return Users(
        attributes=_token_rows(tokens.attributes(rows), transform, count),
        interests=_token_rows(tokens.INTEREST + tokens.interests(rows), transform, count),
        age=age,
    )


def known_rows(owner: np.ndarray, rows: np.ndarray, owners: int) -> np.ndarray:
    """[owners, tokens]: each owner's first rows above 0."""
    return ragged.padded(owner[rows > 0], rows[rows > 0], owners, _MOST_TOKENS)


def _token_rows(named: pd.Series, transform: Transform | None, owners: int) -> np.ndarray:
    if transform is None:
        return np.zeros((owners, 1), np.int32)
    codes, distinct = pd.factorize(named)
    return known_rows(
        named.index.to_numpy(np.int64), transform.apply("token", distinct.to_numpy(object))[codes], owners
    )
