"""What the graph knows of items apart from events. It does not change with the time of the state."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from towerline.arrays import ragged
from towerline.arrays.lengths import unit
from towerline.content.config import FIELDS, ContentConfig
from towerline.features import tokens
from towerline.graph.config import ServingConfig
from towerline.state.log import Log, seconds

TAG_WIDTH = 32
_TOPICAL = 3  # The first of FIELDS say what an item is about, and can match an interest.


@dataclass(frozen=True)
class Tags:
    """Every "field=value" of the catalogue, commonest first under a blank row 0, and which items have it."""

    names: np.ndarray
    field: np.ndarray  # By tag: its place in FIELDS.
    item: np.ndarray  # With `tag`, the pairs, sorted by item.
    tag: np.ndarray

    @classmethod
    def of(cls, items: pd.DataFrame) -> "Tags":
        named = tokens.of_items(items).sort_index(kind="stable")
        names = pd.Index(
            ["", *named.value_counts(sort=False).sort_index().sort_values(ascending=False, kind="stable").index]
        )
        field = pd.Index(FIELDS).get_indexer([name.partition("=")[0] for name in names])
        return cls(
            names.to_numpy(object), field, named.index.to_numpy(np.int64), names.get_indexer(named).astype(np.int32)
        )

    def interests(self) -> pd.Series:
        """The tag that each interest matches: the commonest category, label or collection of that name."""
        topical = np.flatnonzero((self.field >= 0) & (self.field < _TOPICAL))
        matches = pd.Series(topical, [fold(name.partition("=")[2]) for name in self.names[topical]], np.int32)
        return matches[~matches.index.duplicated()]

    def first(self, field: str, items: int) -> np.ndarray:
        """Each item's first tag of a field, or 0."""
        chosen = self.field[self.tag] == FIELDS.index(field)
        return ragged.padded(self.item[chosen], self.tag[chosen], items, 1)[:, 0]


@dataclass(frozen=True)
class Catalogue:
    """Arrays by item index, unless noted."""

    vector: np.ndarray  # What retrieval searches: the item tower's output or, without towers, text and tags.
    text: np.ndarray  # The narrow text vector, of length 1 or 0.
    tags: np.ndarray  # The sum of the item's tags' vectors, of length 1 or 0.
    tag_vector: np.ndarray  # By tag.
    published: np.ndarray
    expires: np.ndarray
    language: np.ndarray  # A tag.
    category: np.ndarray  # The first one, as a tag.
    category_item: np.ndarray  # With `category_tag`, every pair of an item and its category.
    category_tag: np.ndarray
    in_context: np.ndarray  # [contexts, items]; context 0 is the request without one.
    preference: np.ndarray  # [contexts, items]: the factor of the item's types.


def fold(interest: str) -> str:
    """Ignore case as TensorFlow's `lower` does for requests: in ASCII letters."""
    return interest.encode().lower().decode()


def catalogue(
    log: Log, tags: Tags, text: np.ndarray, vector: np.ndarray | None, content: ContentConfig, serving: ServingConfig
) -> Catalogue:
    items, count = log.items, len(log.item_ids)
    # The commonest topics get an axis each. The rest get random directions, which are nearly at right angles too.
    topical = (tags.field >= 0) & (tags.field < _TOPICAL)
    tag_vector = unit(np.random.default_rng(0).standard_normal((len(tags.names), TAG_WIDTH), np.float32))
    common = np.flatnonzero(topical)[:TAG_WIDTH]
    tag_vector[common] = np.eye(TAG_WIDTH)[: len(common)]
    tag_vector *= topical[:, None]
    summed = np.zeros((count, TAG_WIDTH), np.float32)
    np.add.at(summed, tags.item, tag_vector[tags.tag])
    summed = unit(summed)

    in_context = [np.arange(count) > 0]
    for context in serving.contexts.values():
        rules = {
            "content_type": context.content_types,
            "editorial_type": context.editorial_types,
            "language": context.languages,
        }
        in_context.append(np.all([in_context[0], *(items[name].isin(only) for name, only in rules.items() if only)], 0))
    types = items.content_type, items.editorial_type
    preference = [
        np.prod([kind.map(each.preferences).astype(float).fillna(1) for kind in types], 0)
        for each in serving.weights(content)
    ]
    categorical = tags.field[tags.tag] == FIELDS.index("categories")
    return Catalogue(
        vector=np.concatenate([text, summed], 1) if vector is None else vector,
        text=text,
        tags=summed,
        tag_vector=tag_vector,
        published=log.published,
        expires=seconds(pa.array(items.expires_at), np.inf),
        language=tags.first("language", count),
        category=tags.first("categories", count),
        category_item=tags.item[categorical].astype(np.int32),
        category_tag=tags.tag[categorical],
        in_context=np.array(in_context),
        preference=np.array(preference, np.float32),
    )
