"""Vectors that came with the items, whole or as chunks with token spans."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from towerline.arrays.lengths import unit
from towerline.errors import InputError
from towerline.text import pooling


def dimension(snapshot: Path) -> int:
    """The length of the supplied vectors, or 0 if there are none."""
    for path in (snapshot / "items.parquet", snapshot / "chunks.parquet"):
        if path.exists():
            for batch in pq.ParquetFile(path).iter_batches(1024, columns=["embedding"]):
                if length := pc.max(pc.list_value_length(batch["embedding"])).as_py():
                    return length
    return 0


def read(snapshot: Path, width: int) -> np.ndarray:
    """Unit vectors [items, width]. An item's own vector is preferred to its chunks; with neither, its row is zero."""
    items = pq.read_table(snapshot / "items.parquet", columns=["item_id", "embedding"])
    if (snapshot / "chunks.parquet").exists():
        chunks = pq.read_table(snapshot / "chunks.parquet")
        chunks = chunks.filter(pc.is_in(chunks["item_id"], items["item_id"]))
        owners = pc.index_in(chunks["item_id"], items["item_id"]).to_numpy()
        given, rows = _matrix(chunks, width)
        starts, ends = chunks["start"].to_numpy(), chunks["end"].to_numpy()
        vectors = pooling.pool(rows, owners[given], starts[given], ends[given], len(items))
    else:
        vectors = np.zeros((len(items), width), np.float32)
    given, rows = _matrix(items, width)
    vectors[given] = unit(rows)
    return vectors


def _matrix(table: pa.Table, width: int) -> tuple[np.ndarray, np.ndarray]:
    """Which rows have a vector, and those vectors."""
    lengths = pc.list_value_length(table["embedding"]).fill_null(0).to_numpy()
    wrong = np.flatnonzero((lengths > 0) & (lengths != width))
    if len(wrong):
        raise InputError(
            f"The embedding of item {table['item_id'][wrong[0]].as_py()!r} has {lengths[wrong[0]]} numbers where "
            f"{width} are expected. Supply vectors of one length; after a change of model, train with `towerline run`."
        )
    return lengths > 0, pc.list_flatten(table["embedding"]).to_numpy().reshape(-1, width)
