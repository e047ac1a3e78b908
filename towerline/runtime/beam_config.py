"""Where the data-parallel steps run."""

from towerline.settings import Section


class BeamConfig(Section):
    """Apache Beam's settings, for labeling, features and text embedding."""

    options: list[str] = []
    """Pipeline options, such as --runner=DataflowRunner. A remote runner also needs --temp_location."""
