"""Daily fits of the towers on TABLES, cold and warm: seconds, and the towers' NDCG@10 on the following horizon."""

import shutil
import tempfile
from pathlib import Path

import cases
import click
import pandas as pd
import steps

from towerline.graph.replay import Replay
from towerline.learning.record import Record
from towerline.state.log import Log
from towerline.weights import JUDGED_TOWERS


@click.command(help=__doc__)
@click.argument("tables", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--start", required=True, help="The day of the first fit, which is cold.")
@click.option("--horizon", required=True)
@click.option("--days", default=7, show_default=True)
def main(tables: Path, start: str, horizon: str, days: int) -> None:
    config, rows, champion, text = steps.configured(tables, horizon=horizon), [], None, None
    with tempfile.TemporaryDirectory() as scratch:
        for day, as_of in enumerate(pd.date_range(start, periods=days + 1, tz="UTC")):
            folder, case = Path(scratch, str(day)), cases.window(tables, as_of, horizon)
            inputs = steps.prepare(config, as_of.to_pydatetime(), folder, text)
            steps.describe(config, inputs, folder)
            log, text = Log.load(inputs), inputs.text
            for way, earlier in {"cold": None, "warm": champion}.items() if champion else [("cold", None)]:
                weights = steps.fit_towers(config, inputs, folder, folder / way, earlier)
                record, replay = Record.read(weights / "towers"), Replay(weights, inputs, log)
                replay.move_to(log.as_of)
                ndcg = case.ndcg(log.item_ids[replay.lists(case.users(log), cases.K, "retrieval")]).mean()
                rows.append({"day": day, "way": way, "continued": record.warm, "seconds": record.seconds, "ndcg": ndcg})
                click.echo(rows[-1], err=True)
            champion = shutil.copytree(weights, folder / "champion/weights").parent
            shutil.copytree(weights / "towers", champion / "weights" / JUDGED_TOWERS)
    click.echo(pd.DataFrame(rows).query("day > 0").drop(columns="day").groupby("way").mean().round(4).to_string())


if __name__ == "__main__":
    main()
