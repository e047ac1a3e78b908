"""From a config to the service that it names, and to jobs that can run there."""

from datetime import datetime
from pathlib import Path

from towerline.config import Config
from towerline.errors import InputError
from towerline.orchestration import cron
from towerline.orchestration.config import DeployConfig, Pipeline
from towerline.orchestration.service import Job, Service
from towerline.storage.open import is_remote

_NO_SERVICE = "The config names no service: set `deploy.kubeflow` or `deploy.vertex`, as docs/deployment.md shows."


def connect(deploy: DeployConfig) -> Service:
    """The configured service. Only its own client library is imported."""
    if deploy.kubeflow:
        from towerline.orchestration.kubeflow import Kubeflow

        return Kubeflow(deploy.kubeflow, experiment=deploy.name)
    if deploy.vertex:
        from towerline.orchestration.vertex import Vertex

        return Vertex(deploy.vertex)
    raise InputError(_NO_SERVICE)


def job_name(deploy: DeployConfig, pipeline: Pipeline) -> str:
    """What the pipeline's schedule is called, and what its runs' names start with."""
    return f"{deploy.name}-{pipeline}"


def with_scheduled_horizon(config: Config) -> Config:
    """Unless the config sets a horizon, the usual time between scheduled releases is it."""
    if config.horizon or not config.deploy.schedules:
        return config
    return config.model_copy(update={"horizon": cron.usual_gap(config.deploy.schedules.values())})


def build(
    config: Config,
    pipeline: Pipeline,
    folder: Path,
    *,
    as_of: datetime | None = None,
    run_id: str = "",
    skip_health_check: bool = False,
) -> Job:
    """Compile the pipeline into `folder`. Without `as_of`, each run of the job takes the time at which it starts."""
    from towerline.orchestration import arguments, dag

    _require_reachable(config)
    config = with_scheduled_horizon(config)
    values = arguments.arguments(config, as_of, run_id=run_id, skip_health_check=skip_health_check)
    package = folder / f"{pipeline}.yaml"
    dag.compile(config, pipeline, package)
    if config.pipeline:
        values = dag.accepted(dag.build(config, pipeline), values)
    return Job(job_name(config.deploy, pipeline), package, values, _pipeline_root(config))


def _pipeline_root(config: Config) -> str | None:
    if config.deploy.vertex and not config.deploy.pipeline_root:
        return f"{str(config.root).rstrip('/')}/artifacts"
    return config.deploy.pipeline_root


def _require_reachable(config: Config) -> None:
    """Refuse now what would otherwise fail minutes later, or at night, in a container."""
    if not (config.deploy.kubeflow or config.deploy.vertex):
        raise InputError(_NO_SERVICE)
    if not config.deploy.image:
        raise InputError("Set `deploy.image` to the pipeline image that you built and pushed.")
    places = {"root": config.root, "data.events.path": None} | {
        f"data.{table}.path": location for table, location in config.locations.items()
    }
    for key, place in places.items():
        if not place or not is_remote(place):
            found = f"is {place}, which steps in the cloud cannot see" if place else "is not set"
            raise InputError(f"`{key}` {found}: give a gs:// or s3:// URI.")
    if config.deploy.vertex:
        for key, place in (places | {"deploy.pipeline_root": _pipeline_root(config)}).items():
            if not str(place).startswith("gs://"):
                raise InputError(f"`{key}` is {place}, but Vertex AI's steps reach gs:// only: move it there.")
