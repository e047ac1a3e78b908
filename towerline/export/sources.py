"""What a release keeps in order to be built again: its weights and inputs, without erased users."""

import shutil
from collections.abc import Collection
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from towerline.features import transform
from towerline.inputs import Inputs
from towerline.text import vectors
from towerline.text.encoder import Encoder

_USER_ROWS = "user/rows"


def keep(inputs: Inputs, weights: Path, release: Path, erased: Collection[str]) -> tuple[Inputs, Path]:
    """Copy both into the release, and give the copies. Text vectors are put in the space of the weights' encoder."""
    kept, kept_weights = Inputs.under(release / "inputs"), release / "weights"
    shutil.copytree(weights, kept_weights, dirs_exist_ok=True)
    # State is built from observations, so the raw events stay behind.
    raw = shutil.ignore_patterns("events.parquet", "dropped.parquet")
    shutil.copytree(inputs.snapshot, kept.snapshot, ignore=raw, dirs_exist_ok=True)
    shutil.copytree(inputs.observations, kept.observations, dirs_exist_ok=True)
    if Encoder.read(weights / "encoder") == Encoder.read(inputs.text / "encoder"):
        shutil.copytree(inputs.text, kept.text, dirs_exist_ok=True)
    else:
        shutil.copytree(weights / "encoder", kept.text / "encoder", dirs_exist_ok=True)
        vectors.compute(weights / "encoder", inputs.snapshot, ()).write(kept.text)
    if erased:
        for path in (kept.snapshot / "users.parquet", *kept.observations.glob("*.parquet")):
            _drop_rows(path, pa.array([*erased], pa.string()))
        _forget(kept_weights, erased)
    return kept, kept_weights


def _drop_rows(path: Path, erased: pa.Array) -> None:
    users = pq.read_table(path, columns=["user_id"])["user_id"]
    if pc.any(theirs := pc.is_in(users, erased)).as_py():
        pq.write_table(pq.read_table(path).filter(pc.invert(theirs)), path, compression="zstd")


def _forget(weights: Path, erased: Collection[str]) -> None:
    """Take the ids out of the vocabulary, and zero their rows in presets that have any."""
    if not (weights / "transform").exists() or not (rows := transform.forget_users(weights / "transform", erased)):
        return
    for path in weights.glob("towers*/variables.npz"):
        values = dict(np.load(path))
        values[_USER_ROWS][[row for row in rows if row < len(values[_USER_ROWS])]] = 0
        np.savez(path, allow_pickle=False, **values)
