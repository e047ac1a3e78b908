"""Attributes of items and users as "name=value" tokens, which share one vocabulary."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from towerline.content.config import FIELDS

INTEREST = "interests="
CATEGORY = "categories="
_USER_FIELDS = ("language", "gender", "occupation", "country")


def of_items(items: pd.DataFrame) -> pd.Series:
    """Tokens by item index."""
    return _tokens(items, FIELDS)


def attributes(users: pd.DataFrame) -> pd.Series:
    """Tokens by user index, for everything but interests."""
    rows = users.set_index("user")
    return pd.concat([_tokens(rows, _USER_FIELDS), _values(rows.attributes)])


def interests(users: pd.DataFrame) -> pd.Series:
    """Interests by user index, without the name that makes them tokens."""
    return _values(users.set_index("user").interests)


def _tokens(frame: pd.DataFrame, names: Sequence[str]) -> pd.Series:
    return pd.concat([f"{name}=" + _values(frame[name]) for name in names])


def _values(column: pd.Series) -> pd.Series:
    values = column.explode().dropna().astype(str)
    values = values[values != ""]
    return values[~np.asarray(pd.MultiIndex.from_arrays([values.index, values]).duplicated())]
