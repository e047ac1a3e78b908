from kfp.dsl import Dataset, Input, Metrics, Model, Output

from towerline.orchestration.step import step


@step
def catch_up(
    snapshot: Input[Dataset],
    observations: Input[Dataset],
    text: Input[Dataset],
    candidate: Input[Model],
    content: Input[Model],
    verdict: str,
    weights: Output[Model],
    metrics: Output[Metrics],
    config: str = "{}",
) -> None:
    """Take the weights that the gate passed, and continue their towers on the events that it held back.

    Args:
        snapshot: From ingest.
        observations: From label.
        text: From embed_text.
        candidate: From fit_ranker.
        content: From fit_content.
        verdict: From gate. Unless it is personalized, the content model goes on alone.
        config: The config's seed, as JSON.
    """
    from towerline.config_file import parse
    from towerline.orchestration.step import folder, inputs_of, measured
    from towerline.towers.catch_up import run

    inputs, passed = inputs_of(snapshot, observations, text), candidate if verdict == "personalized" else content
    with measured("catch up", metrics, weights) as found:
        found |= run(inputs, folder(passed), folder(weights), seed=parse(config).seed)
