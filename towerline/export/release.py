"""The export step: state at as_of under the given weights, as SavedModels and the tables that name their output."""

from collections.abc import Collection
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from towerline.arrays.lengths import unit
from towerline.export import probe, saved_model, sources
from towerline.graph.config import ServingConfig
from towerline.graph.replay import Replay
from towerline.graph.signatures import CONTENT_SIGNATURES, SIGNATURES
from towerline.graph.surfaces import ContentSurfaces, Surfaces
from towerline.inputs import Inputs
from towerline.state.log import Log

_PROBED_USERS, _PROBED_ITEMS = 4, 8
_CATALOGUE = ["item_id", "title", "categories", "language", "published_at"]


def run(
    inputs: Inputs, weights: Path, output: Path, config: ServingConfig, *, erased: Collection[str] = ()
) -> dict[str, float]:
    """Write a release folder, and fail unless a fresh process gets the trained model's scores from it."""
    with probe.prober() as prober:
        inputs, weights = sources.keep(inputs, weights, output, erased)
        log = Log.load(inputs)
        trained = Replay(weights, inputs, log, judged=False, serving=config)
        trained.move_to(log.as_of)
        model, users = trained.recommender, np.arange(len(log.user_ids))
        described = (model.state.user_events > 0) | model.state.interest_tags.any(1) | model.state.attributes.any(1)
        vectors = np.zeros((len(users), 2, model.width), np.float32)
        if described.any():
            vectors[described] = trained.vectors(users[described])
        trained.follow_vector_rule(vectors, described)

        content = ContentSurfaces(model)
        asked = np.unique(np.linspace(0, len(users) - 1, _PROBED_USERS).astype(int))
        items = np.maximum(model.state.trending[:_PROBED_ITEMS], 1)
        request = _request(log, asked, items)
        for folder, surfaces, signatures in (
            (output, Surfaces(model, content, unit(vectors[:, 0])), SIGNATURES),
            (output / "content", content, CONTENT_SIGNATURES),
        ):
            saved_model.write(folder, saved_model.traced(surfaces, signatures), surfaces.tracked())
            saved_model.write_warm_up(folder, signatures, request)
            prober.send(folder)
        _write_tables(log, model.vectors, config, output)

        expected = trained.scores(asked, np.full((len(asked), 1), items[0]))[:, 0], trained.vectors(asked)
        _compare(prober.receive(SIGNATURES), *expected)
        prober.receive(CONTENT_SIGNATURES)
    return {"items": len(log.item_ids) - 1, "users": len(users) - 1}


def _request(log: Log, users: np.ndarray, items: np.ndarray) -> dict[str, np.ndarray]:
    ids, now = log.item_ids[items], np.array([np.ceil(log.as_of)], np.int64)
    return {"user_id": log.user_ids[users], "item_id": ids[:1], "items": ids[None], "now": now}


def _compare(answers: probe.Answers, scores: np.ndarray, vectors: np.ndarray) -> None:
    """`scores` (of the request's item) and `vectors` [users, 2, width] are the trained model's."""
    for head, name in enumerate(("feed", "next")):
        probe.require_close(f"{name} vectors", answers["user_vector"][name], vectors[:, head])
    # An explanation's last part is the preference for the item's type, which is not the ranker's.
    explained = answers["explain"]
    probe.require_close("scores", explained["score"] - explained["contribution"][:, -1], scores)


def _write_tables(log: Log, vectors: np.ndarray, config: ServingConfig, output: Path) -> None:
    pq.write_table(
        pq.read_table(output / "inputs/snapshot/items.parquet", columns=_CATALOGUE), output / "catalogue.parquet"
    )
    pq.write_table(pa.table({"user_id": pa.array(log.user_ids[1:], pa.string())}), output / "users.parquet")
    np.save(output / "vectors.npy", vectors[1:])
    (output / "serving.json").write_text(config.model_dump_json(indent=2))
