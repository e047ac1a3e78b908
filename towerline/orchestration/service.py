"""What Kubeflow and Vertex AI have in common, as `submit` and `schedule` see them."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Protocol

from towerline.errors import TowerlineError


class ServiceError(TowerlineError):
    """The service refused a request."""


class ServiceUnavailableError(ServiceError):
    """The service did not answer, or failed in a way that may pass."""


@dataclass(frozen=True)
class Job:
    """A compiled pipeline with its arguments, ready to run once or on a schedule."""

    name: str
    package: Path
    arguments: dict[str, Any]
    pipeline_root: str | None

    def fingerprint(self, *settings: str | None) -> str:
        """Equal for jobs that would run alike under equal settings."""
        parts = [self.package.read_text(encoding="utf-8"), self.arguments, self.pipeline_root, settings]
        return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]


@dataclass(frozen=True)
class Run:
    """A run as the service last saw it."""

    id: str
    url: str
    state: Literal["running", "succeeded", "failed", "cancelled"]
    error: str = ""


@dataclass(frozen=True)
class Schedule:
    """A schedule as the service holds it, with its cron in five fields."""

    id: str
    name: str
    cron: str
    active: bool


class Service(Protocol):
    """A place that runs compiled pipelines."""

    def submit(self, job: Job, run_id: str) -> Run:
        """Start one run."""

    def run(self, id: str) -> Run:
        """Look a run up."""

    def schedules(self, name: str) -> list[Schedule]:
        """The schedules of that name, newest first. Neither service keeps names unique."""

    def create(self, job: Job, cron: str) -> None:
        """Add a schedule whose runs do not overlap, and which does not make up for missed ones."""

    def update(self, schedule: Schedule, job: Job, cron: str) -> None:
        """Give a schedule a new job and cron. A paused one stays paused."""

    def delete(self, schedule: Schedule) -> None:
        """Remove a schedule, leaving a run that is under way to finish."""
