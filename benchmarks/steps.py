"""The pipeline's library functions in order, without KFP, for benchmarks and tests. Each writes under `folder`."""

from datetime import datetime
from pathlib import Path

from towerline import config_file
from towerline.config import Config
from towerline.content import fit as content
from towerline.features import run as features
from towerline.inputs import Inputs
from towerline.labeling import run as labeling
from towerline.ranking import fit as ranking
from towerline.tables import ingest
from towerline.text import embed
from towerline.towers import catch_up
from towerline.towers import fit as towers


def configured(tables: Path, **settings: object) -> Config:
    """For a folder with events.parquet, and perhaps items.parquet and users.parquet."""
    paths = [tables / f"{name}.parquet" for name in ("items", "users", "events")]
    return config_file.load(None, {f"data.{path.stem}.path": str(path) for path in paths if path.exists()} | settings)


def prepare(config: Config, as_of: datetime, folder: Path, text: Path | None = None) -> Inputs:
    """`text` is an earlier output whose vectors may be reused."""
    inputs = Inputs.under(folder)
    ingest.run(config.data, as_of, inputs.snapshot)
    labeling.run(inputs.snapshot, inputs.observations, config.labels, config.beam)
    embed.run(inputs.snapshot, inputs.text, config.text, config.beam, previous=text)
    return inputs


def describe(config: Config, inputs: Inputs, folder: Path) -> Path:
    """The features and the content model."""
    task = {"horizon": config.horizon, "repeats": config.repeats}
    features.run(inputs.snapshot, inputs.observations, folder / "features", beam=config.beam, **task)
    content.run(inputs.snapshot, inputs.text, folder / "content", config.content, **task)
    return folder


def fit_towers(config: Config, inputs: Inputs, described: Path, folder: Path, champion: Path | None = None) -> Path:
    folders = described / "features", described / "content", folder / "towers"
    towers.run(inputs, *folders, config.towers, preset=config.preset, seed=config.seed, champion=champion)
    return folder / "towers"


def fit_candidate(config: Config, inputs: Inputs, described: Path, folder: Path) -> Path:
    """What the gate judges."""
    ranking.run(
        inputs, fit_towers(config, inputs, described, folder), folder / "ranker", config.ranker, seed=config.seed
    )
    return folder / "ranker"


def fit(config: Config, inputs: Inputs, folder: Path) -> Path:
    """The weights that would serve if the gate passed them."""
    candidate = fit_candidate(config, inputs, describe(config, inputs, folder), folder)
    catch_up.run(inputs, candidate, folder / "weights", seed=config.seed)
    return folder / "weights"
