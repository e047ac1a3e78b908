"""The two towers of a preset, with saving, loading and carrying over by id."""

import json
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pandas as pd

from towerline.features import encoded
from towerline.features.transform import Transform
from towerline.learning.parameters import Layer, Parameters, normalised
from towerline.runtime.tensorflow import tf
from towerline.towers import sequence
from towerline.towers.encoders import ITEM_ENCODERS, USER_ENCODERS, Histories, ItemBatch, Sizes
from towerline.towers.presets import Preset

STEPS = 128  # Of a history, in one row.
_ITEMS_AT_ONCE = 16_384
_DISLIKED = "next/disliked"


class Towers:
    """`ids` has the id rows, which start at zero and which the serving graph does not carry; `shared` the rest."""

    def __init__(self, preset: Preset, transform: Transform, text_width: int, seed: int = 0) -> None:
        self.preset, self.transform, self.text_width = preset, transform, text_width
        self.vocabularies = encoded.vocabularies(transform)
        size = {name: len(entries) for name, entries in self.vocabularies.items()}
        width = preset.width
        sizes = Sizes(size["token"], size["category"], text_width, width, (*preset.hidden, width)[0])
        self.ids, self.shared = Parameters(seed), Parameters(seed)
        self.item_ids, self.user_ids = (
            self.ids.table(f"{side}/rows", side, (size[side] if "id" in encoders else 1, width))
            for side, encoders in (("item", preset.item), ("user", preset.user))
        )
        p = self.shared
        self._item = [ITEM_ENCODERS[name](p, f"item/{name}", sizes) for name in preset.item]
        self._user = [USER_ENCODERS[name](p, f"user/{name}", sizes) for name in preset.user]
        self._item_top, self._user_top = self._top("item"), self._top("user")
        self._blocks = [sequence.block(p, f"block{n}", width) for n in range(preset.blocks)]
        if self._blocks:
            self._next = p.dense("next", width, width, gain=0.5)
            self._disliked = p.new(_DISLIKED, np.zeros(width))
            self._feed = p.mlp("feed", (width, 2 * width, width), last_gain=0.5)
            self._later = p.normal("feed/later", (width,), 0.3)
        # What everyone's `feed` has in common. It tells the ranker which part of a score is mere popularity.
        self.typical = p.new("typical", np.zeros(width), trainable=False)
        self.log_scale = p.new("log_scale", 2.64, trainable=preset.loss == "contrastive")

    def _top(self, side: str) -> Layer:
        hidden, width = self.preset.hidden, self.preset.width
        layers = self.shared.mlp(f"{side}/top", (*hidden, width)) if hidden else None

        def apply(x: tf.Tensor) -> tf.Tensor:
            x = layers(tf.nn.relu(x)) if layers else x
            return tf.math.l2_normalize(x, -1) if self.preset.unit_length else x

        return apply

    def items(self, batch: ItemBatch) -> tf.Tensor:
        """[items, width]"""
        return self._item_top(tf.add_n([encode(batch) for encode in self._item]))

    def trunk(self, histories: Histories, drop: Layer = tf.identity, last: bool = False) -> tf.Tensor:
        """What the user tower knows after each step [rows, steps, width], or after the last alone."""
        x = tf.add_n([encode(histories) for encode in self._user])
        if not self._blocks:
            return self._user_top(x[:, -1:] if last else x)
        x = drop(normalised(x))
        for block in self._blocks:
            x = block(x, histories.start, drop, last and block is self._blocks[-1])
        return normalised(x)

    def next(self, trunk: tf.Tensor, disliked: tf.Tensor | None = None) -> tf.Tensor:
        """The user vector for the very next event, if that is a positive or, where `disliked`, if it is not."""
        if not self._blocks:
            return trunk
        liked = self._next(trunk)
        return liked if disliked is None else liked + tf.cast(disliked, tf.float32)[..., None] * self._disliked

    def feed(self, trunk: tf.Tensor, later: tf.Tensor) -> tf.Tensor:
        """The user vector for the rest of this visit or, where `later`, for the coming horizon."""
        return self._feed(trunk + tf.cast(later, tf.float32)[..., None] * self._later) if self._blocks else trunk

    def item_vectors(self, items: encoded.Items) -> np.ndarray:
        """Every item's vector; zero for index 0."""
        identity, parts = self.item_ids.numpy(), []
        for start in range(0, len(items.row), _ITEMS_AT_ONCE):
            row, *rest = (column[start : start + _ITEMS_AT_ONCE] for column in vars(items).values())
            parts.append(self.items(ItemBatch(*map(tf.constant, (rows_or_zero(identity, row), *rest)))).numpy())
        vectors = np.concatenate(parts)
        vectors[0] = 0
        return vectors

    def values(self) -> dict[str, np.ndarray]:
        return self.ids.values() | self.shared.values()

    def assign(self, values: dict[str, np.ndarray]) -> None:
        self.ids.assign(values)
        self.shared.assign(values)

    def carry_over(self, earlier: "Towers") -> None:
        """Take an earlier model's weights. Rows follow their ids, and ids that it did not know keep their start."""
        values, old = self.values(), earlier.values()
        vocabularies = {**self.ids.vocabularies, **self.shared.vocabularies}
        for name, value in values.items():
            if vocabulary := vocabularies.get(name):
                before = pd.Index(earlier.vocabularies[vocabulary][: len(old[name])])
                source = before.get_indexer(self.vocabularies[vocabulary][: len(value)])
                values[name] = value.copy()
                values[name][source >= 0] = old[name][source[source >= 0]]
            elif old[name].shape == value.shape:
                values[name] = old[name]
        self.assign(values)

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        np.savez(folder / "variables.npz", allow_pickle=False, **self.values())
        (folder / "design.json").write_text(json.dumps({"preset": asdict(self.preset), "text_width": self.text_width}))

    @classmethod
    def load(cls, weights: Path, name: str = "towers") -> "Towers":
        design = json.loads((weights / name / "design.json").read_bytes())
        preset = {key: tuple(value) if isinstance(value, list) else value for key, value in design["preset"].items()}
        towers = cls(Preset(**preset), Transform(weights / "transform"), design["text_width"])  # type: ignore[arg-type]
        # Towers that never learned from dislikes have no offset for them. Any other missing variable is damage.
        towers.assign(
            {_DISLIKED: np.zeros(towers.preset.width, np.float32), **np.load(weights / name / "variables.npz")}
        )
        return towers


def rows_or_zero(table: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Id rows, where a preset without ids has only the zero row."""
    return table[np.where(rows < len(table), rows, 0)]
