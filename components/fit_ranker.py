from kfp.dsl import Dataset, Input, Metrics, Model, Output

from towerline.orchestration.step import step


@step
def fit_ranker(
    snapshot: Input[Dataset],
    observations: Input[Dataset],
    text: Input[Dataset],
    towers: Input[Model],
    weights: Output[Model],
    metrics: Output[Metrics],
    config: str = "{}",
) -> None:
    """Fit the ranker on frozen towers and a later time slice.

    Args:
        snapshot: From ingest.
        observations: From label.
        text: From embed_text.
        towers: From fit_towers.
        config: The config's ranker and seed, as JSON.
    """
    from towerline.config_file import parse
    from towerline.orchestration.step import folder, inputs_of, measured
    from towerline.ranking.fit import run

    settings, inputs = parse(config), inputs_of(snapshot, observations, text)
    with measured("fit ranker", metrics, weights, towers) as found:
        found |= run(inputs, folder(towers), folder(weights), settings.ranker, seed=settings.seed)
