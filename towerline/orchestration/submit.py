"""Start one run in the cloud, and wait for its end."""

import secrets
import tempfile
import time
from datetime import UTC, datetime
from pathlib import Path

from towerline.config import Config
from towerline.errors import TowerlineError
from towerline.orchestration import jobs
from towerline.orchestration.config import Pipeline
from towerline.orchestration.service import Run, Service, ServiceUnavailableError

POLL_SECONDS = 15.0
_MISSED_POLLS = 20


def new_run_id(config: Config, pipeline: Pipeline) -> str:
    """The run's name in the service and in the root's history."""
    return f"{jobs.job_name(config.deploy, pipeline)}-{datetime.now(UTC):%Y%m%d-%H%M%S}-{secrets.token_hex(2)}"


def start(
    config: Config, pipeline: Pipeline, run_id: str, as_of: datetime | None, *, skip_health_check: bool = False
) -> tuple[Service, Run]:
    """Compile and submit the pipeline."""
    with tempfile.TemporaryDirectory() as folder:
        job = jobs.build(
            config, pipeline, Path(folder), as_of=as_of, run_id=run_id, skip_health_check=skip_health_check
        )
        service = jobs.connect(config.deploy)
        return service, service.submit(job, run_id)


def wait(service: Service, run: Run, timeout_seconds: float) -> None:
    """Return when the run has succeeded. A short outage of the service does not end the wait."""
    deadline = time.monotonic() + timeout_seconds
    missed = 0
    while run.state == "running":
        if time.monotonic() >= deadline:
            raise TowerlineError(f"Stopped waiting, but the run goes on: {run.url}")
        time.sleep(min(POLL_SECONDS, timeout_seconds))
        try:
            run, missed = service.run(run.id), 0
        except ServiceUnavailableError as error:
            missed += 1
            if missed == _MISSED_POLLS:
                raise TowerlineError(f"{error}\nThe run may still be going: {run.url}") from error
    if run.state != "succeeded":
        ending = "failed" if run.state == "failed" else "was cancelled"
        raise TowerlineError(f"The run {ending}{f': {run.error}' if run.error else '.'}\nIts logs are at {run.url}")
