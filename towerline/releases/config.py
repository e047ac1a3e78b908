"""How much history the root keeps."""

from pydantic import Field

from towerline.settings import Section


class ReleasesConfig(Section):
    """Retention. The serving release and pinned ones are always kept."""

    keep_weights: int = Field(5, ge=1)
    """How many trained sets of weights stay available for rollback. Refreshes do not count."""
    keep_runs: int = Field(5, ge=1)
    """How many local runs of each pipeline keep their artifacts and logs."""
