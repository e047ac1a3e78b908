from kfp.dsl import PipelineTaskFinalStatus

from towerline.orchestration.step import step


@step
def notify(
    status: PipelineTaskFinalStatus, root: str, pipeline: str, secret: str = "", run_id: str = "", job_id: str = ""
) -> None:
    """Post the run's outcome and verdict to the webhook, as an exit handler. Never cache it.

    Args:
        status: Filled in by the engine.
        root: The folder or bucket URI that holds the releases.
        pipeline: What to call the pipeline in the message.
        secret: What holds the webhook's URL. Empty posts nothing.
        run_id: As given to resolve.
        job_id: As given to resolve.
    """
    from towerline.orchestration import outcome

    outcome.notify(secret, root, pipeline, run_id or job_id, status.state, status.error_message)
