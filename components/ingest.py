from kfp.dsl import Dataset, Metrics, Output

from towerline.orchestration.step import step


@step
def ingest(
    config: str, as_of: str, fingerprint: str, snapshot: Output[Dataset], metrics: Output[Metrics], feedback: str = ""
) -> None:
    """Read and validate the tables into an immutable snapshot.

    Args:
        config: The config's root and data, as JSON.
        as_of: Rows at or after this ISO 8601 time are left out.
        fingerprint: Keys the cache of this step, and through it of all later ones, on the data and the code.
        feedback: Which of the servers' feedback to add, from resolve.
    """
    from towerline.config_file import parse
    from towerline.feedback.watermark import Watermark
    from towerline.orchestration import intake
    from towerline.orchestration.step import folder, measured
    from towerline.times import parse_as_of

    settings, watermark = parse(config), Watermark.model_validate_json(feedback) if feedback else None
    with measured("ingest", metrics, snapshot) as found:
        summary = intake.ingest(settings, parse_as_of(as_of, settings.data.timezone), watermark, folder(snapshot))
        found |= summary.metrics()
