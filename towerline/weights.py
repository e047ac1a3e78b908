"""The card of a weights folder. The folder grows from step to step, and is whole after each."""

import shutil
from datetime import datetime
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict

from towerline.settings import Duration

JUDGED_TOWERS = "towers_judged"  # The towers from before catch-up.


class Card(BaseModel):
    """What the weights are, and which events they have learned from."""

    model_config = ConfigDict(frozen=True)

    kind: Literal["content", "personalized"] = "content"
    preset: str = "default"
    skipped: str | None = None
    """Why the personalized steps left the weights as they were."""
    encoder_revision: str | None = None
    horizon: Duration | None = None
    repeats: bool = False
    towers_until: datetime | None = None
    """The towers from before catch-up learned nothing at or after this time."""
    ranker_until: datetime | None = None
    """Nor did the ranker, at or after this one."""
    trained_through: datetime | None = None
    """Nor did the towers that serve, at or after this one."""
    warm_starts: int = 0
    """How many fits in a row have continued from the one before."""

    @classmethod
    def read(cls, folder: Path) -> "Card":
        return cls.model_validate_json((folder / "weights.json").read_bytes())

    def write(self, folder: Path) -> None:
        (folder / "weights.json").write_text(self.model_dump_json(indent=2))


def extend(source: Path, output: Path, **changes: object) -> Card:
    """Start a step's weights as a copy of the last step's, with `changes` made to the card."""
    shutil.copytree(source, output, dirs_exist_ok=True)
    card = Card.read(source).model_copy(update=changes)
    card.write(output)
    return card
