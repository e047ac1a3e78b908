"""Runs and schedules on Kubeflow Pipelines."""

import contextlib
import io
import json
import os
import warnings
from collections.abc import Iterator
from typing import Any

import kfp
from kfp_server_api import ApiException, V2beta1GetHealthzResponse
from urllib3.exceptions import HTTPError

from towerline.orchestration.config import KubeflowConfig
from towerline.orchestration.service import Job, Run, Schedule, ServiceError, ServiceUnavailableError

TOKEN_VARIABLE = "TOWERLINE_KUBEFLOW_TOKEN"
_SECONDS = "0 "  # Kubeflow's cron starts with seconds, and reads five fields as if the weekday were left out.
_ENDED: dict[str, Any] = {"SUCCEEDED": "succeeded", "FAILED": "failed", "SKIPPED": "cancelled", "CANCELED": "cancelled"}


class _Client(kfp.Client):
    def get_kfp_healthz(self, sleep_duration: int = 0) -> Any:
        """Skip the probe for a pod's own namespace: it retries a refused token for 25 seconds, and hides the cause."""
        return V2beta1GetHealthzResponse()


class Kubeflow:
    """Keeps a recommender's runs in one experiment. Caching is left as each step declares it."""

    def __init__(self, config: KubeflowConfig, experiment: str) -> None:
        self._config = config
        self._experiment = experiment
        with warnings.catch_warnings(action="ignore", category=FutureWarning):
            self._client = _Client(
                config.host, namespace=config.namespace or "", existing_token=os.getenv(TOKEN_VARIABLE)
            )

    def submit(self, job: Job, run_id: str) -> Run:
        with self._explained("start the run"):
            return self._as_run(self._client.run_pipeline(job_name=run_id, **self._request(job)))

    def run(self, id: str) -> Run:
        with self._explained("read the run"):
            return self._as_run(self._client.get_run(id))

    def schedules(self, name: str) -> list[Schedule]:
        found: list[Any] = []
        token = ""
        with self._explained("list schedules"):
            while True:
                page = self._client.list_recurring_runs(
                    page_token=token, sort_by="created_at desc", filter=_equal("display_name", name)
                )
                found += page.recurring_runs or []
                if not (token := page.next_page_token):
                    return [_as_schedule(recurring) for recurring in found]

    def create(self, job: Job, cron: str) -> None:
        self._create(job, cron, enabled=True)

    def update(self, schedule: Schedule, job: Job, cron: str) -> None:
        """Kubeflow cannot change a schedule. Its successor is made first, so that a refusal leaves it in force."""
        with self._explained("read the schedule"):
            current = self._client.get_recurring_run(schedule.id)
            if current.description == self._description(job, cron):
                return
            latest = self._client.list_runs(
                page_size=1,
                sort_by="created_at desc",
                experiment_id=current.experiment_id,
                filter=_equal("recurring_run_id", schedule.id),
            )
        for run in map(self._as_run, latest.runs or []):
            if run.state == "running":
                raise ServiceError(
                    f"{schedule.name} has a run under way, which its successor's runs could overlap: {run.url}\n"
                    "Try again when it has ended."
                )
        self._create(job, cron, enabled=schedule.active)
        self.delete(schedule)

    def delete(self, schedule: Schedule) -> None:
        with self._explained("delete the schedule"):
            self._client.recurring_runs.recurring_run_service_delete_recurring_run(
                schedule.id, propagation_policy="ORPHAN"
            )

    def _create(self, job: Job, cron: str, *, enabled: bool) -> None:
        with self._explained("create the schedule"):
            self._client.create_recurring_run(
                job_name=job.name,
                description=self._description(job, cron),
                cron_expression=_SECONDS + cron,
                max_concurrency=1,
                no_catchup=True,
                enabled=enabled,
                **self._request(job),
            )

    def _description(self, job: Job, cron: str) -> str:
        return f"Set by `towerline schedule apply` ({job.fingerprint(cron, self._config.service_account)})"

    def _request(self, job: Job) -> dict[str, Any]:
        return {
            "experiment_id": self._client.create_experiment(self._experiment).experiment_id,
            "pipeline_package_path": str(job.package),
            "params": job.arguments,
            "pipeline_root": job.pipeline_root,
            "service_account": self._config.service_account,
        }

    def _as_run(self, run: Any) -> Run:
        url = f"{self._config.host.rstrip('/')}/#/runs/details/{run.run_id}"
        return Run(run.run_id, url, _ENDED.get(run.state, "running"), run.error.message if run.error else "")

    @contextlib.contextmanager
    def _explained(self, action: str) -> Iterator[None]:
        failed = f"Could not {action} on Kubeflow at {self._config.host}"
        try:
            with contextlib.redirect_stdout(io.StringIO()):  # The client prints links.
                yield
        except HTTPError as error:
            raise ServiceUnavailableError(f"{failed}: {error}. Check `deploy.kubeflow.host`.") from error
        except ApiException as error:
            kind = ServiceUnavailableError if error.status == 429 or error.status >= 500 else ServiceError
            advice = f" Check {TOKEN_VARIABLE} and `deploy.kubeflow.namespace`." if error.status in (401, 403) else ""
            raise kind(f"{failed}: {error.status} {_message(error)}.{advice}") from error


def _equal(key: str, value: str) -> str:
    return json.dumps({"predicates": [{"operation": "EQUALS", "key": key, "stringValue": value}]})


def _as_schedule(recurring: Any) -> Schedule:
    cron = recurring.trigger.cron_schedule.cron if recurring.trigger.cron_schedule else ""
    active = recurring.status == "ENABLED"
    return Schedule(recurring.recurring_run_id, recurring.display_name, cron.removeprefix(_SECONDS), active)


def _message(error: ApiException) -> str:
    """The API answers with a JSON status, and a proxy in front of it with anything."""
    try:
        return str(json.loads(error.body)["message"]).rstrip(".")
    except (ValueError, TypeError, KeyError):
        return str(error.reason)
