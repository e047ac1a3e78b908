"""Commands over what a root holds: `models`, `rollback`, `promote`, pins, blocked items and erased users."""

import json
import sys
from typing import TYPE_CHECKING

import click

from towerline.cli.options import root_option
from towerline.cli.run import NOTHING_PUBLISHED

if TYPE_CHECKING:
    from towerline.releases.publish import Outcome
    from towerline.releases.registry import Registry


@click.command()
@root_option
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@click.option("--runs", type=click.IntRange(0), default=10, show_default=True, help="How many past runs to list.")
def models(root: str, as_json: bool, runs: int) -> None:
    """List the releases and the latest verdicts."""
    from towerline.releases import overview

    found = overview.gather(_registry(root), runs)
    click.echo(json.dumps(found, indent=2) if as_json else overview.as_text(found))


@click.command()
@root_option
@click.option("--to", type=int, metavar="VERSION", help="Whose weights. Default: those before the serving ones.")
@click.option("--reason", metavar="TEXT", help="Recorded in the history.")
def rollback(root: str, to: int | None, reason: str | None) -> None:
    """Serve earlier weights under the current state."""
    from towerline.orchestration import rebuild
    from towerline.releases import overrides

    _finish(overrides.rollback(_registry(root), rebuild.export, to=to, reason=reason))


@click.command()
@root_option
@click.option("--run", "run_id", metavar="ID", help="A run from `towerline models`. Default: the last refused one.")
@click.option("--reason", metavar="TEXT", required=True, help="Recorded in the history and the manifest.")
def promote(root: str, run_id: str | None, reason: str) -> None:
    """Publish a candidate that the gate refused."""
    from towerline.orchestration import rebuild
    from towerline.releases import overrides

    _finish(overrides.promote(_registry(root), rebuild.catch_up, rebuild.export, run_id=run_id, reason=reason))


@click.command()
@root_option
@click.argument("version", type=int)
def pin(root: str, version: int) -> None:
    """Keep a release whatever retention says."""
    _registry(root).pin(version)
    click.echo(f"Release {version} is pinned.")


@click.command()
@root_option
@click.argument("version", type=int)
def unpin(root: str, version: int) -> None:
    """Leave a pinned release to retention again."""
    _registry(root).pin(version, pinned=False)
    click.echo(f"Release {version} is not pinned.")


def _ids(noun: str, given: tuple[str, ...]) -> tuple[str, ...]:
    if not given or not all(given):
        raise click.UsageError(f"Give one or more {noun} ids.")
    return given


@click.command()
@root_option
@click.argument("items", nargs=-1, metavar="ITEM...")
@click.option("--item", "more", multiple=True, metavar="ID", help="The same as an argument.")
def block(root: str, items: tuple[str, ...], more: tuple[str, ...]) -> None:
    """Take items off every server within seconds, without a run."""
    registry = _in_use(root)
    registry.block(*_ids("item", items + more))
    click.echo(f"Blocked items: {len(registry.blocked())}.")


@click.command()
@root_option
@click.argument("items", nargs=-1, metavar="ITEM...")
@click.option("--item", "more", multiple=True, metavar="ID", help="The same as an argument.")
def unblock(root: str, items: tuple[str, ...], more: tuple[str, ...]) -> None:
    """Let blocked items be recommended again."""
    registry, wanted = _in_use(root), _ids("item", items + more)
    if unknown := set(wanted) - registry.blocked():
        raise click.UsageError(f"Not blocked: {', '.join(map(repr, sorted(unknown)))}.")
    registry.unblock(*wanted)
    click.echo(f"Blocked items: {len(registry.blocked())}.")


@click.command()
@root_option
@click.argument("users", nargs=-1, metavar="USER...")
@click.option("--user", "more", multiple=True, metavar="ID", help="The same as an argument.")
def erase(root: str, users: tuple[str, ...], more: tuple[str, ...]) -> None:
    """Leave users out of the next release, and of every later run and rollback."""
    registry = _in_use(root)
    registry.erase(*_ids("user", users + more))
    click.echo(f"Erased users: {len(registry.erased())}. `towerline refresh` publishes a release without them.")


def _registry(root: str) -> "Registry":
    from towerline.releases.registry import Registry
    from towerline.storage.open import open_store

    return Registry(open_store(root))


def _in_use(root: str) -> "Registry":
    """A misspelt root must not look like a block or an erasure that worked."""
    registry = _registry(root)
    registry.require()
    return registry


def _finish(outcome: "Outcome") -> None:
    click.echo(outcome.message)
    if not outcome.release:
        sys.exit(NOTHING_PUBLISHED)
