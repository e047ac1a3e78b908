"""Each design of the towers, as a choice of encoders and a loss."""

from dataclasses import dataclass, replace
from typing import Literal

from towerline.towers.config import TowersConfig


@dataclass(frozen=True)
class Preset:
    """A tower is the sum of its encoders, then any hidden layers, then a vector of `width` numbers."""

    item: tuple[str, ...]
    user: tuple[str, ...]
    loss: Literal["shared", "in_batch", "contrastive", "squared"]
    width: int = 64
    hidden: tuple[int, ...] = ()
    blocks: int = 0  # Sequence blocks in the user tower, which then has separate `feed` and `next` outputs.
    unit_length: bool = False
    ranker: Literal["signals", "vectors", "none"] = "none"
    learning_rate: float = 0.006
    weight_decay: float = 0.05
    dropout: float = 0.0
    id_dropout: float = 0.1  # How often a user's id is hidden, so that the tower can serve unknown users.
    batch: int = 1_024

    def configured(self, config: TowersConfig) -> "Preset":
        return replace(self, width=config.width or self.width, learning_rate=config.learning_rate or self.learning_rate)


PRESETS = {
    "default": Preset(
        item=("id", "text", "tokens"),
        user=("attributes", "age_bucket", "event"),
        loss="shared",
        blocks=2,
        ranker="signals",
        dropout=0.1,
        id_dropout=0.5,
    ),
    "classic": Preset(
        item=("id", "tokens"),
        user=("id", "attributes", "age", "category_affinity"),
        loss="in_batch",
        ranker="vectors",
    ),
    "context": Preset(item=("id", "categories"), user=("id", "age", "month"), loss="in_batch", width=16, hidden=(32,)),
    "centroid": Preset(
        item=("categories", "text"),
        user=("category_counts", "centroid", "age_bucket"),
        loss="contrastive",
        width=128,
        hidden=(256,),
        unit_length=True,
        learning_rate=0.002,
        weight_decay=0.0001,
    ),
    "ratings": Preset(
        item=("tokens", "text", "mean_rating"),
        user=("attributes", "age", "category_ratings"),
        loss="squared",
        width=32,
        hidden=(256, 128),
        unit_length=True,
        learning_rate=0.01,
        weight_decay=0.0,
    ),
}
