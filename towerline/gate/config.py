"""The `gate` section of the config."""

from datetime import timedelta
from typing import Literal

from pydantic import Field

from towerline.settings import PositiveDuration, Section

Rule = Literal["lists", "trending", "content", "champion", "towers", "next", "champion_next", "variety", "taste"]


class GateConfig(Section):
    """What a candidate must show before it is released."""

    k: int = Field(default=10, ge=1, le=100)
    """The length of list on which NDCG, MRR, hit rate, coverage, novelty and diversity are measured."""
    margin: float = Field(default=0.05, ge=0, le=1)
    """The share of a baseline's or the champion's NDCG that the feed may lose."""
    next_margin: float = Field(default=0.15, ge=0, le=1)
    """The same for `next` against the champion's."""
    stale_after: PositiveDuration = timedelta(days=7)
    """The age of the champion's training from which `stale_margin` applies."""
    stale_margin: float = Field(default=0.15, ge=0, le=1)
    """The least margin against a stale champion, so that one lucky model does not serve for ever."""
    confidence: float = Field(default=0.95, ge=0.5, le=0.999)
    """The level of the two-sided bootstrap intervals."""
    burden: Literal["shown_worse", "shown_not_worse"] = "shown_worse"
    """`shown_worse` fails a loss beyond the margin that is not noise. `shown_not_worse` fails unless the whole
    interval is within the margin, which needs thousands of users."""
    min_hits: int = Field(default=15, ge=1)
    """A comparison is undecided unless this many users found an item of theirs in either list."""
    undecided: Literal["pass", "fail"] = "pass"
    """What an undecided rule counts as."""
    advisory: tuple[Rule, ...] = ()
    """Rules that are reported but never stop a candidate."""
    max_users: int = Field(default=2_000, ge=10, le=100_000)
    """Most lists judged for each scorer, as a seeded sample over all windows."""
    max_windows: int = Field(default=8, ge=1, le=100)
    """Most horizons replayed: those with the most users."""
    sample_feeds: int = Field(default=3, ge=0, le=20)
    """Feeds shown in the report, with titles and without user ids."""
