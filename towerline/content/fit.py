"""The content step: the weights of a content release, which the personalized steps then add to."""

import json
import shutil
from datetime import timedelta
from pathlib import Path

import numpy as np

from towerline.arrays.lengths import unit
from towerline.content.config import ContentConfig
from towerline.inputs import Inputs
from towerline.text import vectors
from towerline.weights import Card

_TEXT_WIDTH = 64
_SAMPLE = 20_000


def run(
    snapshot: Path,
    text: Path,
    output: Path,
    config: ContentConfig,
    *,
    horizon: timedelta | None = None,
    repeats: bool = False,
) -> dict[str, float]:
    """Keep the encoder and the weights of likeness, and find the few directions in which the texts differ most."""
    shutil.copytree(text / "encoder", output / "encoder", dirs_exist_ok=True)
    every = vectors.read(text)
    written = every[every.any(axis=1)]
    sample = written[:: len(written) // _SAMPLE + 1].astype(np.float64)
    # Among a handful of texts, the mean would take away what they share.
    mean = sample.mean(axis=0) if len(sample) > _TEXT_WIDTH else np.zeros(every.shape[1])
    spread, directions = np.linalg.eigh((sample - mean).T @ (sample - mean))
    kept = directions[:, ::-1][:, :_TEXT_WIDTH]
    (output / "content").mkdir(exist_ok=True)
    np.save(output / "content" / "mean.npy", mean.astype(np.float32))
    np.save(output / "content" / "directions.npy", kept.astype(np.float32))
    (output / "content" / "config.json").write_text(config.model_dump_json(indent=2))
    revision = json.loads((text / "encoder" / "encoder.json").read_bytes()).get("revision")
    Card(encoder_revision=revision, horizon=horizon, repeats=repeats).write(output)
    return {
        "items_with_text": len(written),
        "text_variance_kept": float(spread[-_TEXT_WIDTH:].sum() / spread.sum()) if spread.sum() > 0 else 0.0,
    }


def read_config(weights: Path) -> ContentConfig:
    return ContentConfig.model_validate_json((weights / "content" / "config.json").read_bytes())


def text_vectors(weights: Path, inputs: Inputs) -> np.ndarray:
    """[1 + items, dimension], in the space of these weights' encoder."""
    return np.pad(vectors.under(weights / "encoder", inputs), ((1, 0), (0, 0)))


def narrow(weights: Path, text: np.ndarray) -> np.ndarray:
    """Text vectors as the towers and the ranker take them: at most 64 numbers, of length 1, or 0 for no text."""
    if not text.shape[1]:
        return np.zeros((len(text), 1), np.float32)
    mean, directions = (np.load(weights / "content" / name) for name in ("mean.npy", "directions.npy"))
    return unit((text @ directions - mean @ directions) * text.any(axis=1, keepdims=True))
