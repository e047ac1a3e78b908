"""The serving release's side of the comparison. Nothing that is wrong with it may keep a verdict from being written."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path

import numpy as np

from towerline.features.slices import Slices
from towerline.gate import evidence
from towerline.gate.evidence import Recommender
from towerline.gate.windows import Window
from towerline.weights import Card


@dataclass(frozen=True)
class Champion:
    """What is known of the serving release."""

    protected: bool = False
    """Whether it has, or may have, personalized weights, which a content release must not replace."""
    absence: str | None = None
    """Why it could not be scored, where it should have been."""
    lists: dict[float, dict[str, np.ndarray]] = field(default_factory=dict)
    """By the start of their window."""
    age: timedelta = timedelta(0)


def consult(
    weights: Path | None,
    problem: str | None,
    open_weights: Callable[[Path], Recommender],
    slices: Slices | None,
    windows: Sequence[Window],
) -> Champion:
    """Score a personalized champion on those windows that it learned nothing from."""
    if problem is not None:
        return _unloadable(problem)
    if weights is None:
        return Champion()
    try:
        card = Card.read(weights)
        if card.kind == "content" or slices is None or not windows:
            return Champion(protected=card.kind != "content")
        if card.repeats != slices.repeats:
            return Champion(True, "The champion was trained with another `repeats` setting, so it is not comparable.")
        learned = max(time for time in (card.towers_until, card.ranker_until) if time)
        unseen = [window for window in windows if window.start >= learned.timestamp()]
        if not unseen:
            return Champion(True, "The champion learned from the events of the gate's window, so it is not scored.")
        recommender = open_weights(weights)
        lists = {window.start: evidence.ask(recommender, window, evidence.CHAMPION) for window in unseen}
        return Champion(True, lists=lists, age=slices.as_of - (card.trained_through or learned))
    except Exception as error:  # Its files come from an earlier run, perhaps of other code: any error can arise.
        logging.getLogger(__name__).exception("The champion could not be scored")
        cause = str(error).strip().partition("\n")[0][:200]
        return _unloadable(f"{type(error).__name__}: {cause}")


def _unloadable(problem: str) -> Champion:
    return Champion(True, f"The champion could not be loaded ({problem}), so only the baselines were compared.")
