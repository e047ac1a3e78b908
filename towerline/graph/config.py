"""The `serving` section of the config, which is built into each release."""

from pydantic import Field, NonNegativeFloat

from towerline.content.config import ContentConfig
from towerline.settings import Section


class Reranking(Section):
    """Changes to a list's order, each off at 0. Penalties are on a unit scale: best candidate 1, worst 0."""

    freshness: NonNegativeFloat = 0
    """Penalty for each day of an item's age; 0.01 is a usual value."""
    diversity: NonNegativeFloat = 0
    """Penalty for each earlier pick of the item's category; 0.05 is a usual value."""
    exploration: float = Field(default=0, ge=0, le=1)
    """Chance that a slot goes to a random item of the last 14 days; 0.1 is a usual value."""


class Context(Section):
    """A named place where items are shown, with its own eligibility and weights. An empty list allows all."""

    content_types: tuple[str, ...] = ()
    """Eligible MIME types."""
    editorial_types: tuple[str, ...] = ()
    """Eligible editorial types."""
    languages: tuple[str, ...] = ()
    """Eligible languages."""
    weights: ContentConfig | None = None
    """Weights of similar items here, in place of the `content` section. Its preferences also weigh on feeds."""
    reranking: Reranking | None = None
    """Re-ranking here, in place of the general one."""


class VectorRule(Section):
    """Feedback since the weights were fitted moves vectors: user += alpha F item, and item += beta F user."""

    alpha: float = Field(default=0.1, ge=0, le=1)
    """How far a user moves."""
    beta: float = Field(default=0.1, ge=0, le=1)
    """How far an item moves, at the next refresh."""


class ServingConfig(Section):
    """What a release does unless a request says otherwise."""

    reranking: Reranking = Reranking()
    contexts: dict[str, Context] = Field(default_factory=dict)
    """Contexts by name."""
    vector_rule: VectorRule | None = None
    """The direct vector rule; off unless given."""

    def weights(self, content: ContentConfig) -> list[ContentConfig]:
        """Of a request without a context, and then of each context."""
        return [content, *(context.weights or content for context in self.contexts.values())]
