from kfp.dsl import Dataset, Input

from towerline.orchestration.step import step


@step
def check_feed(run: str, snapshot: Input[Dataset]) -> None:
    """Stop the run if the upstream feed looks broken. Never cache it.

    Args:
        run: From resolve.
        snapshot: From ingest.
    """
    from towerline.orchestration import intake
    from towerline.orchestration.run import Run
    from towerline.orchestration.step import folder

    intake.check_feed(Run.model_validate_json(run), folder(snapshot))
