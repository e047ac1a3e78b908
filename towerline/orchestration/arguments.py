"""The run-time parameters of both pipelines, made from a config."""

import json
import re
from datetime import datetime
from pathlib import Path

from towerline import digests
from towerline.config import Config
from towerline.errors import InputError

# Kubeflow and kfp.local expand the first two in any argument, and kfp.local rewrites the third.
_REWRITTEN = re.compile(r"\{\{|\[\[|python3")
_JSON_TEXT = re.compile(r'"(?:[^"\\]|\\.)*"')
TABLE_PARAMETERS = ("events", "items", "users")


def arguments(
    config: Config, as_of: datetime | None = None, *, run_id: str = "", skip_health_check: bool = False
) -> dict[str, str | bool]:
    """Without `as_of`, each run takes its own time."""
    if config.root and re.search(r"\{\{|\[\[", config.root):
        raise InputError(f"The root {config.root} has {{{{ or [[ in it, which Kubeflow would expand: rename it")
    # A location that would be rewritten is left to the config, where it can be escaped.
    plain = {name: path for name, path in config.locations.items() if not _REWRITTEN.search(path)}
    return {
        "root": config.root or "",
        **{name: plain.get(name, "") for name in TABLE_PARAMETERS},
        "as_of": as_of.isoformat() if as_of else "",
        "config": as_argument(portable(config).model_dump(mode="json", exclude={"deploy"}, exclude_unset=True)),
        "skip_health_check": skip_health_check,
        "run_id": run_id,
        "webhook_secret": config.deploy.webhook_secret or "",
    }


def portable(config: Config) -> Config:
    """The config as steps get it. They cannot read a user's own DAG, so its digest stands in for its path."""
    if not config.pipeline:
        return config
    dag = Path(config.pipeline)
    if not dag.is_file():
        raise InputError(f"There is no pipeline file at {dag}: `towerline init` writes one")
    sources = [dag, *sorted((dag.parent / "components").rglob("*.py"))]
    return config.model_copy(update={"pipeline": f"{dag.name}@{digests.of_values([*map(digests.of_file, sources)])}"})


def as_argument(value: object) -> str:
    """JSON in which no pipeline engine finds anything to expand."""

    def escaped(text: re.Match[str]) -> str:
        return re.sub(r"[{\[]|(?<=python)3", lambda found: f"\\u{ord(found[0]):04x}", text[0])

    return re.sub(r"\[(?=\[)", "[ ", _JSON_TEXT.sub(escaped, json.dumps(value)))
