"""The lists that each scorer gives the judged users, with state as it stood at the start of each window."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from towerline.gate.windows import Window

DEPTH = 100
# The scorer of a `Recommender` behind each name that the gate reports.
BASELINES = {name: name for name in ("trending", "content", "random")}
CANDIDATE = {name: name for name in ("feed", "retrieval", "covisited", "next")} | BASELINES | {"next_random": "random"}
CHAMPION = {"champion": "feed", "champion_next": "next"}
NEXT = ("next", "next_random", "champion_next")


class Recommender(Protocol):
    """What the gate needs of `towerline.graph.replay.Replay`."""

    @property
    def sketch(self) -> np.ndarray: ...

    def move_to(self, time: float, users: np.ndarray | None = None) -> None: ...

    def lists(self, users: np.ndarray, k: int, scorer: str, history: np.ndarray | None = None) -> np.ndarray: ...

    def scores(self, users: np.ndarray, items: np.ndarray) -> np.ndarray: ...


@dataclass(frozen=True)
class Round:
    """A window, and the lists [users, DEPTH] of the scorers that took part in it."""

    window: Window
    lists: dict[str, np.ndarray] = field(default_factory=dict)


def ask(recommender: Recommender, window: Window, scorers: Mapping[str, str]) -> dict[str, np.ndarray]:
    """Move to the window's start, and list for its users."""
    recommender.move_to(window.start, np.sort(window.users))
    return {
        name: recommender.lists(window.users, DEPTH, scorer, window.history if name in NEXT else None)
        for name, scorer in scorers.items()
    }


def having(rounds: Sequence[Round], *scorers: str) -> list[Round]:
    """The rounds in which all these scorers took part."""
    return [played for played in rounds if all(scorer in played.lists for scorer in scorers)]
