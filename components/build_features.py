from kfp.dsl import Artifact, Dataset, Input, Metrics, Output

from towerline.orchestration.step import step


@step
def build_features(
    snapshot: Input[Dataset],
    observations: Input[Dataset],
    features: Output[Artifact],
    metrics: Output[Metrics],
    config: str = "{}",
) -> None:
    """Fix the time slices, and fit vocabularies and numeric scaling with TensorFlow Transform.

    Args:
        snapshot: From ingest.
        observations: From label.
        config: The config's horizon, repeats and beam, as JSON.
    """
    from towerline.config_file import parse
    from towerline.features.run import run
    from towerline.orchestration.step import folder, measured

    settings = parse(config)
    folders = folder(snapshot), folder(observations), folder(features)
    with measured("build features", metrics, features, observations) as found:
        found |= run(*folders, horizon=settings.horizon, repeats=settings.repeats, beam=settings.beam)
