"""Load the DAG from its file, as `kfp dsl compile` does, and compile it for Kubeflow or Vertex AI."""

import functools
import runpy
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

from kfp import compiler, dsl
from kfp.dsl.graph_component import GraphComponent
from kfp.dsl.pipeline_context import Pipeline as PipelineUnderConstruction

from towerline.bundled import BUNDLED
from towerline.config import Config
from towerline.errors import InputError, TowerlineError
from towerline.orchestration.arguments import arguments
from towerline.orchestration.config import DeployConfig, Pipeline


def build(config: Config, which: Pipeline, finish: Callable[[], None] = lambda: None) -> GraphComponent:
    """The built-in pipeline or the user's copy. `finish` runs once its tasks exist, while they can still be changed."""
    file = Path(config.pipeline or BUNDLED / "pipeline.py")
    path_before, modules_before = sys.path[:], _take_components()
    # A copy finds the components beside it, or else the built-in ones.
    sys.path[:0] = [str(file.parent), str(BUNDLED)]
    try:
        found = runpy.run_path(str(file)).get(which)
        if found is None:
            raise InputError(f"{file} defines no pipeline named {which}")
        function = getattr(found, "pipeline_func", found)

        @functools.wraps(function)
        def finished(*parameters: Any) -> Any:
            outputs = function(*parameters)
            finish()
            return outputs

        return dsl.pipeline(finished, name=f"{config.deploy.name}-{which}")
    except Exception as error:
        if not config.pipeline or isinstance(error, TowerlineError):
            raise
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(file)]
        place = f"{file}, line {frames[-1].lineno}" if frames else file
        raise InputError(f"{place}: {type(error).__name__}: {error}") from error
    finally:
        sys.path[:] = path_before
        _take_components()
        sys.modules.update(modules_before)


def _take_components() -> dict[str, ModuleType]:
    """Remove whatever is imported under that name, so that each DAG gets the components beside it."""
    return {name: sys.modules.pop(name) for name in [*sys.modules] if name.partition(".")[0] == "components"}


def accepted(pipeline: GraphComponent, values: dict[str, Any]) -> dict[str, Any]:
    """Those of the arguments that the pipeline has a parameter for: a user's copy may have dropped some."""
    return {name: value for name, value in values.items() if name in (pipeline.component_spec.inputs or ())}


def compile(config: Config, which: Pipeline, output: Path) -> None:
    """Write the pipeline as YAML, with `deploy`'s image and resources, and the config as its parameters' defaults."""
    if output.suffix not in (".yaml", ".yml") or not output.parent.is_dir():
        raise InputError(f"Cannot write {output}: name a .yaml file in a folder that exists")
    values = arguments(config)
    if config.deploy.steps:
        _require_known_steps(config)
    pipeline = build(config, which, functools.partial(_provide, config.deploy))
    compiler.Compiler().compile(pipeline, str(output), pipeline_parameters=accepted(pipeline, values))


def _tasks() -> list[tuple[str, dsl.PipelineTask]]:
    tasks = PipelineUnderConstruction.get_default_pipeline().tasks.values()
    return [(task.component_spec.name.replace("-", "_"), task) for task in tasks]


def _provide(deploy: DeployConfig) -> None:
    from towerline.orchestration.resources import provide

    for name, task in _tasks():
        if task.container_spec:
            provide(task, name, deploy)


def _require_known_steps(config: Config) -> None:
    names: dict[str, dsl.PipelineTask] = {}
    for which in ("train", "refresh"):
        build(config, which, lambda: names.update(_tasks()))
    if unknown := config.deploy.steps.keys() - names.keys():
        raise InputError(f"deploy.steps names {', '.join(sorted(unknown))}; the steps are: {', '.join(names)}")
