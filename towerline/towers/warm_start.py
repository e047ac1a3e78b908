"""Whether a fit may continue from the champion's towers, and carrying those over."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from towerline.features.slices import Slices
from towerline.inputs import Inputs
from towerline.state.log import Log
from towerline.towers.model import Towers
from towerline.towers.training import narrow_text
from towerline.weights import JUDGED_TOWERS, Card

_TEXT_KERNEL = "item/text/kernel"


def obstacle(champion: Card, candidate: Card, slices: Slices, log: Log) -> str | None:
    """Why this run cannot continue from the champion, if it cannot."""
    assert champion.towers_until
    if (champion.preset, champion.repeats) != (candidate.preset, candidate.repeats):
        return "the champion has another preset or another setting for repeats"
    learned, towers, gate = (
        len(log.seen.before(time.timestamp()))
        for time in (champion.towers_until, slices.towers_until, slices.gate_start)
    )
    if learned > (towers + gate) / 2:
        return "the champion has learned from the events that the ranker or the gate need"
    if learned < towers / 2:
        return "most of the log is new to the champion"
    return None


def carry_over(champion: Path, towers: Towers, inputs: Inputs, text: np.ndarray) -> str | None:
    """Load the champion's towers from before catch-up into `towers`, or say why they do not fit."""
    earlier = Towers.load(champion, JUDGED_TOWERS)
    if replace(earlier.preset, learning_rate=towers.preset.learning_rate) != towers.preset:
        return "the champion's towers have another shape"
    towers.carry_over(earlier)
    if _TEXT_KERNEL in towers.shared.named:
        # The text's directions are found anew each run, so find the kernel that gives each item what the old one gave.
        gave = narrow_text(champion, inputs) @ earlier.shared.named[_TEXT_KERNEL].numpy()
        ridge = text.T @ text + 1e-3 * np.eye(text.shape[1], dtype=np.float32)
        towers.shared.named[_TEXT_KERNEL].assign(np.linalg.solve(ridge, text.T @ gave))
    return None
