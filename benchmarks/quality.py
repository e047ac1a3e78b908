"""NDCG@10 on the published cases, for a preset as trained, without the gate.

DATA has a folder of Parquet tables for each data set. A CASE is deskdrop, ebnerd, retail, movielens-1m or next-item.
"""

import json
import tempfile
from collections import defaultdict
from pathlib import Path

import ablation
import cases
import click
import numpy as np
import pandas as pd
import steps

from towerline.graph.replay import Replay
from towerline.state.log import Log
from towerline.tables.events import RATING


def rating_errors(case: cases.Case, replay: Replay, log: Log) -> dict[str, np.ndarray]:
    """Squared errors in stars on the horizon's ratings: of the `ratings` preset, and of each item's mean so far."""
    events = pd.read_parquet(case.tables / "events.parquet")
    later = events[events.timestamp.between(case.as_of, case.as_of + pd.Timedelta(case.horizon), inclusive="left")]
    user, item = cases.indexes(log.user_ids, later.user_id), cases.indexes(log.item_ids, later.item_id)
    users, row = np.unique(user, return_inverse=True)
    vectors = replay.vectors(users)[:, 0]
    cosine = (vectors[row] * replay.recommender.vectors[item]).sum(1) / np.linalg.norm(vectors, axis=1)[row]
    rated = log.seen[log.seen.kind == RATING]
    means = pd.Series(rated.label).groupby(rated.item).mean().reindex(item).fillna(rated.label.mean()).to_numpy()
    low, high = log.labels.rating_scale
    found = {}
    for name, label in {"rmse": (cosine + 1) / 2, "item mean rmse": means}.items():
        found[name] = (low + label * (high - low) - later.value.to_numpy()) ** 2
        found[f"{name}, new users"] = found[name][replay.state.user_events[user] == 0]
    return found


def measure(case: cases.Case, folder: Path, ablate: bool, settings: dict[str, str]) -> dict[str, np.ndarray]:
    config = steps.configured(case.tables, horizon=case.horizon, **settings)
    inputs = steps.prepare(config, case.as_of.to_pydatetime(), folder)
    weights, log = steps.fit(config, inputs, folder), Log.load(inputs)
    replay, users = Replay(weights, inputs, log, judged=False), case.users(log)
    replay.move_to(log.as_of)
    found = {"ndcg": case.ndcg(log.item_ids[replay.lists(users, cases.K, case.surface)])}
    if config.preset == "ratings" and (log.seen.kind == RATING).any():
        found |= rating_errors(case, replay, log)
    if ablate and case.surface == "feed":
        found |= ablation.measure(case, replay, users, Replay(weights, inputs, log), config)
    return found


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("names", nargs=-1, metavar="[CASE]...")
@click.option("--ablate", is_flag=True, help="Also with each part left out.")
@click.option("--set", "settings", multiple=True, metavar="KEY=VALUE", help="As preset=classic or seed=1.")
def main(data: Path, names: tuple[str, ...], ablate: bool, settings: tuple[str, ...]) -> None:
    for name in names or cases.NAMES:
        pooled = defaultdict(list)
        with tempfile.TemporaryDirectory() as scratch:
            for number, case in enumerate(cases.load(data, name, Path(scratch))):
                found = measure(case, Path(scratch, str(number)), ablate, dict(each.split("=") for each in settings))
                click.echo(f"{name} {case.as_of}: {found['ndcg'].mean():.4f}", err=True)
                for key, values in found.items():
                    pooled[key].extend(values)
        means = {key: np.nanmean(values) ** (0.5 if "rmse" in key else 1) for key, values in pooled.items() if values}
        figures = {"users": len(pooled["ndcg"]), "stderr": pd.Series(pooled["ndcg"]).sem(), **means}
        click.echo(json.dumps({"case": name, **{key: round(float(value), 4) for key, value in figures.items()}}))


if __name__ == "__main__":
    main()
