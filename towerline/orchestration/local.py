"""Run a pipeline on this machine under kfp.local, with one line a step and the chatter in log files."""

import contextlib
import logging
import os
import re
import sys
import tempfile
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import TextIO
from unittest import mock

from kfp import local
from kfp.local import subprocess_task_handler

from towerline.config import Config
from towerline.errors import TowerlineError
from towerline.orchestration import dag
from towerline.orchestration.arguments import arguments
from towerline.orchestration.config import Pipeline
from towerline.orchestration.console import StepLine
from towerline.orchestration.forking import Failure, Forker
from towerline.orchestration.workspace import Workspace, open_workspace
from towerline.releases.history import History, Record
from towerline.storage.store import Store

_FOR_STATE = ["pandas", "pyarrow.parquet", "apache_beam", "scipy.sparse", "towerline.runtime.tensorflow", "tf_keras"]
_PRELOAD = {"refresh": _FOR_STATE, "train": [*_FOR_STATE, "tensorflow_transform", "tensorflow_recommenders"]}


class StepError(TowerlineError):
    """A step failed. The exit status is that of its own error."""

    def __init__(self, failure: Failure, record: Record | None) -> None:
        published = f"\n{record.message}" if record and record.release else ""
        super().__init__(f"Step {failure.step} failed. {failure.cause}\nLog: {failure.log}{published}")
        self.exit_status = failure.exit_status


def run(
    config: Config, store: Store, pipeline: Pipeline, as_of: datetime, *, skip_health_check: bool, cache: bool
) -> Record:
    """Run the pipeline and return its record. Call it only in a process that has not used TensorFlow."""
    try:
        with open_workspace(store, pipeline, config.releases.keep_runs) as workspace:
            values = arguments(config, as_of, run_id=workspace.run_id, skip_health_check=skip_health_check)
            graph = dag.build(config, pipeline)
            with _output_to(workspace.logs / "runner.log") as terminal:
                forker = Forker(workspace.logs, terminal, [*_PRELOAD[pipeline]])
                with _session(workspace, forker, cache):
                    # The person who started a local run is watching it, so no webhook is called.
                    graph(**dag.accepted(graph, values | {"webhook_secret": ""}))
    except OSError as error:
        raise TowerlineError(f"The run's files cannot be written: {error}") from error
    except RuntimeError as error:
        unexplained = Failure("runner", re.sub(r"\033\[\d+m", "", str(error)), 1, workspace.logs / "runner.log")
        raise StepError([*forker.failures, unexplained][0], History(store).find(workspace.run_id)) from None
    record = History(store).find(workspace.run_id)
    if record is None:
        raise TowerlineError(f"The run left no record: {config.pipeline} must pass run_id to the resolve step")
    return record


class _CacheHits(logging.Handler):
    """kfp.local tells of a cached task only in its log."""

    def __init__(self, terminal: TextIO) -> None:
        super().__init__()
        self._terminal = terminal

    def emit(self, record: logging.LogRecord) -> None:
        print(self.format(record))
        if hit := re.match(r"Task (\S+) cache hit", record.getMessage()):
            StepLine(self._terminal, hit[1]).end("cached")


@contextlib.contextmanager
def _session(workspace: Workspace, forker: Forker, cache: bool) -> Iterator[None]:
    local.init(
        local.SubprocessRunner(use_venv=False),
        pipeline_root=str(workspace.folder),
        workspace_root=str(workspace.scratch / "kfp"),
        enable_caching=cache,
        cache_root=str(workspace.cache),
    )
    root = logging.getLogger()
    level, hits = root.level, _CacheHits(forker.terminal)
    root.setLevel(logging.INFO)
    root.addHandler(hits)
    try:
        with (
            mock.patch.object(subprocess_task_handler, "SubprocessTaskHandler", forker.handler()),
            # Tasks leave without cleaning up, so their temporary files go where the run removes them.
            mock.patch.object(tempfile, "tempdir", str(workspace.scratch)),
        ):
            yield
    finally:
        root.removeHandler(hits)
        root.setLevel(level)


@contextlib.contextmanager
def _output_to(log: Path) -> Iterator[TextIO]:
    """Send this process's output to the log, that of C libraries included, and yield the real standard error."""
    sys.stdout.flush()
    with log.open("a") as file, os.fdopen(os.dup(1), "w") as stdout, os.fdopen(os.dup(2), "w") as stderr:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)
        try:
            yield stderr
        finally:
            try:
                sys.stdout.flush()
            finally:
                os.dup2(stdout.fileno(), 1)
                os.dup2(stderr.fileno(), 2)
