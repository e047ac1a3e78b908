"""The gate step."""

from pathlib import Path

from towerline.gate.config import GateConfig
from towerline.gate.judge import judge
from towerline.gate.verdict import Verdict
from towerline.graph.replay import Replay
from towerline.inputs import Inputs
from towerline.state.log import Log


def run(
    inputs: Inputs,
    weights: Path,
    output: Path,
    config: GateConfig,
    *,
    champion: Path | None,
    champion_problem: str | None = None,
    seed: int = 0,
) -> Verdict:
    """Judge `weights` through the serving graph, and write `verdict.json` and `evaluation.json`.

    `champion` is the serving release's weights folder, and `champion_problem` says why that could not be fetched.
    """
    log = Log.load(inputs)
    verdict, evaluation = judge(
        log,
        weights,
        lambda folder: Replay(folder, inputs, log),
        config,
        champion=champion,
        champion_problem=champion_problem,
        seed=seed,
    )
    output.mkdir(parents=True, exist_ok=True)
    verdict.write(output)
    evaluation.write(output)
    return verdict
