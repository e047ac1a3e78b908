"""The whole config: one section for each part of the library."""

from typing import Literal

from pydantic import Field

from towerline.content.config import ContentConfig
from towerline.gate.config import GateConfig
from towerline.graph.config import ServingConfig
from towerline.health.config import HealthConfig
from towerline.labeling.config import LabelsConfig
from towerline.orchestration.config import DeployConfig
from towerline.ranking.config import RankerConfig
from towerline.releases.config import ReleasesConfig
from towerline.runtime.beam_config import BeamConfig
from towerline.settings import PositiveDuration, Section
from towerline.tables.config import DataConfig
from towerline.text.config import TextConfig
from towerline.towers.config import TowersConfig

TABLES = ("events", "items", "users", "chunks")


class Config(Section):
    """Towerline's settings. Every key is optional."""

    root: str | None = Field(None, min_length=1)
    """Where releases, history and feedback are kept: a folder, gs://BUCKET/PATH or s3://BUCKET/PATH."""
    horizon: PositiveDuration | None = None
    """How long a release serves until the next run or refresh. By default a day, or longer where the log is sparse."""
    repeats: bool = False
    """Whether items that a user has seen may be recommended again, as in a shop."""
    preset: Literal["default", "classic", "context", "centroid", "ratings"] = "default"
    """The design of the towers."""
    seed: int = Field(0, ge=0, lt=2**31)
    """The same input and seed give the same recommendations."""
    pipeline: str | None = Field(None, min_length=1)
    """Your own copy of pipeline.py, to run in place of the built-in DAG."""
    data: DataConfig = DataConfig()
    labels: LabelsConfig = LabelsConfig()
    health: HealthConfig = HealthConfig()
    text: TextConfig = TextConfig()
    content: ContentConfig = ContentConfig()
    towers: TowersConfig = TowersConfig()
    ranker: RankerConfig = RankerConfig()
    gate: GateConfig = GateConfig()
    serving: ServingConfig = ServingConfig()
    releases: ReleasesConfig = ReleasesConfig()
    beam: BeamConfig = BeamConfig()
    deploy: DeployConfig = DeployConfig()

    @property
    def locations(self) -> dict[str, str]:
        """The path or URI of each table that is given."""
        return {name: path for name in TABLES if (path := getattr(self.data, name).path)}

    def located(self, **locations: str) -> "Config":
        """This config with the named tables at other paths."""
        tables = {name: getattr(self.data, name).model_copy(update={"path": path}) for name, path in locations.items()}
        return self.model_copy(update={"data": self.data.model_copy(update=tables)})
