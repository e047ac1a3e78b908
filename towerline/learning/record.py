"""The record of a fit, which the report draws."""

import logging
import math
from pathlib import Path

from pydantic import BaseModel, Field

from towerline.errors import TowerlineError


class Epoch(BaseModel):
    epoch: float
    loss: float
    held_out_loss: float | None


class Record(BaseModel):
    """Losses as they fell, and what the fit took."""

    epochs: list[Epoch] = Field(default_factory=list)
    seconds: float = 0
    events_per_second: float = 0
    warm: bool = False
    reliance: dict[str, float] = Field(default_factory=dict)
    candidate_recall: float | None = None

    def add(self, epoch: float, loss: float, held_out_loss: float | None = None) -> None:
        """Note an epoch, and stop the step if its loss is not finite."""
        if not (math.isfinite(loss) and math.isfinite(held_out_loss or 0)):
            raise TowerlineError(
                f"The loss is not finite in epoch {epoch:.3g}. Lower towers.learning_rate if you set it, "
                "and look for extreme values among the confidences and supplied vectors."
            )
        self.epochs.append(Epoch(epoch=epoch, loss=loss, held_out_loss=held_out_loss))
        held_out = "" if held_out_loss is None else f", held out {held_out_loss:.3f}"
        logging.getLogger("towerline.progress").info("epoch %.3g, loss %.3f%s", epoch, loss, held_out)

    @classmethod
    def read(cls, folder: Path) -> "Record":
        return cls.model_validate_json((folder / "fit.json").read_bytes())

    def write(self, folder: Path) -> None:
        (folder / "fit.json").write_text(self.model_dump_json(indent=2))
