"""What each kind of evidence is worth, and the windows that labeling uses."""

from datetime import timedelta
from typing import Annotated, Any

from pydantic import Field, field_validator

from towerline.errors import InputError
from towerline.settings import Duration, PositiveDuration, Section
from towerline.tables.events import EVENTS, Event

Share = Annotated[float, Field(ge=0, le=1)]


class Evidence(Section):
    """What one kind of event says about a user and an item."""

    label: Share
    """From 0 (dislikes) to 1 (likes). A rating, or a view with a share read, brings its own."""
    confidence: Annotated[float, Field(gt=0, allow_inf_nan=False)]
    """The observation's weight before recency decay."""


_EVIDENCE: dict[Event, Evidence] = dict.fromkeys(EVENTS, Evidence(label=0.75, confidence=1)) | {
    "view": Evidence(label=0.5, confidence=0.25),
    "complete": Evidence(label=1, confidence=2),
    "purchase": Evidence(label=1, confidence=2),
    "rating": Evidence(label=0.5, confidence=5),
    "dismiss": Evidence(label=0, confidence=5),
    "impression": Evidence(label=0, confidence=0.1),
}


class LabelsConfig(Section):
    """How events become observations."""

    evidence: dict[Event, Evidence] = _EVIDENCE
    """Label and confidence by kind of event. Whatever is left out keeps its default."""
    rating_scale: tuple[float, float] = (1, 5)
    """The lowest and the highest rating."""
    positive_rating: Share = 0.75
    """The place on the scale from which a rating is positive."""
    visit_gap: PositiveDuration = timedelta(minutes=30)
    """Idle time that ends a visit, for events without a session."""
    attribution_window: Duration = timedelta(minutes=30)
    """How long after an impression an engagement still counts for it."""
    lateness: Duration = timedelta(0)
    """How late an event may reach the log. An impression stays open this much longer."""
    min_visible_fraction: Share = 0.5
    """Where visibility is logged, how much of an item must show for it to count as ignored."""
    min_visible_ms: Annotated[float, Field(ge=0)] = 1000
    """Where visibility is logged, how long an item must show for it to count as ignored."""

    @field_validator("evidence", mode="before")
    @classmethod
    def _over_defaults(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        merged = {kind: evidence.model_dump() for kind, evidence in _EVIDENCE.items()}
        for kind, change in given.items():
            merged[kind] = merged.get(kind, {}) | change if isinstance(change, dict) else change
        return merged

    @field_validator("rating_scale")
    @classmethod
    def _rises(cls, scale: tuple[float, float]) -> tuple[float, float]:
        if not 0 < scale[1] - scale[0] < float("inf"):
            raise ValueError("write the lowest rating, then the highest, as in [1, 5]")
        return scale

    def require_on_scale(self, found: tuple[float, float] | None) -> None:
        """Refuse a log whose lowest or highest rating is off the declared scale."""
        low, high = self.rating_scale
        if found and (found[0] < low or found[1] > high):
            raise InputError(
                f"The events' ratings run from {found[0]:g} to {found[1]:g}, but the scale is {low:g} to {high:g}. "
                f"Set labels.rating_scale to the real scale, or leave those rows out with data.events.exclude."
            )
