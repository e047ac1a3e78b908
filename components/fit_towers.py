from kfp.dsl import Artifact, Dataset, Input, Metrics, Model, Output

from towerline.orchestration.step import step


@step
def fit_towers(
    snapshot: Input[Dataset],
    observations: Input[Dataset],
    text: Input[Dataset],
    features: Input[Artifact],
    content: Input[Model],
    weights: Output[Model],
    metrics: Output[Metrics],
    champion: Input[Model] = None,
    config: str = "{}",
) -> None:
    """Fit the user and item towers on the earliest time slice.

    Args:
        snapshot: From ingest.
        observations: From label.
        text: From embed_text.
        features: From build_features.
        content: From fit_content.
        champion: From fetch_champion, for a warm start.
        config: The config's towers, preset and seed, as JSON.
    """
    from towerline.config_file import parse
    from towerline.orchestration.step import champion_of, folder, inputs_of, measured
    from towerline.towers.fit import run

    settings, inputs, warm = parse(config), inputs_of(snapshot, observations, text), champion_of(champion).folder
    folders = folder(features), folder(content), folder(weights)
    with measured("fit towers", metrics, weights, features, content) as found:
        found |= run(inputs, *folders, settings.towers, preset=settings.preset, seed=settings.seed, champion=warm)
