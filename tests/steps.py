"""The pipeline's library functions in order, without KFP. Imports are late, since most tests need no TensorFlow."""

from datetime import UTC, datetime

from towerline import config_file
from towerline.inputs import Inputs

AS_OF = datetime(2026, 3, 4, 12, tzinfo=UTC)
SETTINGS = {
    "text.encoder": "tfidf",
    "ranker.queries": 1_500,
    "towers.max_epochs": 10,
    "serving.contexts": {"videos": {"content_types": ["video/mp4"], "reranking": {"diversity": 0.05}}},
}


def simulate(folder):
    from towerline.simulation import feed

    feed.write(folder, end=AS_OF, users=600, items=500, days=20)


def config(feed, **settings):
    tables = {f"data.{path.stem}.path": str(path) for path in feed.glob("*.parquet")}
    return config_file.load(None, tables | SETTINGS | settings)


def prepare(config, folder, as_of=AS_OF):
    from towerline.labeling import run as labeling
    from towerline.tables import ingest
    from towerline.text import embed

    inputs = Inputs.under(folder)
    ingest.run(config.data, as_of, inputs.snapshot)
    labeling.run(inputs.snapshot, inputs.observations, config.labels, config.beam)
    embed.run(inputs.snapshot, inputs.text, config.text, config.beam)
    return inputs


def fit(config, inputs, folder):
    from towerline.content import fit as content
    from towerline.features import run as features
    from towerline.ranking import fit as ranker
    from towerline.towers import catch_up
    from towerline.towers import fit as towers

    shared = {"horizon": config.horizon, "repeats": config.repeats}
    features.run(inputs.snapshot, inputs.observations, folder / "features", beam=config.beam, **shared)
    content.run(inputs.snapshot, inputs.text, folder / "content", config.content, **shared)
    folders = folder / "features", folder / "content", folder / "towers"
    towers.run(inputs, *folders, config.towers, preset=config.preset, seed=config.seed)
    ranker.run(inputs, folder / "towers", folder / "ranker", config.ranker, seed=config.seed)
    catch_up.run(inputs, folder / "ranker", folder / "catch_up", seed=config.seed)
    return folder / "catch_up"


def export(config, inputs, weights, folder):
    from towerline.export import release

    release.run(inputs, weights, folder, config.serving)
    return folder
