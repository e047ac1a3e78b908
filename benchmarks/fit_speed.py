"""The tower fit beside plain TFRS and RecTools' SASRec, one after another on the `next-item` case.

Each time runs from tables in memory to fitted weights, compilation included. DATA is as for quality.py.
TFRS gains from the memory allocator that Towerline turns on. TF_CPU_ALLOCATOR_USE_BFC=false times both without it.
"""

import subprocess
import tempfile
import time
from pathlib import Path

import cases
import click
import numpy as np
import pandas as pd
import steps

from towerline import weights
from towerline.features.transform import Transform
from towerline.graph.replay import Replay
from towerline.runtime.tensorflow import tf
from towerline.state.log import Log, moment
from towerline.towers.model import Towers
from towerline.towers.presets import PRESETS
from towerline.towers.training import Training, narrow_text

# isort: split
import tensorflow_recommenders as tfrs


class Quickstart(tfrs.Model):
    """Id towers with the settings of TFRS's quickstart."""

    def __init__(self, users: int, items: int) -> None:
        super().__init__()
        self.users, self.items = (tf.keras.layers.Embedding(count, 32) for count in (users, items))
        self.task = tfrs.tasks.Retrieval()

    def compute_loss(self, pair: tuple[tf.Tensor, tf.Tensor], training: bool = False) -> tf.Tensor:
        return self.task(self.users(pair[0]), self.items(pair[1]))


def plain_tfrs(events: pd.DataFrame) -> None:
    start, liked = time.perf_counter(), cases.liked(events).sample(frac=1, random_state=0)
    (user, users), (item, items) = pd.factorize(liked.user_id), pd.factorize(liked.item_id)
    model = Quickstart(len(users), len(items))
    model.compile(optimizer=tf.keras.optimizers.Adagrad(0.1))
    model.fit(tf.data.Dataset.from_tensor_slices((user, item)).batch(8_192), verbose=0)
    seconds = time.perf_counter() - start
    click.echo(f"TFRS, 1 epoch: {seconds:.1f} s, {len(liked) / seconds:,.0f} events/s")


def towerline(case: cases.Case, folder: Path, epochs: int) -> None:
    """On the whole log, as the peers are fitted."""
    config = steps.configured(case.tables, horizon=case.horizon)
    inputs = steps.prepare(config, case.as_of.to_pydatetime(), folder)
    log, fitted = Log.load(inputs), steps.describe(config, inputs, folder) / "features"
    card = weights.extend(folder / "content", fitted, towers_until=moment(log.as_of), trained_through=moment(log.as_of))
    text = narrow_text(fitted, inputs)
    towers = Towers(PRESETS["default"], Transform(fitted / "transform"), text.shape[1])
    training = Training(towers, log, text, card, log.as_of, seed=0)
    training.from_the_start(epochs)
    towers.save(fitted / "towers")
    replay, record = Replay(fitted, inputs, log), training.record
    replay.move_to(log.as_of)
    lists = replay.lists(case.users(log), cases.K, "next")
    click.echo(
        f"Towerline, {epochs} epochs: {record.seconds:.1f} s, {record.events_per_second:,.0f} events/s, "
        f"NDCG@10 {np.mean(case.ndcg(log.item_ids[lists])):.4f}"
    )


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--epochs", default=3, show_default=True, help="Towerline's.")
@click.option("--rectools-python", help="A Python that has rectools[torch]. Without it, SASRec is left out.")
def main(data: Path, epochs: int, rectools_python: str | None) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        [case] = cases.load(data, "next-item", Path(scratch))
        towerline(case, Path(scratch, "work"), epochs)
        plain_tfrs(pd.read_parquet(case.tables / "events.parquet"))
        if rectools_python:
            program = Path(__file__).with_name("sasrec_epoch.py")
            subprocess.run([rectools_python, program, case.tables / "events.parquet"], check=True)


if __name__ == "__main__":
    main()
