"""Running work on Apache Beam, here or on a remote runner.

Remote workers cannot see this machine's paths. So shards travel as Arrow files in a `scratch` folder under
`--temp_location`, through Beam's own file systems, and a PCollection holds only their paths.
"""

import tempfile
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

import apache_beam as beam
import pyarrow as pa
from apache_beam.io.filesystems import FileSystems
from apache_beam.options.pipeline_options import GoogleCloudOptions, PipelineOptions, StandardOptions

from towerline.errors import InputError
from towerline.runtime.beam_config import BeamConfig

# DirectRunner would first try to download Prism.
_LOCAL_RUNNER = "FnApiRunner"


def options(config: BeamConfig) -> PipelineOptions:
    """The configured options, over the local runner."""
    return PipelineOptions([f"--runner={_LOCAL_RUNNER}", *config.options])


def pipeline(config: BeamConfig) -> beam.Pipeline:
    """An empty pipeline on the configured runner."""
    return beam.Pipeline(options=options(config))


@contextmanager
def scratch(config: BeamConfig) -> Iterator[str]:
    """A new folder that both this process and the workers reach, removed afterwards."""
    chosen = options(config)
    location = chosen.view_as(GoogleCloudOptions).temp_location
    if not location:
        runner = chosen.view_as(StandardOptions).runner
        if runner not in (_LOCAL_RUNNER, "DirectRunner"):
            raise InputError(f"{runner} needs a folder that its workers reach: add --temp_location to beam.options.")
        with tempfile.TemporaryDirectory(prefix="towerline-beam-") as local:
            yield local
        return
    FileSystems.set_options(chosen)
    folder = FileSystems.join(location, f"towerline-{uuid.uuid4().hex}", "")
    FileSystems.mkdirs(folder)
    try:
        yield folder
    finally:
        FileSystems.delete([folder])


def write_shard(table: pa.Table, path: str) -> str:
    """Write a table where Beam's file systems reach, and return the path."""
    settings = pa.ipc.IpcWriteOptions(compression="lz4")
    with FileSystems.create(path) as file, pa.ipc.new_stream(file, table.schema, options=settings) as writer:
        writer.write_table(table)
    return path


def read_shard(path: str) -> pa.Table:
    """Read what `write_shard` wrote."""
    with FileSystems.open(path) as file:
        return pa.ipc.open_stream(file.read()).read_all()


def write_shards(tables: Iterable[pa.Table], folder: str) -> list[str]:
    """Write tables into a scratch folder one at a time, and return their paths in order."""
    return [write_shard(table, FileSystems.join(folder, f"{number}.arrow")) for number, table in enumerate(tables)]


def map_shards(
    config: BeamConfig, function: Callable[[pa.Table], pa.Table], tables: Iterable[pa.Table]
) -> Iterator[pa.Table]:
    """Apply an importable function (or a partial of one) to each table on the workers; yield results in order."""
    with scratch(config) as folder:
        paths = write_shards(tables, folder)
        with pipeline(config) as running:
            _ = running | "Shards" >> beam.Create(paths) | "Apply" >> beam.Map(_apply, function)
        for path in paths:
            yield read_shard(f"{path}.out")


def _apply(path: str, function: Callable[[pa.Table], pa.Table]) -> None:
    write_shard(function(read_shard(path)), f"{path}.out")
