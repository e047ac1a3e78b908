"""When a feed counts as broken."""

from typing import Annotated

from pydantic import Field

from towerline.settings import Section

Share = Annotated[float, Field(ge=0, le=1)]


class HealthConfig(Section):
    """The broken-feed check of `run` and `refresh`."""

    enabled: bool = True
    """Turn off to let one run through."""
    min_volume: Share = 0.2
    """The least share of the usual volume of events, where usual allows for the log's own quiet spells."""
    min_catalogue: Share = 0.6
    """The least share of the serving release's catalogue size."""
    min_known_ids: Share = 0.5
    """The least share of ids that must keep the form they had."""
