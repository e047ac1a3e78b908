"""When a feed counts as broken."""

from datetime import timedelta
from typing import Annotated

from pydantic import Field

from towerline.settings import PositiveDuration, Section

Share = Annotated[float, Field(ge=0, le=1)]


class HealthConfig(Section):
    """The broken-feed check of `run` and `refresh`."""

    enabled: bool = True
    """Turn off to let one run through."""
    patience: PositiveDuration = timedelta(days=1)
    """The shortest spell that can count as a collapse. Keep it above the time between deliveries of the log."""
    min_volume: Share = 0.2
    """The least volume of recent events, as a share of the quietest spell of that length in the weeks before."""
    min_history: Share = 0.6
    """The least share of the events that the serving release saw which the log must still hold."""
    min_catalogue: Share = 0.6
    """The least share of the serving release's catalogue size."""
    min_known_ids: Share = 0.5
    """The least share of ids that must stay as they were."""
