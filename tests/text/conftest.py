import itertools

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from towerline.inputs import Inputs
from towerline.runtime.beam_config import BeamConfig
from towerline.text import embed
from towerline.text.config import TextConfig

VECTOR = pa.list_(pa.float32())


@pytest.fixture
def embedded(tmp_path):
    """Runs the text step on a snapshot of these titles, and gives its inputs and metrics."""
    numbers = itertools.count()

    def run(titles, *, texts=None, given=None, chunks=None, previous=None, keep=False, options=(), **settings):
        inputs = Inputs.under(tmp_path / str(next(numbers)))
        inputs.snapshot.mkdir(parents=True)
        nothing = [None] * len(titles)
        items = {
            "item_id": pa.array([f"item-{number:03}" for number in range(len(titles))], pa.string()),
            "title": pa.array(titles, pa.string()),
            "text": pa.array(texts or nothing, pa.string()),
            "embedding": pa.array(given or nothing, VECTOR),
        }
        pq.write_table(pa.table(items), inputs.snapshot / "items.parquet")
        if chunks:
            schema = pa.schema({"item_id": pa.string(), "start": pa.int64(), "end": pa.int64(), "embedding": VECTOR})
            pq.write_table(pa.table(list(zip(*chunks, strict=True)), schema), inputs.snapshot / "chunks.parquet")
        config, beam = TextConfig(**settings), BeamConfig(options=list(options))
        earlier = previous.text if previous else None
        return inputs, embed.run(inputs.snapshot, inputs.text, config, beam, previous=earlier, keep_encoder=keep)

    return run
