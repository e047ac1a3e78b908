"""Embeds shards of text on Beam's workers. Each worker loads the encoder from its own cache or image."""

import functools

import numpy as np
import pyarrow as pa

from towerline.runtime import beam
from towerline.runtime.beam_config import BeamConfig
from towerline.text import transformer
from towerline.text.encoder import Encoder


def embed(encoder: Encoder, shards: list[list[str]], config: BeamConfig) -> np.ndarray:
    """The vectors of all the shards' texts, in order."""
    tables = (pa.table({"text": texts}) for texts in shards)
    results = beam.map_shards(config, functools.partial(_embed_shard, encoder), tables)
    return np.concatenate([result["number"].to_numpy() for result in results]).reshape(-1, encoder.dimension)


def _embed_shard(encoder: Encoder, shard: pa.Table) -> pa.Table:
    return pa.table({"number": transformer.load(encoder).embed(shard["text"].to_pylist()).ravel()})
