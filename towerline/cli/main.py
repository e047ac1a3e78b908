"""The `towerline` command. Exit status: 0 done, 1 failed, 2 bad usage or input, 3 ran but published nothing."""

import importlib
from typing import Any

import click

from towerline.errors import TowerlineError

_MODULES = {
    "run": ("demo", "run", "refresh", "compile"),
    "check": ("check",),
    "recommend": ("recommend", "similar", "explain"),
    "serve": ("serve",),
    "releases": ("models", "rollback", "promote", "pin", "unpin", "block", "unblock", "erase"),
    "deploy": ("init", "submit", "schedule"),
}
_MODULE_OF = {command: module for module, commands in _MODULES.items() for command in commands}


class _Commands(click.Group):
    """Imports only the module of the command that is asked for, and shows known errors as one message."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULE_OF)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULE_OF:
            return None
        members = vars(importlib.import_module(f"towerline.cli.{_MODULE_OF[cmd_name]}")).values()
        return next(member for member in members if isinstance(member, click.Command) and member.name == cmd_name)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except TowerlineError as error:
            click.echo(f"Error: {error}", err=True)
            ctx.exit(error.exit_status)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120})
@click.version_option(package_name="towerline")
def main() -> None:
    """Turn a catalogue and an event log into a gated, served recommender.

    Exit status: 0 done, 1 failed, 2 bad usage or input, 3 ran but published nothing.
    """
