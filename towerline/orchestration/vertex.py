"""Runs and schedules on Vertex AI Pipelines.

This uses the generated clients. The SDK's `PipelineJob` on top of them creates a missing bucket and edits its
permissions, and cannot give an existing schedule a new pipeline.
"""

import contextlib
from collections.abc import Iterator
from typing import Any

import requests
import yaml
from google.api_core.exceptions import GoogleAPICallError, ServerError, TooManyRequests
from google.auth.exceptions import GoogleAuthError
from google.cloud import aiplatform_v1 as api

from towerline.orchestration.config import VertexConfig
from towerline.orchestration.service import Job, Run, Schedule, ServiceError, ServiceUnavailableError

_TIMEOUT_SECONDS = 120
_ZONE = "TZ=Etc/UTC "
_ENDED: dict[int, Any] = {
    api.PipelineState.PIPELINE_STATE_SUCCEEDED: "succeeded",
    api.PipelineState.PIPELINE_STATE_FAILED: "failed",
    api.PipelineState.PIPELINE_STATE_CANCELLED: "cancelled",
}
_UPDATED_FIELDS = ["cron", "create_pipeline_job_request", "max_concurrent_run_count", "max_concurrent_active_run_count"]


class Vertex:
    """One region of one project. Caching is left as each step declares it."""

    def __init__(self, config: VertexConfig) -> None:
        self._config = config
        self._parent = f"projects/{config.project}/locations/{config.region}"
        options = {"api_endpoint": config.endpoint or f"{config.region}-aiplatform.googleapis.com"}
        with self._explained("sign in"):
            self._runs = api.PipelineServiceClient(transport="rest", client_options=options)
            self._schedules = api.ScheduleServiceClient(transport="rest", client_options=options)

    def submit(self, job: Job, run_id: str) -> Run:
        request = self._request(job)
        request.pipeline_job_id = run_id
        with self._explained("start the run"):
            return self._as_run(self._runs.create_pipeline_job(request, timeout=_TIMEOUT_SECONDS))

    def run(self, id: str) -> Run:
        with self._explained("read the run"):
            return self._as_run(self._runs.get_pipeline_job(name=id, timeout=_TIMEOUT_SECONDS))

    def schedules(self, name: str) -> list[Schedule]:
        request = {"parent": self._parent, "filter": f'display_name="{name}"', "order_by": "create_time desc"}
        with self._explained("list schedules"):
            found = list(self._schedules.list_schedules(request, timeout=_TIMEOUT_SECONDS))
        return [
            Schedule(each.name, each.display_name, each.cron.removeprefix(_ZONE), each.state == each.State.ACTIVE)
            for each in found
            if each.state != each.State.COMPLETED  # It has reached an end date, and cannot be resumed.
        ]

    def create(self, job: Job, cron: str) -> None:
        with self._explained("create the schedule"):
            self._schedules.create_schedule(
                parent=self._parent, schedule=self._schedule(job, cron), timeout=_TIMEOUT_SECONDS
            )

    def update(self, schedule: Schedule, job: Job, cron: str) -> None:
        changed = self._schedule(job, cron)
        changed.name = schedule.id
        with self._explained("update the schedule"):
            self._schedules.update_schedule(
                {"schedule": changed, "update_mask": {"paths": _UPDATED_FIELDS}}, timeout=_TIMEOUT_SECONDS
            )

    def delete(self, schedule: Schedule) -> None:
        with self._explained("delete the schedule"):
            self._schedules.delete_schedule(name=schedule.id, timeout=_TIMEOUT_SECONDS).result(_TIMEOUT_SECONDS)

    def _schedule(self, job: Job, cron: str) -> api.Schedule:
        # The first limit only counts runs that are being started. The second keeps them from overlapping.
        return api.Schedule(
            display_name=job.name,
            cron=_ZONE + cron,
            create_pipeline_job_request=self._request(job),
            max_concurrent_run_count=1,
            max_concurrent_active_run_count=1,
        )

    def _request(self, job: Job) -> api.CreatePipelineJobRequest:
        pipeline = api.PipelineJob(
            display_name=job.name,
            pipeline_spec=next(yaml.load_all(job.package.read_bytes(), yaml.CSafeLoader)),
            runtime_config=api.PipelineJob.RuntimeConfig(gcs_output_directory=job.pipeline_root),
            service_account=self._config.service_account,
            network=self._config.network,
            labels={"towerline": job.name},
        )
        pipeline.runtime_config.parameter_values.update(job.arguments)
        return api.CreatePipelineJobRequest(parent=self._parent, pipeline_job=pipeline)

    def _as_run(self, job: api.PipelineJob) -> Run:
        page = f"locations/{self._config.region}/pipelines/runs/{job.name.rpartition('/')[2]}"
        url = f"https://console.cloud.google.com/vertex-ai/{page}?project={self._config.project}"
        return Run(job.name, url, _ENDED.get(job.state, "running"), job.error.message)

    @contextlib.contextmanager
    def _explained(self, action: str) -> Iterator[None]:
        failed = f"Could not {action} on Vertex AI ({self._parent})"
        try:
            yield
        except GoogleAuthError as error:
            raise ServiceError(f"{failed}: {error}\nRun `gcloud auth application-default login`.") from error
        except (ServerError, TooManyRequests, requests.RequestException, TimeoutError) as error:
            raise ServiceUnavailableError(f"{failed}: {error}") from error
        except GoogleAPICallError as error:
            raise ServiceError(f"{failed}: {error}") from error
