"""The `towers` section of the config."""

from pydantic import Field, PositiveInt

from towerline.settings import Section


class TowersConfig(Section):
    """Fitting the two towers. Left unset, the length of training follows from the data."""

    width: int | None = Field(default=None, ge=8, le=512, multiple_of=4)
    """Numbers in a user or item vector; the preset's own by default."""
    max_epochs: PositiveInt | None = None
    """Most passes over the log. Fitting ends sooner once held-out users stop improving."""
    learning_rate: float | None = Field(default=None, gt=0)
    """Peak learning rate; the preset's own by default."""
    warm_start: bool = True
    """Continue from the champion's weights when it has the same preset and width."""
