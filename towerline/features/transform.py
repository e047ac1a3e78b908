"""The fitted transform, as fitting and the serving graph both apply it. Needs neither TFT nor Beam."""

from pathlib import Path

import numpy as np

from towerline.tensorflow import tf

COLUMNS = {"item": tf.string, "user": tf.string, "token": tf.string, "age": tf.float32}


class Transform(tf.Module):
    """Ids and tokens to rows of their vocabularies (0 if unknown), and ages to standard scores."""

    def __init__(self, folder: Path) -> None:
        self._model = tf.saved_model.load(str(folder))
        self._folder = str(folder)

    def __call__(self, **given: tf.Tensor) -> dict[str, tf.Tensor]:
        """Transform any of `COLUMNS`, each a tensor of any shape."""
        flat = {name: tf.reshape(given.get(name, tf.zeros([0], dtype)), [1, -1]) for name, dtype in COLUMNS.items()}
        done = self._model.transform_fn({name: _one_row(values) for name, values in flat.items()})
        shaped = {name: tf.reshape(done[name].values, tf.shape(values)) for name, values in given.items()}
        return {name: values if name == "age" else tf.cast(values, tf.int32) for name, values in shaped.items()}

    def apply(self, name: str, values: np.ndarray) -> np.ndarray:
        return self(**{name: tf.constant(values, COLUMNS[name])})[name].numpy()

    def vocabulary(self, name: str) -> np.ndarray:
        """The entries by row, as bytes, under a blank row 0."""
        records = tf.data.TFRecordDataset(f"{self._folder}/assets/{name}.tfrecord.gz", "GZIP")
        return np.concatenate([np.array([b""], object), *records.batch(100_000).as_numpy_iterator()])


def _one_row(values: tf.Tensor) -> tf.RaggedTensor:
    return tf.RaggedTensor.from_row_splits(values[0], tf.stack([0, tf.size(values, tf.int64)]), validate=False)
