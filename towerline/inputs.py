"""The three artifacts that state is built from."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Inputs:
    """Folders written by ingest, labeling and text embedding."""

    snapshot: Path
    observations: Path
    text: Path

    @classmethod
    def under(cls, folder: Path) -> "Inputs":
        """The inputs as a release keeps them."""
        return cls(folder / "snapshot", folder / "observations", folder / "text")
