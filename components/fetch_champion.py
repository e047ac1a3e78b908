from kfp.dsl import Model, Output

from towerline.orchestration.step import step


@step
def fetch_champion(
    root: str, version: int, as_of: str, champion: Output[Model], fingerprint: str = "", required: bool = False
) -> None:
    """Copy the serving weights, with their checksums verified, or note why they cannot be used.

    Args:
        root: The folder or bucket URI that holds the releases.
        version: The release that first had the weights; 0 for none.
        as_of: The run's ISO 8601 time. Weights that were trained after it are no champion.
        fingerprint: Keys the cache, so that only a repeat of the same run reuses the copy.
        required: Fail if the weights are damaged.
    """
    from towerline.orchestration.champion import fetch
    from towerline.orchestration.step import folder
    from towerline.releases.registry import Registry
    from towerline.storage.open import open_store
    from towerline.times import parse_as_of

    fetch(Registry(open_store(root)), version, parse_as_of(as_of, "UTC"), folder(champion), required=required)
