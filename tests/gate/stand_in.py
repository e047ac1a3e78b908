"""A simulated log with known tastes, and recommenders of known quality, to put the gate's rules to the test."""

import json
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from towerline.features.slices import Slices
from towerline.gate.config import GateConfig
from towerline.gate.judge import judge
from towerline.inputs import Inputs
from towerline.labeling import run as labeling
from towerline.labeling.config import LabelsConfig
from towerline.runtime.beam_config import BeamConfig
from towerline.state.log import Log
from towerline.tables import ingest
from towerline.tables.config import DataConfig
from towerline.text import embed
from towerline.text.config import TextConfig
from towerline.weights import Card

AS_OF, DAY = datetime(2025, 3, 21, tzinfo=UTC), timedelta(days=1)
GATE_START = AS_OF - 3 * DAY
USERS, ITEMS, GROUPS, CLICKS = 400, 600, 4, 7_000
MARKUP = "<script>alert(1)</script> | *[x](y)*"


def build(folder: Path) -> Inputs:
    """Users mostly click items of their own group, and ignore an item that is shown beside each click."""
    random = np.random.default_rng(0)
    user = (USERS * random.random(CLICKS) ** 2).astype(int)
    group = np.where(random.random(CLICKS) < 0.8, user % GROUPS, random.integers(GROUPS, size=CLICKS))
    item = (ITEMS // GROUPS * random.random(CLICKS) ** 3).astype(int) * GROUPS + group
    time = AS_OF - pd.to_timedelta(random.integers(3_600, 20 * 86_400, CLICKS), unit="s")
    # The last user comes only in the gate's window, for the last item, which nobody else wants.
    item = item.clip(max=ITEMS - 2)
    user[0], item[0], time = USERS, ITEMS - 1, time.delete(0).insert(0, AS_OF - DAY / 2)
    clicks = pd.DataFrame({"user_id": user, "item_id": item, "event": "click", "timestamp": time})
    shown = clicks.assign(event="impression")
    events = pd.concat([shown, shown.assign(item_id=random.integers(ITEMS, size=CLICKS)), clicks])
    tables = {
        "events": events.assign(user_id="reader-" + events.user_id.astype(str)),
        "items": pd.DataFrame({"item_id": range(ITEMS), "title": [f"Item {n} {MARKUP}" for n in range(ITEMS)]}),
        "users": pd.DataFrame({"user_id": [f"reader-{n}" for n in range(USERS)], "language": ["en", "pt"] * 200}),
    }
    for name, table in tables.items():
        table.to_parquet(folder / f"{name}.parquet", index=False)
    inputs = Inputs.under(folder)
    data = DataConfig(**{name: {"path": str(folder / f"{name}.parquet")} for name in tables})
    ingest.run(data, AS_OF, inputs.snapshot)
    labeling.run(inputs.snapshot, inputs.observations, LabelsConfig(), BeamConfig())
    embed.run(inputs.snapshot, inputs.text, TextConfig(encoder="none"), BeamConfig())
    return inputs


def weights(folder: Path, ways=None, *, gate_start=GATE_START, **card) -> Path:
    """A weights folder whose scorers work in the given ways, where those differ from a healthy model's."""
    folder.mkdir()
    towers_until = gate_start - 3 * DAY
    times = {"towers_until": towers_until, "ranker_until": gate_start, "trained_through": AS_OF - DAY}
    Card(**{"kind": "personalized", **times, **card}).write(folder)
    Slices(as_of=AS_OF, horizon=DAY, repeats=False, towers_until=towers_until, gate_start=gate_start).write(folder)
    (folder / "ways.json").write_text(json.dumps(ways or {}))
    return folder


def judged(log: Log, candidate: Path, *, champion=None, problem=None, seed=0, **settings):
    config, opener = GateConfig(**settings), partial(StandIn, log)
    return judge(log, candidate, opener, config, champion=champion, champion_problem=problem, seed=seed)


@dataclass
class StandIn:
    """Counts past events by group. Like the real graph, it never lists what a user has seen."""

    log: Log
    folder: Path

    def __post_init__(self):
        healthy = dict.fromkeys(["feed", "retrieval", "next", "covisited"], "taste")
        baselines = {"trending": "popular", "content": "popular", "random": "chance"}
        self.ways = healthy | baselines | json.loads((self.folder / "ways.json").read_text())
        self.sketch = np.zeros((len(self.log.item_ids), 0))
        self.group = np.array([int(name[7:] or 0) % GROUPS for name in self.log.user_ids])

    def move_to(self, time, users=None):
        past = self.log.seen.before(time)
        self.seen = np.zeros((len(self.log.user_ids), len(self.log.item_ids)), bool)
        self.seen[past.user, past.item] = True
        self.counts = np.stack([self.seen[self.group == group].sum(axis=0) for group in range(GROUPS)])

    def lists(self, users, k, scorer, history=None):
        scores = self._scores(users, scorer)
        scores[self.seen[users]] = scores[:, 0] = -np.inf
        lists = np.argsort(-scores, axis=1, kind="stable")[:, :k]
        return lists * (self.ways[scorer] != "empty")

    def scores(self, users, items):
        return np.take_along_axis(self._scores(users, "feed"), items, axis=1)

    def _scores(self, users, scorer):
        random = np.random.default_rng([*scorer.encode(), self.counts.sum()])
        noise = random.random((len(users), self.seen.shape[1]))
        taste, popular = self.counts[self.group[users]], self.counts.sum(axis=0)
        return {
            "taste": lambda: taste + noise,
            "blurred": lambda: taste * (noise > 0.1) + noise,
            "half blind": lambda: taste * (noise > 0.6) + noise,
            "inverted": lambda: -taste - noise,
            "popular": lambda: popular + 0 * noise,
            "tasteless": lambda: popular + 3 * noise,
        }.get(self.ways[scorer], lambda: noise)()
