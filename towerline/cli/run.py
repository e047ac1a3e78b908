"""`towerline demo`, `run`, `refresh` and `compile`."""

import signal
import sys
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

import click

from towerline.cli.options import Command, config_options

if TYPE_CHECKING:
    from towerline.config import Config
    from towerline.orchestration.config import Pipeline

NOTHING_PUBLISHED = 3


def _run_options(command: Command) -> Command:
    skip = click.option("--skip-health-check", is_flag=True, help="Go on this once, even if the feed looks broken.")
    no_cache = click.option("--no-cache", is_flag=True, help="Run every step, whatever earlier runs finished.")
    return config_options(skip(no_cache(command)))


@click.command()
@click.option("--root", type=click.Path(file_okay=False), default="towerline-demo", help="Default: towerline-demo.")
def demo(root: str) -> None:
    """Run the pipeline on a simulated article feed, and show one reader's feed."""
    from towerline.orchestration import demo as demonstration
    from towerline.orchestration.console import printable

    config, as_of = demonstration.prepare(root)
    _execute(config, "train", as_of)
    reader, read, feed = demonstration.sample(config, as_of)
    for heading, titles in ((f"Simulated reader {reader} last read", read), ("Their feed", feed)):
        click.echo(f"\n{heading}:")
        for place, title in enumerate(titles, 1):
            click.echo(f"  {place:2}. {printable(title)}")
    click.echo(f"\nTo click through it: towerline serve --root {root}")


@click.command()
@_run_options
def run(config: "Config", as_of: datetime | None, skip_health_check: bool, no_cache: bool) -> None:
    """Train, judge and publish a release, on this machine."""
    _execute(config, "train", as_of, skip_health_check, no_cache)


@click.command()
@_run_options
def refresh(config: "Config", as_of: datetime | None, skip_health_check: bool, no_cache: bool) -> None:
    """Publish new items, users and counters under the serving weights."""
    _execute(config, "refresh", as_of, skip_health_check, no_cache)


@click.command()
@config_options
@click.option("--output", type=click.Path(dir_okay=False, path_type=Path), required=True, help="The YAML file.")
@click.option("--refresh", "refreshing", is_flag=True, help="The refresh pipeline, in place of the training one.")
def compile(config: "Config", as_of: datetime | None, output: Path, refreshing: bool) -> None:
    """Write the pipeline as YAML for Kubeflow or Vertex AI."""
    from towerline.orchestration import dag, jobs

    if as_of:
        raise click.UsageError("as_of is a parameter of each run, not of the compiled pipeline: leave --as-of out.")
    dag.compile(jobs.with_scheduled_horizon(config), "refresh" if refreshing else "train", output)
    if not config.deploy.image:
        click.echo("Its steps name a local image. Set deploy.image before you run it on a cluster.", err=True)
    click.echo(f"Wrote {output}")


def _execute(
    config: "Config",
    pipeline: "Pipeline",
    as_of: datetime | None,
    skip_health_check: bool = False,
    no_cache: bool = False,
) -> None:
    from towerline.orchestration import jobs, rerun, resolve

    config, time = jobs.with_scheduled_horizon(config), as_of or datetime.now(UTC)
    registry = resolve.open_root(config, pipeline, time)
    record = rerun.earlier(config, registry, pipeline, time) if as_of and not no_cache else None
    if record is None:
        from towerline.orchestration import local

        # As an exception, SIGTERM also stops the step that is running.
        signal.signal(signal.SIGTERM, lambda *_: sys.exit("Stopped."))
        record = local.run(
            config, registry.store, pipeline, time, skip_health_check=skip_health_check, cache=not no_cache
        )
    click.echo(record.message or "Nothing was published.")
    for reason in record.reasons:
        click.echo(f"  {reason}")
    if record.judgement:
        click.echo(f"Report: {registry.store.locate(record.report)}")
    if not record.release:
        sys.exit(NOTHING_PUBLISHED)
