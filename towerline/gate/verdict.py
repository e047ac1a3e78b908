"""The gate's decision and its reasons. Small enough for a release's manifest."""

from datetime import datetime
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict

Kind = Literal["personalized", "content", "none"]
Outcome = Literal["passed", "failed", "undecided"]


class Check(BaseModel):
    """One rule's result. `undecided` means that the evidence was too thin to apply it."""

    model_config = ConfigDict(frozen=True)

    rule: str
    outcome: Outcome
    detail: str


class Verdict(BaseModel):
    """What may be released: the personalized candidate, its content model alone, or nothing."""

    model_config = ConfigDict(frozen=True)

    kind: Kind
    reasons: list[str]
    as_of: datetime
    checks: list[Check] = []
    metrics: dict[str, float] = {}
    """`users` judged, and `<scorer>_ndcg` for each scorer that was."""

    @classmethod
    def read(cls, folder: Path) -> "Verdict":
        return cls.model_validate_json((folder / "verdict.json").read_bytes())

    def write(self, folder: Path) -> None:
        (folder / "verdict.json").write_text(self.model_dump_json(indent=2))
