"""`towerline serve`."""

import logging
import os
from pathlib import Path
from typing import TYPE_CHECKING

import click

from towerline.cli.options import root_option
from towerline.errors import InputError
from towerline.serving.http.config import TOKEN_VARIABLE, ServerConfig
from towerline.storage.open import is_remote

if TYPE_CHECKING:
    from towerline.serving.requests import Metric


@click.command(context_settings={"show_default": True})
@root_option
@click.option("--host", default=ServerConfig.host, help=f"Any address but loopback needs a token in {TOKEN_VARIABLE}.")
@click.option("--port", type=click.IntRange(0, 65_535), default=ServerConfig.port)
@click.option(
    "--approximate",
    type=click.Choice(["dot", "cosine", "euclidean"]),
    multiple=True,
    help="Search with FAISS under this metric; dot serves feeds. Repeat it for more.",
)
@click.option(
    "--poll",
    type=click.FloatRange(0.05, 20),
    default=ServerConfig.poll_seconds,
    help="Seconds between looks for a new release, feedback and blocks.",
)
@click.option(
    "--max-waiting", type=click.IntRange(1), default=ServerConfig.max_waiting, help="Queued requests before a 503."
)
def serve(root: str, host: str, port: int, approximate: tuple["Metric", ...], poll: float, max_waiting: int) -> None:
    """Answer over HTTP from the root's serving release, and store feedback."""
    # A token read from a Secret's file often ends in a line break.
    config = ServerConfig(host, port, os.environ.get(TOKEN_VARIABLE, "").strip() or None, poll, max_waiting)
    if not is_remote(root) and not Path(root).expanduser().is_dir():
        raise InputError(f"--root {root} is not a folder: give the one that `towerline run` wrote to")
    if approximate:
        import towerline.serving.neighbours  # noqa: F401  Without FAISS, fail now rather than at every load.
    from towerline.serving.http import app
    from towerline.serving.root import Root

    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("towerline.serving").setLevel(logging.INFO)
    app.serve(Root(root, approximate=approximate, warm=True), config)
