"""A day of TABLES, hour by hour, under the weights of RELEASE: with its state as it is, and rebuilt every hour."""

import tempfile
from pathlib import Path

import cases
import click
import numpy as np
import pandas as pd
import steps

from towerline.graph.replay import Replay
from towerline.state.log import Log
from towerline.tables.summary import Summary


@click.command(help=__doc__)
@click.argument("tables", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("release", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(tables: Path, release: Path) -> None:
    start = pd.Timestamp(Summary.read(release / "inputs/snapshot").as_of).tz_convert("UTC")
    hours = [cases.window(tables, time, "1h") for time in pd.date_range(start, periods=24, freq="h")]
    hours = [hour for hour in hours if len(hour.wanted)]
    with tempfile.TemporaryDirectory() as scratch:
        end = (start + pd.Timedelta("1D")).to_pydatetime()
        inputs = steps.prepare(steps.configured(tables), end, Path(scratch), release / "inputs/text")
        log = Log.load(inputs)
        replay = Replay(release / "weights", inputs, log, judged=False)
    for label, refreshed in {"without refresh": False, "with hourly refresh": True}.items():
        replay.move_to(start.timestamp())
        scores = []
        for hour in hours:
            if refreshed:
                replay.move_to(hour.as_of.timestamp())
            scores.append(hour.ndcg(log.item_ids[replay.lists(hour.users(log), cases.K, "feed")]))
        by_quarter = [
            f"{np.concatenate([scores[n] for n in part]).mean():.3f}" for part in np.array_split(range(len(hours)), 4)
        ]
        every = np.concatenate(scores)
        click.echo(f"{label}: NDCG@10 {every.mean():.3f} on {len(every):,} lists; by quarter {', '.join(by_quarter)}")


if __name__ == "__main__":
    main()
