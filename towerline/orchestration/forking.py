"""Start kfp.local's tasks by forking, so that a run imports TensorFlow and Beam once and not once a step.

Each task is still its own process, in which KFP's executor runs the compiled component. The runner itself must never
use what it imports: a fork does not carry over the threads of a TensorFlow runtime that has started.
"""

import importlib
import json
import logging
import os
import select
import signal
import sys
import tempfile
import traceback
from dataclasses import dataclass, field
from pathlib import Path
from typing import NoReturn, TextIO

from kfp.dsl import executor_main
from kfp.local.status import Status
from kfp.local.subprocess_task_handler import SubprocessTaskHandler

from towerline.errors import TowerlineError
from towerline.orchestration.console import StepLine
from towerline.runtime.garbage import lasting

_LONGEST_CAUSE = 4000  # Fits a pipe's buffer, so the task never waits for the runner to read.
_QUICK_STEP_SECONDS = 0.25


@dataclass(frozen=True)
class Failure:
    step: str
    cause: str
    exit_status: int
    log: Path


@dataclass
class Forker:
    """Runs the tasks of one pipeline run, and imports `preload` for later ones while it waits."""

    logs: Path
    terminal: TextIO
    preload: list[str]
    failures: list[Failure] = field(default_factory=list)

    def handler(self) -> type[SubprocessTaskHandler]:
        """What takes the place of KFP's handler."""
        forker = self

        class Handler(SubprocessTaskHandler):
            def validate_image(self, image: str) -> None:
                """No image is used here, so there is nothing to warn about."""

            def run(self) -> Status:
                if any("-m pip install" in part for part in self.full_command[:3]):
                    return super().run()  # A user's own component with packages to install needs its shell script.
                _, _, _, source, *options = self.full_command
                return Status.SUCCESS if forker.run(source, options, self.env_vars) else Status.FAILURE

        return Handler

    def run(self, source: str, options: list[str], environment: dict[str, str]) -> bool:
        step = options[options.index("--function_to_execute") + 1]
        log, line = self.logs / f"{step}.log", StepLine(self.terminal, step)
        line.show()
        answer, task_end = os.pipe()
        sys.stdout.flush()
        task = os.fork()
        if task == 0:
            _be_task(source, options, environment, log, line, task_end)
        os.close(task_end)
        with os.fdopen(answer, "rb") as pipe:
            try:
                # The pipe becomes readable when the task reports or dies.
                while self.preload and not select.select([pipe], [], [], _QUICK_STEP_SECONDS)[0]:
                    with lasting():
                        importlib.import_module(self.preload.pop(0))
                status = os.waitstatus_to_exitcode(os.waitpid(task, 0)[1])
            except BaseException:
                os.kill(task, signal.SIGKILL)
                raise
            os.set_blocking(answer, False)
            reported = pipe.read()
        if status:
            line.end("failed")
            ending = f"was killed by {signal.Signals(-status).name}" if status < 0 else f"exited with status {status}"
            hint = ", as happens when memory runs out" if status == -signal.SIGKILL else ""
            cause, exit_status = json.loads(reported) if reported else (f"Its process {ending}{hint}.", 1)
            self.failures.append(Failure(step, cause, exit_status, log))
        return status == 0


def _be_task(
    source: str, options: list[str], environment: dict[str, str], log: Path, line: StepLine, pipe: int
) -> NoReturn:
    """Do what the component's shell script does, then leave without the second that tearing down TensorFlow takes."""
    status = 1
    try:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        output = os.open(log, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o666)
        for stream in (1, 2):
            os.dup2(output, stream)
        os.environ.update(environment)
        logging.getLogger().handlers.clear()
        logging.getLogger("towerline.progress").addHandler(line)
        logging.getLogger("towerline.progress").setLevel(logging.INFO)
        module = Path(tempfile.mkdtemp(), "ephemeral_component.py")
        module.write_text(source)
        sys.argv = ["executor_main", "--component_module_path", str(module), *options]
        executor_main.executor_main()
        line.end()
        status = 0
    except Exception as error:
        known = error if isinstance(error, TowerlineError) else TowerlineError(f"{type(error).__name__}: {error}")
        os.write(pipe, json.dumps([str(known)[:_LONGEST_CAUSE], known.exit_status]).encode())
        traceback.print_exc()
    finally:
        try:
            sys.stdout.flush()
            sys.stderr.flush()
        finally:
            os._exit(status)
