"""`init`, `submit` and `schedule`: from a local run to a scheduled one on Kubeflow or Vertex AI."""

import shlex
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

import click

from towerline.cli.options import config_options
from towerline.errors import TowerlineError

if TYPE_CHECKING:
    from towerline.config import Config
    from towerline.orchestration.config import Pipeline


@click.command()
@click.argument("folder", default=".", type=click.Path(file_okay=False, path_type=Path))
@click.option("--events", metavar="PATH", help="The event log. By default events.csv in the folder.")
@click.option("--items", metavar="PATH", help="The catalogue.")
@click.option("--users", metavar="PATH", help="Users' attributes and interests.")
def init(folder: Path, **tables: str | None) -> None:
    """Start a project: a config, and a copy of the DAG to edit."""
    from towerline.orchestration import starter

    starter.write(folder, {table: location for table, location in tables.items() if location})
    click.echo(f"Wrote {starter.CONFIG}, {starter.DAG} and {starter.COMPONENTS}/ in {folder}. Next:")
    for command in ("check", "run"):
        click.echo(f"  towerline {command} --config {shlex.quote(str(folder / starter.CONFIG))}")


@click.command()
@config_options
@click.option("--refresh", is_flag=True, help="Submit the refresh pipeline, and not training.")
@click.option("--skip-health-check", is_flag=True, help="Go on even if the feed looks broken.")
@click.option("--wait", is_flag=True, help="Wait for the end, and exit as `run` would.")
@click.option("--timeout", type=click.FloatRange(0), default=24, metavar="HOURS", help="The longest wait: 24 hours.")
def submit(
    config: "Config", as_of: datetime | None, refresh: bool, skip_health_check: bool, wait: bool, timeout: float
) -> None:
    """Run the pipeline once on Kubeflow or Vertex AI."""
    from towerline.orchestration import submit as submission
    from towerline.releases.history import History
    from towerline.storage.open import open_store

    pipeline: Pipeline = "refresh" if refresh else "train"
    run_id = submission.new_run_id(config, pipeline)
    service, run = submission.start(config, pipeline, run_id, as_of, skip_health_check=skip_health_check)
    click.echo(f"Started {run_id}: {run.url}")
    if not wait:
        return
    submission.wait(service, run, timeout * 3600)
    click.echo("The run has ended.")
    record = History(open_store(str(config.root))).find(run_id)
    if record is None or record.message is None:
        raise TowerlineError(f"The run recorded no outcome under {config.root}: see {run.url}")
    for line in (record.message, *record.reasons):
        click.echo(line)
    if record.release is None:
        raise SystemExit(3)


@click.group()
def schedule() -> None:
    """Run training and refresh at the times in `deploy.schedules`."""


@schedule.command()
@config_options
def apply(config: "Config", as_of: datetime | None) -> None:
    """Create, update and delete schedules until they match the config."""
    from towerline.orchestration import jobs
    from towerline.orchestration import schedule as schedules
    from towerline.settings import format_duration

    if as_of:
        raise click.UsageError("Each scheduled run takes its own time: leave --as-of out, or use `towerline submit`.")
    for line in schedules.apply(config):
        click.echo(line)
    if horizon := jobs.with_scheduled_horizon(config).horizon:
        click.echo(f"The horizon is {format_duration(horizon)}.")


@schedule.command("list")
@config_options
def list_schedules(config: "Config", as_of: datetime | None) -> None:
    """Show the schedules that are in force."""
    from towerline.orchestration import schedule as schedules

    found = schedules.listed(config.deploy)
    for each in found:
        click.echo(f"{each.name}  {each.cron} UTC  {'active' if each.active else 'paused'}  {each.id}")
    if not found:
        click.echo(f"{config.deploy.name} has no schedules.")


@schedule.command()
@click.argument("pipelines", nargs=-1, required=True, type=click.Choice(["train", "refresh"]))
@config_options
def delete(config: "Config", as_of: datetime | None, pipelines: tuple["Pipeline", ...]) -> None:
    """Delete the schedule of training, of refresh, or both."""
    from towerline.orchestration import schedule as schedules

    for each in schedules.delete(config.deploy, pipelines):
        click.echo(f"Deleted {each.name}: {each.cron} UTC")
