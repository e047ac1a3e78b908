"""The `content` section of the config."""

from pydantic import Field, NonNegativeFloat, PositiveFloat

from towerline.settings import Section

FIELDS = ("categories", "labels", "collections", "language", "content_type", "editorial_type")


class ContentConfig(Section):
    """How much each kind of likeness counts when two items are compared."""

    text: NonNegativeFloat = 0.5
    """Cosine of the text vectors, floored at 0."""
    categories: NonNegativeFloat = 0.2
    """Set cosine of the categories."""
    labels: NonNegativeFloat = 0.1
    """Set cosine of the labels."""
    collections: NonNegativeFloat = 0.05
    """Set cosine of the collections."""
    language: NonNegativeFloat = 0.1
    """Same language."""
    content_type: NonNegativeFloat = 0.025
    """Same MIME type."""
    editorial_type: NonNegativeFloat = 0.025
    """Same editorial type."""
    preferences: dict[str, PositiveFloat] = Field(default_factory=dict)
    """A factor on the score of items of a MIME or editorial type; 1 for types not named."""
