"""What a run depends on. KFP's cache sees neither a changed file behind the same path nor changed library code."""

from datetime import datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

import towerline
from towerline import digests
from towerline.bundled import BUNDLED
from towerline.config import Config
from towerline.feedback import files
from towerline.feedback.watermark import Watermark
from towerline.releases.manifest import Frozen
from towerline.releases.registry import Registry, erased_digest
from towerline.tables import locations

_LIBRARIES = ("apache-beam", "duckdb", "numpy", "onnxruntime", "pandas", "pyarrow", "tensorflow", "tokenizers")
_NO_EFFECT_ON_RESULTS = {"root", "health", "releases", "beam", "deploy"}


class Fingerprints(Frozen):
    """Each of `data`, `state` and `weights` covers the one before it."""

    code: str
    feedback: Watermark
    erased: str
    data: str
    state: str
    weights: str


def take(config: Config, as_of: datetime, registry: Registry) -> Fingerprints:
    code, feedback, erased = code_version(), files.watermark(registry.store, as_of), erased_digest(registry.erased())
    tables = {name: locations.fingerprint(location) for name, location in config.locations.items()}
    encoder = Path(config.text.encoder)
    encoder_files = digests.of_folder(encoder) if encoder.is_absolute() else None
    data = digests.of_values(tables, encoder_files, feedback.model_dump(mode="json"), erased)
    state = digests.of_values(data, code, as_of.isoformat(), config.data.model_dump(mode="json"))
    weights = digests.of_values(state, recorded(config))
    return Fingerprints(code=code, feedback=feedback, erased=erased, data=data, state=state, weights=weights)


def recorded(config: Config) -> dict[str, Any]:
    """The part of the config that a manifest keeps."""
    return config.model_dump(mode="json", exclude=_NO_EFFECT_ON_RESULTS)


def code_version() -> str:
    """The package's version, and a digest of its files and of the versions of the libraries that do its sums."""
    folders = (Path(towerline.__file__).parent, BUNDLED / "components", BUNDLED / "schemas")
    paths = {"pipeline.py": BUNDLED / "pipeline.py"}
    for folder in folders:
        paths |= digests.files_in(folder, f"{folder.name}/")
    source = {name: digests.of_file(path) for name, path in paths.items() if "__pycache__" not in name}
    return f"{version('towerline')}+{digests.of_values(source, [*map(version, _LIBRARIES)])[:16]}"
