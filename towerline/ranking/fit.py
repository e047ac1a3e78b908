"""The ranking step, on frozen towers."""

from pathlib import Path

import numpy as np

from towerline import weights
from towerline.features.slices import Slices
from towerline.inputs import Inputs
from towerline.ranking.config import RankerConfig


def run(inputs: Inputs, towers: Path, output: Path, config: RankerConfig, *, seed: int) -> dict[str, float]:
    """Add a ranker, fitted on the slice between the towers' and the gate's, if the preset has one."""
    card = weights.extend(towers, output)
    if not card.towers_until:
        return {}
    gate_start = Slices.read(towers).gate_start
    card.model_copy(update={"ranker_until": gate_start}).write(output)

    # Content weights need no TensorFlow.
    from towerline.graph.replay import Replay
    from towerline.ranking import training
    from towerline.ranking.lists import lists
    from towerline.state.log import Log

    replay, random = Replay(towers, inputs, Log.load(inputs)), np.random.default_rng(seed)
    model = replay.recommender
    assert model.towers
    kind, ranker = model.towers.preset.ranker, model.ranker
    if kind == "none":
        return {}
    sources = config.sources if kind == "signals" else ("towers",)
    model.use_sources(sources)
    examples = lists(replay, card.towers_until.timestamp(), gate_start.timestamp(), config, random)
    if kind == "signals":
        ranker.fix("trending")
    used = np.array([kind == "signals" or name.startswith("vectors/") for name in ranker.signals])
    record = training.train(ranker, examples, used, listwise=kind == "signals", random=random)
    record.reliance = training.reliance(ranker, examples, random)
    record.candidate_recall = float(np.nanmean(examples.recall))
    ranker.save(output / "ranker", sources)
    record.write(output / "ranker")
    return {"lists": len(examples.user), "candidate_recall": record.candidate_recall}
