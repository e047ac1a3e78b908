"""The table contracts in `schemas/`."""

from functools import cache
from typing import Literal

import pyarrow as pa

from towerline.bundled import BUNDLED
from towerline.settings import Section

ColumnType = Literal["id", "text", "list", "time", "float32", "float64", "int32", "vector"]

ARROW_TYPES: dict[ColumnType, pa.DataType] = {
    "id": pa.string(),
    "text": pa.string(),
    "list": pa.list_(pa.string()),
    "time": pa.timestamp("us", "UTC"),
    "float32": pa.float32(),
    "float64": pa.float64(),
    "int32": pa.int32(),
    "vector": pa.list_(pa.float32()),
}


class Column(Section):
    """One column of a contract."""

    type: ColumnType
    description: str = ""
    required: bool = False
    nullable: bool = False
    """A required column may still have empty cells."""
    minimum: float | None = None
    maximum: float | None = None


class Contract(Section):
    """The columns that a table may have."""

    name: str
    description: str
    key: str
    """The column by which a header row is recognised."""
    dated_by: str | None
    """The column that says whether a row is before `as_of`."""
    columns: dict[str, Column]

    def schema_without(self, *left_out: str) -> pa.Schema:
        """The table's schema in a snapshot."""
        kept = {name: column for name, column in self.columns.items() if name not in left_out}
        return pa.schema({name: ARROW_TYPES[column.type] for name, column in kept.items()})


@cache
def contract(name: str) -> Contract:
    """The contract of items, users, events or chunks."""
    return Contract.model_validate_json((BUNDLED / "schemas" / f"{name}.json").read_bytes())
