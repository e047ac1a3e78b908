"""The catch-up step: once the gate has passed them, the towers learn from the rest of the log."""

import shutil
from pathlib import Path

from towerline import weights
from towerline.inputs import Inputs


def run(inputs: Inputs, judged: Path, output: Path, *, seed: int) -> dict[str, float]:
    """Keep the judged towers beside the new ones: warm starts and later gates need weights that end earlier."""
    card = weights.extend(judged, output)
    if not card.towers_until:
        return {}

    # Content weights need no TensorFlow.
    from towerline.state.log import Log, moment
    from towerline.towers.model import Towers
    from towerline.towers.training import Training, narrow_text

    shutil.copytree(judged / "towers", output / weights.JUDGED_TOWERS, dirs_exist_ok=True)
    log, towers = Log.load(inputs), Towers.load(judged)
    training = Training(towers, log, narrow_text(judged, inputs), card, log.as_of, seed)
    training.onward(card.towers_until.timestamp(), hold_out=False)
    towers.save(output / "towers")
    card.model_copy(update={"trained_through": moment(log.as_of)}).write(output)
    return {"loss": training.record.epochs[-1].loss}
