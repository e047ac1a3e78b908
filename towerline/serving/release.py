"""A release folder in memory: its graph, and the tables that name what the graph returns."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from towerline.errors import TowerlineError
from towerline.graph.config import ServingConfig
from towerline.graph.signatures import SIGNATURES
from towerline.runtime.tensorflow import tf
from towerline.serving.functions import Function, share_cores
from towerline.serving.requests import Metric

CANDIDATES = 500
"""How many items an approximate index hands to the graph."""
_SAMPLE_QUERIES = 64


@dataclass(frozen=True)
class Item:
    """What the catalogue says about an item."""

    item_id: str
    title: str | None
    categories: list[str]
    language: str | None
    published_at: datetime | None


class Release:
    """Everything is read here, so the folder may be deleted afterwards."""

    def __init__(self, folder: Path, approximate: Collection[Metric] = ()) -> None:
        share_cores()
        try:
            self.config = ServingConfig.model_validate_json((folder / "serving.json").read_bytes())
            self.catalogue: pa.Table = pq.ParquetFile(folder / "catalogue.parquet").read().combine_chunks()
            self.user_ids: pa.ChunkedArray = pq.ParquetFile(folder / "users.parquet").read()["user_id"]
            self._model = tf.saved_model.load(str(folder))
            self._functions = {name: Function(self._model.signatures[name], each) for name, each in SIGNATURES.items()}
        except Exception as error:  # TensorFlow, protobuf and Arrow each have their own kinds.
            raise TowerlineError(f"Cannot load the release in {folder}: {error}") from error
        self._indexes = {}
        # With no more items than candidates, or no towers, there is nothing to narrow.
        if approximate and len(self.catalogue) > CANDIDATES and (vectors := np.load(folder / "vectors.npy")).any():
            from towerline.serving.neighbours import Neighbours

            for metric in approximate:
                self._indexes[metric] = Neighbours(vectors, metric, self._samples(metric, vectors), count=CANDIDATES)

    def call(self, signature: str, inputs: Mapping[str, np.ndarray | tf.Tensor]) -> dict[str, np.ndarray]:
        """One signature's outputs. Inputs that are left out take their defaults."""
        return self._functions[signature](inputs)

    def candidates(self, signature: str, metric: Metric, inputs: Mapping[str, np.ndarray]) -> np.ndarray | None:
        """The signature's `candidates` input, or None where the graph searches every item."""
        if signature == "similar_by_tower" and metric in self._indexes:
            return self._indexes[metric].search(self.call("item_vector", {"item_id": inputs["item_id"]})["vector"])
        if signature in ("feed", "next") and "dot" in self._indexes and "item_id" not in inputs:
            user = {name: value for name, value in inputs.items() if name in SIGNATURES["user_vector"].inputs}
            return self._indexes["dot"].search(self.call("user_vector", user)[signature])
        return None

    def describe(self, item_ids: Sequence[str]) -> list[Item]:
        """The given items, in order, without those that the catalogue lacks."""
        table = self.catalogue.select(["item_id", "title", "categories", "language", "published_at"])
        return [Item(**table.slice(self.rows[item], 1).to_pylist()[0]) for item in item_ids if item in self.rows]

    @cached_property
    def rows(self) -> dict[str, int]:
        """Each item's row in the catalogue."""
        return {item_id: row for row, item_id in enumerate(self.catalogue["item_id"].to_pylist())}

    def _samples(self, metric: Metric, vectors: np.ndarray) -> np.ndarray:
        """Queries like those that the index will get: users for the dot product, otherwise items."""
        random = np.random.default_rng(0)
        if metric != "dot" or not len(self.user_ids):
            return random.choice(vectors, _SAMPLE_QUERIES)
        users = [self.user_ids[row].as_py() for row in random.integers(len(self.user_ids), size=_SAMPLE_QUERIES // 2)]
        outputs = self.call("user_vector", {"user_id": np.array(users, object)})
        return np.concatenate([outputs["feed"], outputs["next"]])
