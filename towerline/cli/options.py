"""Options that several commands share."""

import functools
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from towerline.storage.open import S3_ENDPOINT_VARIABLE

Command = Callable[..., Any]
_ROOT_HELP = "The folder, gs:// or s3:// URI that holds the releases."
_KEYS = {
    "events": "data.events.path",
    "items": "data.items.path",
    "users": "data.users.path",
    **{name: name for name in ("root", "horizon", "preset", "seed", "repeats", "pipeline")},
}


def _use_endpoint(context: click.Context, parameter: click.Parameter, url: str | None) -> None:
    # The environment reaches every client, in this process and in the steps.
    if url:
        os.environ[S3_ENDPOINT_VARIABLE] = url


_s3_endpoint = click.option(
    "--s3-endpoint", metavar="URL", expose_value=False, callback=_use_endpoint, help="For an S3-compatible store."
)
_CONFIG_OPTIONS = (
    click.option("--config", "file", type=click.Path(True, dir_okay=False, path_type=Path), help="A YAML config."),
    click.option("--events", metavar="PATH", help="The event log: a file, folder, glob or bucket URI."),
    click.option("--items", metavar="PATH", help="The catalogue. By default it comes from the log."),
    click.option("--users", metavar="PATH", help="Users' attributes and interests."),
    click.option("--data-dir", metavar="DIR", help="Where relative table paths start. By default the config's folder."),
    click.option("--root", metavar="DIR", help=_ROOT_HELP),
    click.option("--as-of", metavar="TIME", help="Use only rows before this ISO 8601 time. By default now."),
    click.option("--horizon", metavar="2D", help="How long a release serves until the next run or refresh."),
    click.option("--preset", metavar="NAME", help="default, classic, context, centroid or ratings."),
    click.option("--repeats/--no-repeats", default=None, help="Whether seen items may be recommended again."),
    click.option("--seed", type=int, help="Seeds everything random."),
    click.option("--context", metavar="NAME", help="Narrow the catalogue to one of serving.contexts."),
    click.option("--pipeline", metavar="FILE", help="Your own copy of the DAG, from `towerline init`."),
    click.option("--set", "settings", metavar="KEY=VALUE", multiple=True, help="Any other key, as text.encoder=tfidf."),
    _s3_endpoint,
)


def root_option(command: Command) -> Command:
    """Give the command `root: str`."""
    return click.option("--root", metavar="DIR", required=True, help=_ROOT_HELP)(_s3_endpoint(command))


def config_options(command: Command) -> Command:
    """Give the command `config: Config` and `as_of: datetime | None` (None unless --as-of is given)."""

    @functools.wraps(command)
    def configured(
        file: Path | None,
        data_dir: str | None,
        as_of: str | None,
        context: str | None,
        settings: tuple[str, ...],
        **options: Any,
    ) -> Any:
        from towerline import config_file
        from towerline.times import parse_as_of

        overrides = dict(map(_setting, settings))
        overrides |= {key: value for name, key in _KEYS.items() if (value := options.pop(name)) is not None}
        config = config_file.load(file, overrides, data_dir=data_dir)
        if context:
            config = config_file.narrowed(config, context)
        if config.deploy.s3.endpoint:
            os.environ.setdefault(S3_ENDPOINT_VARIABLE, config.deploy.s3.endpoint)
        return command(config=config, as_of=parse_as_of(as_of, config.data.timezone) if as_of else None, **options)

    return functools.reduce(lambda wrapped, option: option(wrapped), reversed(_CONFIG_OPTIONS), configured)


def _setting(text: str) -> tuple[str, object]:
    key, equals, value = text.partition("=")
    if not equals:
        raise click.BadParameter(f"{text!r} has no value: write KEY=VALUE", param_hint="--set")
    return key.strip(), value
