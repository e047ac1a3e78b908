"""Keep the service's schedules in step with `deploy.schedules`."""

import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import get_args

from towerline.config import Config
from towerline.errors import InputError, NotFoundError
from towerline.orchestration import jobs
from towerline.orchestration.config import DeployConfig, Pipeline
from towerline.orchestration.service import Schedule

PIPELINES: tuple[Pipeline, ...] = get_args(Pipeline)


def apply(config: Config) -> Iterator[str]:
    """Create, update and delete schedules until they match the config, yielding a line as each is done."""
    crons = config.deploy.schedules
    if not crons:
        raise InputError(
            '`deploy.schedules` is empty: add, say, train: "0 3 * * *", or use `towerline schedule delete`.'
        )
    with tempfile.TemporaryDirectory() as folder:
        built = {pipeline: jobs.build(config, pipeline, Path(folder)) for pipeline in crons}
        service = jobs.connect(config.deploy)
        for pipeline in PIPELINES:
            name = jobs.job_name(config.deploy, pipeline)
            existing = service.schedules(name)
            if pipeline in crons and existing:
                kept = existing.pop(0)
                service.update(kept, built[pipeline], crons[pipeline])
                yield f"{name} is up to date: {crons[pipeline]} UTC" + ("" if kept.active else " (still paused)")
            elif pipeline in crons:
                service.create(built[pipeline], crons[pipeline])
                yield f"Created {name}: {crons[pipeline]} UTC"
            # What is left is no longer in the config, or is a double from an update that was interrupted.
            for spare in existing:
                service.delete(spare)
                yield f"Deleted {name}: {spare.cron} UTC"


def listed(deploy: DeployConfig) -> list[Schedule]:
    """This recommender's schedules."""
    service = jobs.connect(deploy)
    return [found for pipeline in PIPELINES for found in service.schedules(jobs.job_name(deploy, pipeline))]


def delete(deploy: DeployConfig, pipelines: Sequence[Pipeline]) -> list[Schedule]:
    """Delete these pipelines' schedules and return them."""
    service = jobs.connect(deploy)
    names = [jobs.job_name(deploy, pipeline) for pipeline in dict.fromkeys(pipelines)]
    found = [schedule for name in names for schedule in service.schedules(name)]
    if not found:
        raise NotFoundError(f"There is no schedule named {' or '.join(names)}: see `towerline schedule list`.")
    for schedule in found:
        service.delete(schedule)
    return found
