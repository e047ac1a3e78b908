"""What a release is made of, and where each part came from."""

from typing import Any, Literal

from pydantic import AwareDatetime, BaseModel, ConfigDict, field_validator

from towerline.feedback.watermark import Watermark
from towerline.gate.verdict import Verdict

FORMAT = 1
Kind = Literal["personalized", "content"]
Cause = Literal["train", "refresh", "rollback", "promote"]


class Frozen(BaseModel):
    """A stored document. Unknown keys are ignored, so that an older server can read a newer run's release."""

    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True)


class Checksum(Frozen):
    """Identifies one file's contents."""

    size: int
    sha256: str


class Weights(Frozen):
    """The trained part of a release. Refreshes and rollbacks carry it over unchanged."""

    version: int = 0
    """The first release that had these weights; 0 until they are published."""
    kind: Kind
    as_of: AwareDatetime
    """The training run saw no row at or after this time."""
    trained_through: AwareDatetime | None = None
    """The towers learned nothing at or after this time."""
    fingerprint: str
    """Of everything that the training run depended on: data, config, code and as_of."""
    data_fingerprint: str
    """Of the training run's input tables and feedback."""
    code_version: str
    """The package's version and a digest of its source, at training."""
    encoder_revision: str | None = None
    config: dict[str, Any]
    """The training run's config, without the sections that do not change the result."""
    verdict: Verdict
    promoted_because: str | None = None
    """The reason that a person gave for publishing these weights over their verdict."""


class State(Frozen):
    """The catalogue, histories and counters of a release."""

    as_of: AwareDatetime
    """The state holds no row at or after this time."""
    fingerprint: str
    """Of everything that its snapshot depended on: data, the data config, code and as_of."""
    data_fingerprint: str
    """Of the input tables and feedback."""
    newest_event: AwareDatetime | None = None
    feedback: Watermark
    """Which of the servers' feedback the state holds."""
    erased: str = ""
    """A digest of the list of erased users that it was built without."""


class Manifest(Frozen):
    """manifest.json, the last file that is written to a release's folder."""

    format: int = FORMAT
    """Raised when an older Towerline could no longer read the release."""
    version: int
    """The release's number; 0 for a refused candidate."""
    cause: Cause
    run: str
    """The record in history/ of what published it."""
    created_at: AwareDatetime
    weights: Weights
    state: State
    files: dict[str, Checksum]
    """Every other file in the folder."""

    @field_validator("format")
    @classmethod
    def _readable(cls, number: int) -> int:
        if number != FORMAT:
            raise ValueError(f"it has format {number} and this Towerline reads {FORMAT}: use the version that wrote it")
        return number

    @property
    def kind(self) -> Kind:
        return self.weights.kind
