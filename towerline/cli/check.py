"""`towerline check`."""

import json
import logging
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

import click

from towerline.cli.options import config_options

if TYPE_CHECKING:
    from towerline.config import Config
    from towerline.tables.summary import Summary

_SHOWN = {"items", "users", "events", "first_event", "last_event", "dropped", "events_by_kind", "repeat_share"}
_MANY_REPEATS = 0.2


@click.command()
@config_options
@click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
@click.option(
    "--output",
    metavar="DIR",
    type=click.Path(file_okay=False, path_type=Path),
    help="Save the tables as they were read, and the unusable rows, in this new folder.",
)
def check(config: "Config", as_of: datetime | None, as_json: bool, output: Path | None) -> None:
    """Read and validate the tables, without training."""
    from towerline.errors import InputError
    from towerline.tables import ingest
    from towerline.tables.locations import staged

    # The snapshot's files have the names that inputs often have.
    if output and output.exists() and any(output.iterdir()):
        raise InputError(f"{output} is not empty. Give --output a new folder.")
    progress, notes = logging.getLogger("towerline.progress"), logging.StreamHandler()
    progress.setLevel(logging.INFO)
    progress.addHandler(notes)
    try:
        with staged(config) as local:
            summary = ingest.run(local.data, as_of or datetime.now(UTC), output)
    finally:
        progress.removeHandler(notes)
    config.labels.require_on_scale(summary.rating_range)
    if as_json:
        click.echo(json.dumps(summary.model_dump(mode="json", include=_SHOWN), indent=2))
    else:
        click.echo(_describe(summary, config.repeats))
    if note := summary.stale_note():
        click.echo(note, err=as_json)


def _describe(summary: "Summary", repeats: bool) -> str:
    lines = [f"items    {summary.items:,}", f"users    {summary.users:,}", f"events   {summary.events:,}"]
    lines += [f"  {kind:<12}{rows:>12,}" for kind, rows in summary.events_by_kind.items()]
    if summary.events:
        lines.append(f"from     {summary.first_event:%Y-%m-%d %H:%M:%S} to {summary.last_event:%Y-%m-%d %H:%M:%S} UTC")
        lines.append(f"repeats  {summary.repeat_share:.0%} of engagements return to an item from an earlier day")
        if summary.repeat_share >= _MANY_REPEATS and not repeats:
            lines.append("         Seen items are never recommended again, unless you pass --repeats.")
    lines.append(f"dropped  {sum(summary.dropped.values()):,}")
    lines += [f"  {reason:<28}{rows:>12,}" for reason, rows in summary.dropped.items()]
    return "\n".join(lines)
