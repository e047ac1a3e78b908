"""What every component is built with: its decorator, and the way from KFP's artifacts to the library and back."""

import contextlib
import json
import math
import time
from collections.abc import Callable, Iterator
from importlib.metadata import version
from pathlib import Path
from typing import Any

from kfp import dsl

from towerline.inputs import Inputs
from towerline.orchestration.champion import Champion


def step(function: Callable[..., Any]) -> Any:
    """A lightweight component in the pipeline image, which `deploy.image` replaces. Previews would copy user rows."""
    image = f"towerline:{version('towerline')}"
    return dsl.component(function, base_image=image, install_kfp_package=False, artifact_previews=False)


def folder(artifact: dsl.Artifact) -> Path:
    return Path(artifact.path)


def inputs_of(snapshot: dsl.Dataset, observations: dsl.Dataset, text: dsl.Dataset) -> Inputs:
    return Inputs(folder(snapshot), folder(observations), folder(text))


def champion_of(artifact: dsl.Model | None) -> Champion:
    return Champion.read(folder(artifact) if artifact else None)


@contextlib.contextmanager
def measured(name: str, metrics: dsl.Metrics, output: dsl.Artifact, *after: dsl.Artifact) -> Iterator[dict[str, float]]:
    """Log what is put in the dict, and the time taken. `output` carries that and `after`'s times on to the report."""
    start, found = time.monotonic(), dict[str, float]()
    yield found
    found["seconds"] = round(time.monotonic() - start, 2)
    for key, value in found.items():
        if math.isfinite(value):  # JSON has no NaN.
            metrics.log_metric(key, float(value))
    # kfp.local takes a step from its cache only if each of its artifacts has a file.
    Path(metrics.path).write_text(json.dumps(metrics.metadata))
    earlier = [(entry, seconds) for artifact in after for entry, seconds in step_seconds(artifact).items()]
    # A list, since KFP's metadata does not keep the order of a dict.
    output.metadata["steps"] = [[*pair] for pair in dict([*earlier, (name, found["seconds"])]).items()]


def step_seconds(artifact: dsl.Artifact) -> dict[str, float]:
    return dict(artifact.metadata.get("steps", ()))
