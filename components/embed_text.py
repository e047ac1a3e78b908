from kfp.dsl import Dataset, Input, Metrics, Model, Output

from towerline.orchestration.step import step


@step
def embed_text(
    snapshot: Input[Dataset],
    text: Output[Dataset],
    metrics: Output[Metrics],
    champion: Input[Model] = None,
    config: str = "{}",
    keep_encoder: bool = False,
) -> None:
    """Give each item a vector of its title and text.

    Args:
        snapshot: From ingest.
        champion: From fetch_champion. Text that it has a vector for is not embedded again.
        config: The config's text and beam, as JSON.
        keep_encoder: Use the champion's encoder, whatever the config says.
    """
    from towerline.config_file import parse
    from towerline.orchestration.step import champion_of, folder, measured
    from towerline.text.embed import run

    settings, previous = parse(config), champion_of(champion).part("inputs/text")
    with measured("embed text", metrics, text, snapshot) as found:
        found |= run(
            folder(snapshot), folder(text), settings.text, settings.beam, previous=previous, keep_encoder=keep_encoder
        )
