"""Everything that the gate measured, as `evaluation.json` holds it. It names no user."""

from datetime import datetime
from pathlib import Path

from pydantic import BaseModel, ConfigDict


class Record(BaseModel):
    model_config = ConfigDict(frozen=True)


class Estimate(Record):
    """A mean over users, with its bootstrap interval."""

    mean: float
    low: float
    high: float


class Comparison(Record):
    """Two scorers on the same users."""

    ours: float
    theirs: float
    difference: Estimate
    users: int
    hits: int
    """Users for whom either scorer found anything."""


class Scores(Record):
    """One scorer on one cohort. A measure that is not defined there is None."""

    lists: int
    ndcg: Estimate
    recall: dict[int, float]
    mrr: float
    hit_rate: float
    lift: float | None
    """Recall at the full depth, as a multiple of random's."""
    coverage: float
    novelty: float | None
    diversity: float | None


class Curve(Record):
    """Over all pairs of a judged user and an item: how many the feed had shown, and found wanted, by each rank."""

    shown: list[int]
    found: list[int]
    pairs: int
    wanted: int


class SampleFeed(Record):
    """One user's feed, in titles."""

    events: int
    recent: list[str]
    titles: list[str]
    engaged: list[bool]


class Evaluation(Record):
    k: int
    confidence: float
    windows: list[tuple[datetime, datetime]] = []
    users: int = 0
    cohorts: dict[str, dict[str, Scores]] = {}
    """By cohort, then by scorer."""
    comparisons: dict[str, Comparison] = {}
    """By what the rules call them."""
    variety: float | None = None
    """The share of pairs of users whose feeds differ in more than what each has seen."""
    broken_lists: float = 0
    """The share of feeds that repeat an item, or are empty while items are eligible."""
    impression_auc: Estimate | None = None
    curve: Curve | None = None
    samples: list[SampleFeed] = []

    @classmethod
    def read(cls, folder: Path) -> "Evaluation":
        return cls.model_validate_json((folder / "evaluation.json").read_bytes())

    def write(self, folder: Path) -> None:
        (folder / "evaluation.json").write_text(self.model_dump_json())
