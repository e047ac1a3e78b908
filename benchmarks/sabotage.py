"""Ways to ruin a trained model, for `gate_trials.py`."""

import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

from towerline.graph.replay import Replay
from towerline.inputs import Inputs
from towerline.labeling import run as labeling
from towerline.labeling.config import LabelsConfig
from towerline.ranking.model import Ranker
from towerline.runtime.beam_config import BeamConfig
from towerline.state.log import Log
from towerline.towers.model import Towers

_SHARED_DEPTH = 1_000


def untrained(weights: Path, output: Path, seed: int) -> Path:
    """The towers with their initial values. `without_ranking` does the same to the ranker."""
    shutil.copytree(weights, output)
    trained = Towers.load(weights)
    Towers(trained.preset, trained.transform, trained.text_width, seed).save(output / "towers")
    return output


def without_ranking(ranker: Ranker) -> None:
    """The ranker as it is before its first step, which is trending."""
    ranker.fix("trending")


def invert(ranker: Ranker, random: np.random.Generator) -> None:
    """Negate the scores, by negating each term's last layer."""
    probe = random.standard_normal((8, len(ranker.signals)), np.float32)
    before, values = ranker(probe).numpy(), ranker.parameters.values()
    depth = max(name.split("/")[-2] for name in values if name.startswith("network"))
    last = [name for name in values if name.startswith(("fixed", "linear")) or f"/{depth}/" in name]
    ranker.parameters.assign(values | {name: -values[name] for name in last})
    np.testing.assert_allclose(ranker(probe), -before, atol=1e-4, err_msg="The ranker's layers have changed")


def shuffled_users(inputs: Inputs, folder: Path, random: np.random.Generator) -> Inputs:
    """Inputs in which each event has the user of another, as after a bad join."""
    mixed = Inputs(folder / "snapshot", folder / "observations", inputs.text)
    shutil.copytree(inputs.snapshot, mixed.snapshot)
    events = pq.read_table(inputs.snapshot / "events.parquet")
    column = events.schema.get_field_index("user_id")
    users = events["user_id"].take(random.permutation(len(events)))
    pq.write_table(events.set_column(column, "user_id", users), mixed.snapshot / "events.parquet")
    labeling.run(mixed.snapshot, mixed.observations, LabelsConfig(), BeamConfig())
    return mixed


@dataclass
class OneList:
    """The model takes everyone for one active user. The filter of seen items still works."""

    replay: Replay
    log: Log
    repeats: bool
    seed: int

    def __post_init__(self) -> None:
        self.sketch = self.replay.sketch

    def move_to(self, time: float, users: np.ndarray | None = None) -> None:
        self.replay.move_to(time)
        self._time = time
        recent = self.log.seen.before(time).user
        self._one = np.random.default_rng(self.seed).choice(recent[recent > 0][-1_000:], 1)

    def lists(self, users: np.ndarray, k: int, scorer: str, history: np.ndarray | None = None) -> np.ndarray:
        if scorer not in ("feed", "retrieval", "next"):
            return self.replay.lists(users, k, scorer, history)
        (shared,) = self.replay.lists(self._one, _SHARED_DEPTH, scorer)
        past = self.log.seen.before(-np.inf if self.repeats else self._time)
        unseen = shared * ~np.isin(users[:, None] * np.int64(len(self.sketch)) + shared, self.log.pairs(past))
        return np.take_along_axis(unseen, np.argsort(unseen == 0, axis=1, kind="stable")[:, :k], axis=1)

    def scores(self, users: np.ndarray, items: np.ndarray) -> np.ndarray:
        return self.replay.scores(np.repeat(self._one, len(users)), items)
