"""A batch is the events that one server stored in one write. Its name says enough to skip it unread."""

from datetime import UTC, datetime, timedelta
from typing import NamedTuple

SETTLING = timedelta(seconds=60)
"""A batch is in the store at most this long after the time in its name, slow writes and clock skew included."""

_STAMP = "%Y%m%dT%H%M%S.%fZ"


def stamp(time: datetime) -> str:
    """A time as text that sorts as times do."""
    return time.astimezone(UTC).strftime(_STAMP)


class Batch(NamedTuple):
    received: datetime
    """When it was written. This rises with each of a writer's batches, and no event in it is later."""
    writer: str
    earliest: datetime
    """The time of its oldest event."""

    @classmethod
    def named(cls, name: str) -> "Batch":
        received, writer, earliest = name.split("-")
        return cls(datetime.fromisoformat(received), writer, datetime.fromisoformat(earliest))

    @property
    def name(self) -> str:
        return f"{stamp(self.received)}-{self.writer}-{stamp(self.earliest)}"
