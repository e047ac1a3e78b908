"""The `gate` section of the config."""

from towerline.settings import Section


class GateConfig(Section):
    """What a candidate must show before it is released."""
