"""The features step: fix the slices, then learn vocabularies and scaling with TensorFlow Transform on Beam."""

from datetime import timedelta
from pathlib import Path

import numpy as np
import pyarrow as pa

from towerline.features import slicing, tokens
from towerline.runtime.beam_config import BeamConfig
from towerline.state.log import Log

_EVENTS_FOR_A_USER_ROW = 10


def run(
    snapshot: Path, observations: Path, output: Path, *, horizon: timedelta | None, repeats: bool, beam: BeamConfig
) -> dict[str, float]:
    """Write `slices.json`, and `transform/` unless the log is too thin to personalize."""
    log = Log.read(snapshot, observations)
    slices = slicing.cut(log, horizon, repeats)
    output.mkdir(parents=True, exist_ok=True)
    slices.write(output)
    metrics = {"horizon_hours": slices.horizon.total_seconds() / 3_600}
    if slices.too_thin:
        return metrics

    from towerline.features import analysis  # Ten seconds of imports that a thin log does not need.

    # Ids may come from the gate window, since their rows start at zero. Attributes may not.
    users = log.users_at(slices.gate_start.timestamp())
    every_token = [tokens.of_items(log.items), tokens.attributes(users), tokens.INTEREST + tokens.interests(users)]
    columns = {
        "item": pa.array(log.item_ids[np.unique(log.seen.item)], pa.large_binary()),
        "user": pa.array(log.user_ids[log.by_user.counts(log.as_of) >= _EVENTS_FOR_A_USER_ROW], pa.large_binary()),
        "token": pa.array(np.concatenate([part.to_numpy(object) for part in every_token]), pa.large_binary()),
        "age": pa.array(users.age[users.age > 0].to_numpy(np.float32)),
    }
    analysis.fit(columns, output / "transform", beam)
    return metrics | {f"{name}s_with_a_row": len(columns[name]) for name in ("item", "user")}
