"""The two-tower step."""

import logging
import shutil
from pathlib import Path

import numpy as np

from towerline import weights
from towerline.features.slices import Slices
from towerline.inputs import Inputs
from towerline.towers.config import TowersConfig
from towerline.towers.presets import PRESETS
from towerline.weights import Card

_MOST_WARM_STARTS = 30  # Then a fit starts afresh, so that small errors cannot pile up for ever.


def run(
    inputs: Inputs,
    features: Path,
    content: Path,
    output: Path,
    config: TowersConfig,
    *,
    preset: str,
    seed: int,
    champion: Path | None = None,
) -> dict[str, float]:
    """Add towers to the content weights, or mark those as skipped where the log is too thin."""
    slices = Slices.read(features)
    card = weights.extend(
        content, output, preset=preset, skipped=slices.too_thin, horizon=slices.horizon, repeats=slices.repeats
    )
    shutil.copytree(features, output, dirs_exist_ok=True)
    if slices.too_thin:
        return {}

    # A thin log needs no TensorFlow.
    from towerline.features.transform import Transform
    from towerline.state.log import Log
    from towerline.towers import warm_start
    from towerline.towers.model import Towers
    from towerline.towers.training import Training, narrow_text

    log, text = Log.load(inputs), narrow_text(output, inputs)
    towers = Towers(PRESETS[preset].configured(config), Transform(output / "transform"), text.shape[1], seed)
    earlier = Card.read(champion / "weights") if champion and config.warm_start else None
    until, warm_starts = slices.towers_until, 0
    if champion and earlier and earlier.towers_until and earlier.warm_starts < _MOST_WARM_STARTS:
        if obstacle := warm_start.obstacle(earlier, card, slices, log) or warm_start.carry_over(
            champion / "weights", towers, inputs, text
        ):
            logging.getLogger(__name__).info("Starting afresh: %s.", obstacle)
        else:
            until, warm_starts = max(until, earlier.towers_until), earlier.warm_starts + 1
    training = Training(towers, log, text, card, until.timestamp(), seed)
    if warm_starts and earlier and earlier.towers_until:
        training.record.warm = True
        training.onward(earlier.towers_until.timestamp(), hold_out=True)
    else:
        training.from_the_start(config.max_epochs)
    towers.save(output / "towers")
    record = training.record
    record.write(output / "towers")
    changes = {"kind": "personalized", "towers_until": until, "trained_through": until, "warm_starts": warm_starts}
    card.model_copy(update=changes).write(output)
    last = record.epochs[-1]
    return {
        "epochs": last.epoch,
        "loss": last.loss,
        "events_per_second": float(np.round(record.events_per_second)),
        "warm_start": float(record.warm),
    }
