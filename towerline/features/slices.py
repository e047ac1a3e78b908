"""The boundaries in time: towers fit | ranker fits | gate window | as_of."""

from datetime import datetime
from pathlib import Path

from pydantic import BaseModel, ConfigDict

from towerline.settings import Duration


class Slices(BaseModel):
    """Fixed once a run, so that every step agrees on what may be learned and what is judged."""

    model_config = ConfigDict(frozen=True)

    as_of: datetime
    horizon: Duration
    repeats: bool
    towers_until: datetime
    gate_start: datetime
    too_thin: str | None = None
    """Why no personalized model can be fitted and judged on this log."""

    @classmethod
    def read(cls, folder: Path) -> "Slices":
        return cls.model_validate_json((folder / "slices.json").read_bytes())

    def write(self, folder: Path) -> None:
        (folder / "slices.json").write_text(self.model_dump_json(indent=2))
