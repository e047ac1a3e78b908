from kfp.dsl import Artifact, Input, Model

from towerline.orchestration.step import step


@step
def push(run: str, release: Input[Model], evaluation: Input[Artifact] = None) -> int:
    """Upload the release and point to it, unless something newer serves. Never cache it.

    Args:
        run: From resolve.
        release: From export.
        evaluation: From gate. A refresh has none.

    Returns:
        The release's number, or 0 if it was not published.
    """
    from towerline.orchestration import outcome
    from towerline.orchestration.run import Run
    from towerline.orchestration.step import folder

    gate = folder(evaluation) if evaluation else None
    return outcome.push(Run.model_validate_json(run), folder(release), release.metadata.get("digest"), gate)
