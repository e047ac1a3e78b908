"""TensorFlow Transform's analysis, fed with Arrow batches."""

import shutil
from collections.abc import Iterator
from pathlib import Path

import apache_beam
import pyarrow as pa
from apache_beam.io.filesystems import FileSystems

from towerline.features.transform import COLUMNS
from towerline.runtime import beam
from towerline.runtime.beam_config import BeamConfig
from towerline.runtime.tensorflow import tf

# isort: split
import tensorflow_transform as tft
import tensorflow_transform.beam as tft_beam
from tensorflow_metadata.proto.v0 import schema_pb2
from tfx_bsl.tfxio.tensor_adapter import TensorAdapterConfig

_VALUES_A_SHARD = 250_000
_MOST_TOKENS = 20_000
_LEAST_TOKEN_COUNT = 3  # A token that is nearly one user's or item's own is an id by another name.


def fit(columns: dict[str, pa.Array], output: Path, config: BeamConfig) -> None:
    """Write the transform, a SavedModel, from all the values of each column."""
    schema = next(_shards(columns)).schema
    representations = {name: schema_pb2.TensorRepresentation() for name in COLUMNS}
    for name, representation in representations.items():
        representation.ragged_tensor.feature_path.step.append(name)
    with beam.scratch(config) as folder:
        paths = beam.write_shards(_shards(columns), folder)
        written = FileSystems.join(folder, "written")
        with beam.pipeline(config) as pipeline, tft_beam.Context(temp_dir=FileSystems.join(folder, "work")):
            batches = pipeline | apache_beam.Create(paths) | apache_beam.FlatMap(_batches)
            dataset = batches, TensorAdapterConfig(schema, representations)
            _ = dataset | tft_beam.AnalyzeDataset(_preprocess) | tft_beam.WriteTransformFn(written)
        _download(FileSystems.join(written, "transform_fn"), output)


def _preprocess(inputs: dict[str, tf.RaggedTensor]) -> dict[str, tf.RaggedTensor]:
    def index(name: str, **limits: int) -> tf.RaggedTensor:
        # Text vocabularies would drop tokens with a line break. Row 0 is for whatever is not in the vocabulary.
        return 1 + tft.compute_and_apply_vocabulary(
            inputs[name], vocab_filename=name, file_format="tfrecord_gzip", **limits
        )

    return {
        "item": index("item"),
        "user": index("user"),
        "token": index("token", top_k=_MOST_TOKENS, frequency_threshold=_LEAST_TOKEN_COUNT),
        "age": tft.scale_to_z_score(inputs["age"]),
    }


def _shards(columns: dict[str, pa.Array]) -> Iterator[pa.Table]:
    """Tables of one row of lists, since TFT's cost is by the row and the columns differ in length."""
    for start in range(0, max(map(len, columns.values())), _VALUES_A_SHARD):
        parts = {name: values[start : start + _VALUES_A_SHARD] for name, values in columns.items()}
        yield pa.table({name: pa.LargeListArray.from_arrays([0, len(part)], part) for name, part in parts.items()})


def _batches(path: str) -> list[pa.RecordBatch]:
    return beam.read_shard(path).to_batches()


def _download(folder: str, output: Path) -> None:
    for file in FileSystems.match([FileSystems.join(folder, "**")])[0].metadata_list:
        if file.path.endswith("/") or Path(file.path).is_dir():
            continue
        target = output / file.path.removeprefix(folder).lstrip("/")
        target.parent.mkdir(parents=True, exist_ok=True)
        with FileSystems.open(file.path, compression_type="uncompressed") as source, target.open("wb") as sink:
            shutil.copyfileobj(source, sink)
