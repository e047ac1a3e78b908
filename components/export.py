from kfp.dsl import Dataset, Input, Metrics, Model, Output

from towerline.orchestration.step import step


@step
def export(
    snapshot: Input[Dataset],
    observations: Input[Dataset],
    text: Input[Dataset],
    weights: Input[Model],
    release: Output[Model],
    metrics: Output[Metrics],
    config: str = "{}",
    subfolder: str = "",
) -> None:
    """Build state at as_of, write the SavedModels, and probe them in a fresh process.

    Args:
        snapshot: From ingest.
        observations: From label.
        text: From embed_text.
        weights: From catch_up, or from fetch_champion.
        config: The config's root and serving, as JSON.
        subfolder: Where in their artifact the weights are: "weights" for the champion.
    """
    from towerline import digests
    from towerline.config_file import parse
    from towerline.export.release import run
    from towerline.orchestration.intake import erased_users
    from towerline.orchestration.step import folder, inputs_of, measured

    settings, inputs = parse(config), inputs_of(snapshot, observations, text)
    erased = erased_users(settings)
    with measured("export", metrics, release) as found:
        found |= run(inputs, folder(weights) / subfolder, folder(release), settings.serving, erased=erased)
    release.metadata["digest"] = digests.of_folder(folder(release))
