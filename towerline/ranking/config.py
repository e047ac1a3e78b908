"""The `ranker` section of the config."""

from typing import Literal, get_args

from pydantic import Field

from towerline.settings import Section

Source = Literal["towers", "trending", "newest", "covisited", "content"]


class RankerConfig(Section):
    """Fitting the ranker."""

    sources: tuple[Source, ...] = Field(default=get_args(Source), min_length=1)
    """Where candidates come from."""
    queries: int | None = Field(default=None, ge=100, le=200_000)
    """Most lists to learn from; each is one user at one past time. By default 3,000 to 12,000, by the log's size."""
    max_inverse_propensity: float = Field(default=10, ge=1)
    """Cap on the correction for logged propensities, as a multiple of the median one. 1 turns it off."""
