from datetime import UTC, datetime
from itertools import count

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from towerline.tables import ingest
from towerline.tables.config import DataConfig


class Snapshot:
    def __init__(self, folder, summary):
        self.folder, self.summary = folder, summary

    def column(self, table, name):
        return pq.read_table(self.folder / f"{table}.parquet")[name].to_pylist()

    def files(self):
        return {file.name: file.read_bytes() for file in self.folder.iterdir()}


@pytest.fixture
def read(tmp_path):
    """Ingest tables given as CSV text, bytes, Arrow tables, paths, or (one of those, settings)."""
    numbers = count()

    def run(*, as_of=datetime(2024, 4, 1, tzinfo=UTC), feedback=(), erased=(), **config):
        folder = tmp_path / f"run{next(numbers)}"
        folder.mkdir()
        for name in config.keys() & {"events", "items", "users", "chunks"}:
            content, settings = config[name] if isinstance(config[name], tuple) else (config[name], {})
            path = folder / f"{name}.csv"
            if isinstance(content, pa.Table):
                pq.write_table(content, path := path.with_suffix(".parquet"))
            elif isinstance(content, str | bytes):
                path.write_bytes(content.encode() if isinstance(content, str) else content)
            else:
                path = content
            config[name] = {"path": str(path), **settings}
        summary = ingest.run(DataConfig(**config), as_of, folder / "snapshot", feedback=feedback, erased=erased)
        return Snapshot(folder / "snapshot", summary)

    return run
