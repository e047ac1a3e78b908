"""The `deploy` section: the image, each step's resources, and the service that runs the pipeline."""

import re
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, ConfigDict, Field, model_validator

from towerline.orchestration import cron
from towerline.settings import Section

Pipeline = Literal["train", "refresh"]

_IMAGE = re.compile(r"[\w.\-:/]+?(?::(?P<tag>\w[\w.\-]{0,127}))?(?P<digest>@sha256:[0-9a-f]{64})?")
_KUBERNETES_NAME = r"[a-z0-9]([a-z0-9.\-]{0,251}[a-z0-9])?"
_SECRET_VERSION = r"projects/[\w.:\-]+/secrets/[\w\-]+/versions/[\w\-]+"


def _pinned(image: str) -> str:
    """Refuse a floating image: a schedule would change its code without anyone deploying."""
    match = _IMAGE.fullmatch(image)
    if not match or not (match["digest"] or match["tag"] not in (None, "latest")):
        raise ValueError(f"{image!r} names no fixed image: end it in a version tag or a digest, never :latest")
    return image


def _secret_name(name: str) -> str:
    if not re.fullmatch(f"{_KUBERNETES_NAME}|{_SECRET_VERSION}", name):
        raise ValueError("give the name of a secret that holds the URL, and not the URL, which would show in every run")
    return name


class Resources(Section):
    """What a step's container gets. A field that is left out falls back to `deploy.resources`."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    cpu: str = Field("2", pattern=r"^([1-9]\d*m|[1-9]\d*(\.\d+)?|0\.\d*[1-9])$")
    """Cores, such as 4 or 500m."""
    memory: str = Field("8G", pattern=r"^[1-9]\d*[MGT]i?$")
    """Memory, such as 16G."""
    accelerator: str | None = Field(None, min_length=1)
    """The kind of GPU: nvidia.com/gpu on Kubeflow, or a type such as NVIDIA_TESLA_T4 on Vertex AI."""
    accelerator_count: int = Field(1, ge=1)
    """How many of them."""
    retries: int = Field(1, ge=0, le=10)
    """Further attempts after a failure."""


class KubeflowConfig(Section):
    """A Kubeflow Pipelines installation. A bearer token is read from TOWERLINE_KUBEFLOW_TOKEN."""

    host: str = Field(pattern=r"^https?://[^\s@]+$")
    """The address of its API, such as http://localhost:8080 or https://kubeflow.example.com/pipeline."""
    namespace: str | None = Field(None, pattern=f"^{_KUBERNETES_NAME}$")
    """Your profile's namespace, in a multi-user installation."""
    service_account: str | None = None
    """The Kubernetes service account that steps run as."""


class VertexConfig(Section):
    """A Vertex AI project. Credentials are Google's application defaults."""

    project: str = Field(min_length=1)
    """The project's id."""
    region: str = Field(pattern=r"^[a-z]+(-[a-z]+)+\d+$")
    """Where pipelines run, such as europe-west4."""
    service_account: str = Field(pattern=r"^\S+@\S+$")
    """The account that steps run as. It is required because Google's default account may edit the whole project."""
    network: str | None = None
    """A peered network, as projects/NUMBER/global/networks/NAME."""
    endpoint: str | None = None
    """The API's address where it is not the region's public one, as with Private Service Connect."""


class S3Config(Section):
    """How steps on Kubeflow reach s3:// locations."""

    endpoint: str | None = Field(None, pattern=r"^https?://[^\s@]+$")
    """The address of an S3-compatible store, as the steps see it. Leave it out for AWS."""
    secret: str | None = Field(None, pattern=f"^{_KUBERNETES_NAME}$")
    """A Kubernetes Secret with the keys AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY."""


class DeployConfig(Section):
    """Where and how the pipeline runs when it is not run locally. It names secrets and never holds one."""

    name: str = Field("towerline", pattern=r"^[a-z]([a-z0-9\-]{0,38}[a-z0-9])?$")
    """Names this recommender's runs and schedules. Give each recommender its own."""
    image: Annotated[str, AfterValidator(_pinned)] | None = None
    """The pipeline image, with a version tag or a digest."""
    pipeline_root: str | None = Field(None, pattern=r"^(gs|s3|minio)://[^/\s]+")
    """Where steps keep their artifacts. By default Kubeflow's own store, and on Vertex AI ROOT/artifacts."""
    resources: Resources = Resources()
    """What every step gets."""
    steps: dict[str, Resources] = Field(default_factory=dict)
    """Exceptions, by the name of the step's component."""
    schedules: dict[Pipeline, Annotated[str, AfterValidator(cron.check)]] = Field(default_factory=dict)
    """When each pipeline runs, as five-field cron in UTC. `towerline schedule apply` puts them in force."""
    kubeflow: KubeflowConfig | None = None
    """Set this to run on Kubeflow."""
    vertex: VertexConfig | None = None
    """Set this to run on Vertex AI."""
    s3: S3Config = S3Config()
    """Needed on Kubeflow when the data or the root is on s3://."""
    webhook_secret: Annotated[str, AfterValidator(_secret_name)] | None = None
    """What holds the URL that each run's outcome is posted to: on Kubeflow a Secret with the key `url`, on Vertex AI
    a Secret Manager version, as projects/PROJECT/secrets/NAME/versions/latest."""

    @model_validator(mode="after")
    def _one_service(self) -> Self:
        if self.kubeflow and self.vertex:
            raise ValueError("both kubeflow and vertex are set: keep the one that runs this recommender")
        if self.vertex and (self.s3.secret or self.kubernetes_webhook_secret):
            raise ValueError(
                "Vertex AI has no Kubernetes Secrets: leave s3.secret out, "
                "and write webhook_secret as projects/PROJECT/secrets/NAME/versions/latest"
            )
        return self

    @property
    def kubernetes_webhook_secret(self) -> str | None:
        """The webhook's secret if Kubernetes holds it, and not Secret Manager."""
        return None if "/" in (self.webhook_secret or "") else self.webhook_secret

    def resources_of(self, step: str) -> Resources:
        """One step's resources: its own settings over the common ones."""
        own = self.steps.get(step, Resources())
        return self.resources.model_copy(update=own.model_dump(exclude_unset=True))
