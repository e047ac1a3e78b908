"""The fitted transform, as fitting and the serving graph both apply it. Needs neither TFT nor Beam."""

from collections.abc import Collection
from pathlib import Path

import numpy as np

from towerline.runtime.tensorflow import tf

COLUMNS = {"item": tf.string, "user": tf.string, "token": tf.string, "age": tf.float32}


class Transform:
    """Ids and tokens to rows of their vocabularies (0 if unknown), and ages to standard scores.

    A release takes the token vocabulary and the age scaling from here, and not the whole graph: that would load
    every id a second time, and TensorFlow cannot save a table again that it restored from a compressed vocabulary.
    """

    def __init__(self, folder: Path) -> None:
        self._model = tf.saved_model.load(str(folder))
        self._folder = str(folder)

    def apply(self, name: str, values: np.ndarray) -> np.ndarray:
        """Transform one of `COLUMNS`."""
        columns = {key: tf.constant(values if key == name else [], dtype) for key, dtype in COLUMNS.items()}
        rows = {
            key: tf.RaggedTensor.from_row_splits(flat, [0, len(flat)], validate=False) for key, flat in columns.items()
        }
        done = self._model.transform_fn(rows)[name].values.numpy()
        return done if name == "age" else done.astype(np.int32)

    def age_scaling(self) -> tuple[float, float]:
        """The slope and the offset of the standard score."""
        low, high = self.apply("age", np.array([0, 100], np.float32))
        return float(high - low) / 100, float(low)

    def vocabulary(self, name: str) -> np.ndarray:
        """The entries by row, as bytes, under a blank row 0."""
        return _entries(_vocabulary_file(self._folder, name))


def forget_users(folder: Path, erased: Collection[str]) -> list[int]:
    """Put placeholders in the place of these ids, so that other users keep their rows. Gives the rows."""
    path, ids = _vocabulary_file(str(folder), "user"), {user.encode() for user in erased}
    entries = _entries(path)
    if rows := [row for row, entry in enumerate(entries) if entry in ids]:
        entries[rows] = [b"\xff erased %d" % row for row in rows]  # No id is this: it is not UTF-8.
        with tf.io.TFRecordWriter(path, "GZIP") as writer:
            for entry in entries[1:]:
                writer.write(entry)
    return rows


def _vocabulary_file(folder: str, name: str) -> str:
    return f"{folder}/assets/{name}.tfrecord.gz"


def _entries(path: str) -> np.ndarray:
    records = tf.data.TFRecordDataset(path, "GZIP")
    return np.concatenate([np.array([b""], object), *records.batch(100_000).as_numpy_iterator()])
