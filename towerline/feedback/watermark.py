"""The line between the feedback that a release holds and the feedback that servers must add to it."""

from datetime import UTC, datetime

from pydantic import AwareDatetime, BaseModel, ConfigDict

from towerline.feedback.batch import Batch

BEGINNING = datetime(2000, 1, 1, tzinfo=UTC)


class Watermark(BaseModel):
    """An exact set of batches in a few fields. One time would not do, since replicas' writes land out of order."""

    model_config = ConfigDict(frozen=True)

    as_of: AwareDatetime
    settled: AwareDatetime = BEGINNING
    """Every batch received before this is covered."""
    writers: dict[str, AwareDatetime] = {}
    """For the time after `settled`, each writer's last covered batch."""

    def covers(self, batch: Batch) -> bool:
        """Whether ingest is given the batch."""
        arrived = batch.received < self.settled or batch.received <= self.writers.get(batch.writer, BEGINNING)
        return arrived and batch.earliest < self.as_of

    def holds(self, batch: Batch, timestamp: datetime) -> bool:
        """Whether the release's state has the batch's event of that time."""
        return timestamp < self.as_of and self.covers(batch)

    @property
    def complete_until(self) -> datetime:
        """The release holds every event that was received before this."""
        return min(self.as_of, self.settled)
