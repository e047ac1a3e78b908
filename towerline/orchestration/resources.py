"""Give a task the image, resources and secrets that the `deploy` section asks for."""

from kfp import dsl, kubernetes

from towerline.orchestration.config import DeployConfig
from towerline.orchestration.webhook import URL_VARIABLE

_S3_KEYS = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY")


def provide(task: dsl.PipelineTask, step: str, deploy: DeployConfig) -> None:
    """Set up the task that runs the component named `step`. Not for local runs, which have no containers."""
    resources = deploy.resources_of(step)
    if deploy.image:
        task.set_container_image(deploy.image)
    task.set_cpu_limit(resources.cpu).set_memory_limit(resources.memory)
    if resources.accelerator:
        task.set_accelerator_type(resources.accelerator).set_accelerator_limit(resources.accelerator_count)
    if resources.retries:
        # Kubeflow's own default retries lost pods only, and not a step that failed. Vertex AI has no such field.
        task.set_retry(resources.retries, backoff_duration="30s", policy="Always" if deploy.kubeflow else None)
    if deploy.s3.endpoint:
        task.set_env_variable("AWS_ENDPOINT_URL_S3", deploy.s3.endpoint)
    if deploy.s3.secret:
        kubernetes.use_secret_as_env(task, deploy.s3.secret, {key: key for key in _S3_KEYS})
    if deploy.kubernetes_webhook_secret and getattr(task, "is_exit_handler", False):
        kubernetes.use_secret_as_env(task, deploy.kubernetes_webhook_secret, {"url": URL_VARIABLE})
