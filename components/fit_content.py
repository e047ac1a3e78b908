from kfp.dsl import Dataset, Input, Metrics, Model, Output

from towerline.orchestration.step import step


@step
def fit_content(
    snapshot: Input[Dataset], text: Input[Dataset], weights: Output[Model], metrics: Output[Metrics], config: str = "{}"
) -> None:
    """Build the content model, which needs no events.

    Args:
        snapshot: From ingest.
        text: From embed_text.
        config: The config's content, horizon and repeats, as JSON.
    """
    from towerline.config_file import parse
    from towerline.content.fit import run
    from towerline.orchestration.step import folder, measured

    settings, folders = parse(config), (folder(snapshot), folder(text), folder(weights))
    with measured("fit content", metrics, weights, text) as found:
        found |= run(*folders, settings.content, horizon=settings.horizon, repeats=settings.repeats)
