"""`towerline recommend`, `similar` and `explain`."""

import dataclasses
import json
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from towerline.cli.options import Command, root_option
from towerline.orchestration.console import printable

if TYPE_CHECKING:
    from towerline.serving.answers import Items
    from towerline.serving.recommender import Recommender

_at = click.option("--at", metavar="TIME", help="The clock for what is published and expired (ISO 8601). Default: now.")
_history = click.option("--history", metavar="ITEM", multiple=True, help="A click just now; repeat it, oldest first.")
_interests = click.option("--interest", "interests", metavar="TEXT", multiple=True, help="In place of the stored ones.")


def _list_options(command: Command) -> Command:
    for option in (
        click.option("--output", type=click.Path(dir_okay=False, path_type=Path), help="A .csv or .parquet file."),
        _at,
        click.option("--context", metavar="NAME", help="One of the release's serving.contexts."),
        click.option("--category", metavar="NAME", help="Only items of this category."),
        click.option("--language", metavar="CODE", help="Only items in this language."),
        click.option("--allow", metavar="ITEM", multiple=True, help="Only these items; repeat it."),
        click.option("--exclude", metavar="ITEM", multiple=True, help="Never this item; repeat it."),
        click.option("--offset", default=0, help="How many items to skip."),
        click.option("-k", default=10, show_default=True, help="How many items in a list."),
    ):
        command = option(command)
    return command


@click.command()
@root_option
@click.option("--user", metavar="ID", help="One user, known or not.")
@click.option("--users-file", type=click.Path(True, dir_okay=False, path_type=Path), help="A CSV with user_id.")
@click.option("--all-users", is_flag=True, help="Every user that the release holds.")
@click.option(
    "--surface", type=click.Choice(["feed", "next"]), default="feed", help="The coming days, or the next click."
)
@click.option("--item", "item_id", metavar="ID", help="With --surface next: what goes with this item.")
@_history
@_interests
@click.option("--freshness", type=float, help="Penalty for each day of an item's age.")
@click.option("--diversity", type=float, help="Penalty for each earlier pick of a category.")
@click.option("--exploration", type=float, help="Chance that a slot goes to a random recent item.")
@click.option("--seed", type=int, help="Fixes exploration.")
@click.option("--approximate", is_flag=True, help="Find the towers' candidates with FAISS.")
@_list_options
def recommend(
    root: str,
    user: str | None,
    users_file: Path | None,
    all_users: bool,
    approximate: bool,
    output: Path | None,
    **options: Any,
) -> None:
    """Write users' recommendations as rows of user_id, item_id, rank and score."""
    from towerline.serving import requests, tables

    if (user is not None) + (users_file is not None) + all_users != 1:
        raise click.UsageError("Give one of --user, --users-file and --all-users.")
    fields = _given(options)
    requests.checked(requests.Recommend, fields | {"user_id": user})
    if output:
        tables.require_writable(output)
    listed = tables.read_users(users_file) if users_file else [user] if user else []
    recommender = _open(root, approximate)
    if users_file and (unknown := len(set(listed).difference(recommender.users()))):
        click.echo(f"{unknown:,} of {len(listed):,} users are not in the release, and are served as new.", err=True)
    lists = recommender.recommend_each(recommender.users() if all_users else listed, **fields)
    _emit(recommender, "user_id", lists, output)


@click.command()
@root_option
@click.option("--item", "item_id", metavar="ID", required=True, help="The item to start from.")
@click.option("--by", type=click.Choice(["content", "tower"]), default="content", help="Text and tags, or behaviour.")
@click.option("--metric", type=click.Choice(["cosine", "dot", "euclidean"]), help="With --by tower. Default: cosine.")
@click.option("--user", "user_id", metavar="ID", help="Leave out what this user has seen or dismissed.")
@_list_options
def similar(root: str, output: Path | None, **options: Any) -> None:
    """Write the items like an item, as rows of similar_to, item_id, rank and score."""
    from towerline.serving import requests, tables

    fields = _given(options)
    requests.checked(requests.Similar, fields)
    if output:
        tables.require_writable(output)
    recommender = _open(root)
    _emit(recommender, "similar_to", [(fields["item_id"], recommender.similar(**fields))], output)


@click.command()
@root_option
@click.option("--user", "user_id", metavar="ID", help="Whose feed. Default: an anonymous user's.")
@click.option("--item", "item_id", metavar="ID", required=True, help="The item to explain.")
@_history
@_interests
@_at
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def explain(root: str, user_id: str | None, as_json: bool, **options: Any) -> None:
    """Show each signal's part in an item's feed score, and the history behind it."""
    recommender = _open(root)
    why = recommender.explain(user_id, **_given(options))
    if as_json:
        click.echo(json.dumps(dataclasses.asdict(why), indent=2))
        return
    click.echo(f"{_named(recommender, why.item_id)}\nScore {why.score:.3f}, from a base of {why.base:.3f}")
    for signal in why.signals:
        if round(signal.contribution, 3):
            click.echo(f"  {signal.contribution:+8.3f}  {signal.share:4.0%}  {signal.name}")
    if why.because:
        click.echo("Because of")
    for cause in why.because:
        click.echo(f"  {cause.weight:8.3f}  {_named(recommender, cause.item_id)}")


def _given(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value not in (None, ())}


def _open(root: str, approximate: bool = False) -> "Recommender":
    from towerline.serving.open import open_recommender

    return open_recommender(root, approximate=["dot"] if approximate else [])


def _emit(recommender: "Recommender", subject: str, lists: Iterable[tuple[str, "Items"]], output: Path | None) -> None:
    """To the file if there is one; else a table with titles for a person, and CSV for a pipe."""
    from towerline.serving import tables

    rows = (
        (owner, slot.item_id, rank, slot.score) for owner, found in lists for rank, slot in enumerate(found.items, 1)
    )
    if output:
        tables.write(output, subject, rows)
    elif sys.stdout.isatty():
        for owner, item_id, rank, score in rows:
            click.echo(f"{printable(owner)}  {rank:3}  {score:8.3f}  {_named(recommender, item_id)}")
    else:
        tables.write_csv(sys.stdout, subject, rows)


def _named(recommender: "Recommender", item_id: str) -> str:
    [item] = recommender.release.describe([item_id])
    return printable(f"{item_id}  {item.title or ''}".rstrip())
