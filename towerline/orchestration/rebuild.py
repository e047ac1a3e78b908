"""The TensorFlow work that publishing may need, under the config that the weights were trained with."""

from pathlib import Path

from towerline.graph.config import ServingConfig
from towerline.inputs import Inputs
from towerline.releases.manifest import Weights
from towerline.weights import Card


def export(inputs: Inputs, folder: Path, output: Path, weights: Weights, erased: set[str]) -> None:
    from towerline.export import release

    release.run(inputs, folder, output, ServingConfig.model_validate(weights.config["serving"]), erased=erased)


def catch_up(inputs: Inputs, folder: Path, output: Path, weights: Weights) -> Weights:
    from towerline.towers.catch_up import run

    run(inputs, folder, output, seed=weights.config["seed"])
    return weights.model_copy(update={"trained_through": Card.read(output).trained_through})
