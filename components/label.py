from kfp.dsl import Dataset, Input, Metrics, Output

from towerline.orchestration.step import step


@step
def label(
    snapshot: Input[Dataset], observations: Output[Dataset], metrics: Output[Metrics], config: str = "{}"
) -> None:
    """Turn events into weighted, labelled observations.

    Args:
        snapshot: From ingest.
        config: The config's labels and beam, as JSON.
    """
    from towerline.config_file import parse
    from towerline.labeling.run import run
    from towerline.orchestration.step import folder, measured

    settings = parse(config)
    with measured("label", metrics, observations, snapshot) as found:
        found |= run(folder(snapshot), folder(observations), settings.labels, settings.beam)
