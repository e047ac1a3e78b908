"""What the readers of every format have in common."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np
import pyarrow as pa

BATCH_ROWS = {"events": 250_000, "users": 250_000, "items": 20_000, "chunks": 20_000}
"""Items and chunks carry text and vectors, so fewer are handled at once."""


@dataclass(frozen=True)
class Batch:
    """Some rows of a file, as the file has them."""

    table: pa.Table
    rows: np.ndarray
    """Each row's number in the file, for messages and to keep ties in order."""
    malformed: list[tuple[int, str]] = field(default_factory=list)
    """The number and text of lines that could not be split into columns."""
    skipped: int = 0
    """Rows that were not read, because the file's own statistics put them before the look-back."""


class Source(Protocol):
    """An open file."""

    columns: list[str]
    semicolons: bool
    """Such files come from places where 1.500 can mean fifteen hundred."""

    def batches(self, columns: list[str], size: int) -> Iterator[Batch]:
        """The rows, with these columns in this order, about `size` at a time."""
        ...


def plain(name: str) -> str:
    """A column or event name without case, spaces or punctuation: `User ID` and `userId` are both `userid`."""
    return re.sub(r"[\W_]+", "", name.casefold()) or name.strip()
