"""The labeling step: a snapshot's events to observations, by Beam over shards of users."""

import json
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from towerline.labeling import rules, shards
from towerline.labeling.config import LabelsConfig
from towerline.labeling.rules import Outcome
from towerline.runtime.beam import map_shards
from towerline.runtime.beam_config import BeamConfig
from towerline.tables.contracts import ARROW_TYPES
from towerline.tables.events import EVENTS, IMPRESSION
from towerline.tables.summary import Summary

_TIME = ARROW_TYPES["time"]
_TEXTS = ("user_id", "item_id", "event")
_ROWS_A_GROUP = 500_000
_OBSERVATION = (
    *("user_id", "item_id", "event", "row", "timestamp", "known_at", "valid_until"),
    *("label", "confidence", "positive", "visit", "position", "propensity"),
)
_IMPRESSION = ("user_id", "item_id", "timestamp", "visit", "position", "propensity", "engaged")


def run(
    snapshot: Path, output: Path, config: LabelsConfig, beam: BeamConfig, *, rows_a_shard: int = 250_000
) -> dict[str, float]:
    """Write observations.parquet, impressions.parquet, labels.json and counts.json; return the counts."""
    summary = Summary.read(snapshot)
    config.require_on_scale(summary.rating_range)
    source = snapshot / "events.parquet"
    label = partial(rules.label, config=config, as_of=pa.scalar(summary.as_of, _TIME).value)
    labelled = pa.concat_tables(map_shards(beam, label, shards.split(source, config, rows_a_shard)))
    columns = _in_log_order(labelled)
    del labelled
    columns["timestamp"] = shards.column(source, "timestamp").combine_chunks()
    columns |= {name: shards.encoded(source, name) for name in _TEXTS}
    table = pa.table(columns)

    outcome = table["outcome"].to_numpy()
    kind = shards.kinds(source)
    observed = np.flatnonzero(outcome == Outcome.OBSERVED)
    observed = observed[np.argsort(table["known_at"].to_numpy()[observed], kind="stable")]
    output.mkdir(parents=True, exist_ok=True)
    _write(table.select(_OBSERVATION), observed, output / "observations.parquet")
    _write(table.select(_IMPRESSION), np.flatnonzero(kind == IMPRESSION), output / "impressions.parquet")

    by_kind = {EVENTS[code]: int(rows) for code, rows in enumerate(np.bincount(kind[observed])) if rows}
    dropped = {Outcome(code).name.lower(): int(rows) for code, rows in enumerate(np.bincount(outcome)) if code and rows}
    (output / "labels.json").write_text(config.model_dump_json(indent=2))
    (output / "counts.json").write_text(json.dumps({"observations": by_kind, "dropped": dropped}, indent=2))
    return {
        "observations": len(observed),
        "positives": int(table["positive"].to_numpy()[observed].sum()),
        **{f"observed_{name}": rows for name, rows in by_kind.items()},
        **{f"dropped_{reason}": rows for reason, rows in dropped.items()},
    }


def _in_log_order(labelled: pa.Table) -> dict[str, pa.Array]:
    order = np.empty(len(labelled), dtype=np.int64)
    order[labelled["row"].to_numpy()] = np.arange(len(labelled))
    columns = {name: labelled[name].combine_chunks().take(order) for name in labelled.column_names}
    return columns | {name: columns[name].cast(_TIME) for name in ("known_at", "valid_until")}


def _write(table: pa.Table, rows: np.ndarray, path: Path) -> None:
    schema = pa.schema([field.with_type(pa.string()) if field.name in _TEXTS else field for field in table.schema])
    with pq.ParquetWriter(path, schema, compression="zstd") as writer:
        for start in range(0, len(rows), _ROWS_A_GROUP):
            writer.write_table(table.take(rows[start : start + _ROWS_A_GROUP]).cast(schema))
