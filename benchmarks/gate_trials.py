"""Measures the gate: how many healthy candidates it promotes, and how many harmful ones it lets through.

    python benchmarks/gate_trials.py FOLDER --horizon 2D [--trials 20] [--output trials.jsonl]

FOLDER holds items.parquet, events.parquet and perhaps users.parquet. Each trial has its own seed and cutoff. It trains
one model on the log and one on shuffled users, derives the other sabotages from the first, and judges each candidate
twice: as a first model, and against the previous trial's healthy model. A candidate's true quality is its NDCG@10 on
the horizons after the cutoff, which the gate never saw.
"""

import json
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path
from typing import TextIO

import click
import numpy as np
import pandas as pd
import sabotage
import steps

from towerline.config import Config
from towerline.features.slices import Slices
from towerline.gate import metrics, windows
from towerline.gate.evidence import Recommender
from towerline.gate.judge import judge
from towerline.graph.replay import Replay
from towerline.inputs import Inputs
from towerline.settings import parse_duration
from towerline.state.log import Log, moment

HARMFUL = 0.15


@dataclass
class Remembered:
    """Asks a recommender each question once, since both verdicts on a candidate use the same windows and users."""

    recommender: Recommender
    answers: dict[tuple, np.ndarray] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.sketch, self._moved = self.recommender.sketch, None

    def move_to(self, time: float, users: np.ndarray | None = None) -> None:
        self._time, self._users = time, users

    def lists(self, users: np.ndarray, k: int, scorer: str, history: np.ndarray | None = None) -> np.ndarray:
        return self._answer((scorer, history is None), lambda: self.recommender.lists(users, k, scorer, history))

    def scores(self, users: np.ndarray, items: np.ndarray) -> np.ndarray:
        return self._answer((items.tobytes(),), lambda: self.recommender.scores(users, items))

    def _answer(self, question: tuple, ask: Callable[[], np.ndarray]) -> np.ndarray:
        if (key := (self._time, *question)) not in self.answers:
            if self._moved != self._time:
                self.recommender.move_to(self._time, self._users)
                self._moved = self._time
            self.answers[key] = ask()
        return self.answers[key]


def candidates(
    weights: dict[str, Path], inputs: Inputs, log: Log, repeats: bool, seed: int
) -> Iterator[tuple[str, Recommender]]:
    """Each candidate in turn, valid until the next is drawn."""
    healthy = Replay(weights["healthy"], inputs, log)
    yield "healthy", healthy
    yield "one list", sabotage.OneList(healthy, log, repeats, seed)
    sabotage.invert(healthy.recommender.ranker, np.random.default_rng(seed))
    yield "inverted", healthy
    untrained = Replay(weights["untrained"], inputs, log)
    sabotage.without_ranking(untrained.recommender.ranker)
    yield "untrained", untrained
    yield "shuffled users", Replay(weights["shuffled users"], inputs, log)


def quality(recommender: Recommender, later: list[windows.Window]) -> float:
    scores = []
    for window in later:
        recommender.move_to(window.start, np.sort(window.users))
        hits = metrics.contains(window.wanted, recommender.lists(window.users, 10, "feed"))
        scores.append(metrics.ndcg(hits, np.diff(window.wanted.indptr), 10))
    return float(np.concatenate(scores).mean())


def trial(
    config: Config,
    whole: Inputs,
    future: Log,
    span: tuple[float, float],
    folder: Path,
    champion: Path | None,
    seed: int,
) -> Iterator[dict]:
    """Train at the start of `span`, and take true quality over it. The healthy weights stay in `folder`/ranker."""
    random = np.random.default_rng(seed)
    config = config.model_copy(update={"seed": seed})
    inputs = steps.prepare(config, moment(span[0]), folder / "inputs", whole.text)
    steps.describe(config, inputs, folder)
    slices = Slices.read(folder / "features")
    if slices.too_thin:
        raise click.ClickException(f"At {slices.as_of} there is {slices.too_thin}.")
    healthy = steps.fit_candidate(config, inputs, folder, folder)
    mixed = sabotage.shuffled_users(inputs, folder / "mixed", random)
    weights = {
        "healthy": healthy,
        "untrained": sabotage.untrained(healthy, folder / "untrained", seed),
        "shuffled users": steps.fit_candidate(config, mixed, folder, folder / "mixed"),
    }

    after = slices.model_copy(update={"gate_start": slices.as_of, "as_of": moment(span[1])})
    later = windows.choose(future, after, config.gate.model_copy(update={"max_windows": 100}), random)
    truth = {name: quality(model, later) for name, model in candidates(weights, whole, future, config.repeats, seed)}
    log = Log.load(inputs)
    opened = {champion: Remembered(Replay(champion, inputs, log))} if champion else {}
    for name, model in candidates(weights, inputs, log, config.repeats, seed):
        opened[healthy] = Remembered(model)
        for rival in dict.fromkeys([None, champion]):
            verdict, evaluation = judge(log, healthy, opened.__getitem__, config.gate, champion=rival, seed=seed)
            yield {
                "seed": seed,
                "as_of": slices.as_of.isoformat(),
                "candidate": name,
                "against": "champion" if rival else "baselines",
                "promoted": verdict.kind == "personalized",
                "failed": [check.rule for check in verdict.checks if check.outcome == "failed"],
                "quality": truth[name],
                "cost": 1 - truth[name] / truth["healthy"],
                **evaluation.model_dump(include={"users", "variety", "comparisons"}),
            }


def summarise(rows: list[dict]) -> pd.DataFrame:
    table = pd.DataFrame(rows).assign(harmful=lambda table: table.cost > HARMFUL)
    table["harmful_promoted"] = table.harmful & table.promoted
    return table.groupby(["against", "candidate"], sort=False).agg(
        trials=("seed", "size"),
        promoted=("promoted", "sum"),
        median_cost=("cost", "median"),
        harmful=("harmful", "sum"),
        harmful_promoted=("harmful_promoted", "sum"),
    )


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--horizon", type=parse_duration, required=True, help="How long a release serves, such as 2D.")
@click.option("--trials", type=click.IntRange(1), default=20, show_default=True)
@click.option("--later", type=click.IntRange(1), default=6, show_default=True, help="Horizons that give true quality.")
@click.option("--seed", default=0, show_default=True, help="The first trial's seed.")
@click.option("--skip", default=0, help="Go on after this many trials of an interrupted run.")
@click.option("--output", type=click.File("w"), help="A JSON line for each verdict.")
def main(
    folder: Path, horizon: timedelta, trials: int, later: int, seed: int, skip: int, output: TextIO | None
) -> None:
    config = steps.configured(folder, horizon=horizon)
    end = pd.read_parquet(folder / "events.parquet", columns=["timestamp"]).timestamp.max().timestamp()
    length, rows, champion = later * horizon.total_seconds(), [], None
    with tempfile.TemporaryDirectory() as scratch:
        whole = steps.prepare(config, moment(end + 1), Path(scratch) / "whole")
        future = Log.load(whole)
        # One cutoff in each equal part of the log's second half, by events.
        times = future.seen.before(end - length).time
        shares = 0.5 + 0.5 * (np.arange(trials) + np.random.default_rng(seed).random(trials)) / trials
        for number, cutoff in enumerate(np.floor(np.quantile(times, shares)).tolist(), seed):
            work = Path(scratch) / str(number)
            if number - seed < skip:
                if number - seed == skip - 1:
                    seeded = config.model_copy(update={"seed": number})
                    inputs = steps.prepare(seeded, moment(cutoff), work / "inputs", whole.text)
                    champion = steps.fit_candidate(seeded, inputs, steps.describe(seeded, inputs, work), work)
                continue
            for row in trial(config, whole, future, (cutoff, cutoff + length), work, champion, number):
                rows.append(row)
                outcome = "promoted" if row["promoted"] else f"refused by {', '.join(row['failed'])}"
                label = f"{number} {row['as_of'][:16]} {row['candidate']}, against {row['against']}"
                click.echo(f"{label}: cost {row['cost']:.0%}, {outcome}", err=True)
                if output:
                    print(json.dumps(row), file=output, flush=True)
            champion = work / "ranker"
    click.echo(summarise(rows).round(2).to_string())


if __name__ == "__main__":
    main()
