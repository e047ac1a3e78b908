"""What a snapshot holds, in a form small enough to keep with every release."""

from datetime import datetime, timedelta
from pathlib import Path

from pydantic import BaseModel

_FILE = "summary.json"
_LONG_SILENCE = timedelta(days=7)
HOURLY_DAYS = 84
SKETCH_SIZE = 256


class Ids(BaseModel):
    """What the log's user ids or item ids look like, without the ids themselves."""

    forms: dict[str, int] = {}
    """Distinct ids by form: `a-9` stands for `user-17`."""
    newest_forms: dict[str, int] = {}
    """The same for the ids that were active last."""
    sketch: list[int] = []
    """The smallest hashes: a sample that two snapshots draw alike."""


class Summary(BaseModel):
    """Counts of the rows before `as_of`. It says nothing of later rows."""

    as_of: datetime
    since: datetime | None = None
    """The start of the look-back, if one is set."""
    items: int
    users: int
    """Users in the users table or the log."""
    events: int
    first_event: datetime | None
    last_event: datetime | None
    dropped: dict[str, int]
    events_by_kind: dict[str, int]
    repeat_share: float
    """The share of engagements, one a user, item and day, that return to an item from an earlier day."""
    rating_range: tuple[float, float] | None = None
    activity: dict[str, dict[int, int]] = {}
    """Events by kind and hour since 1970. Before the log's last `HOURLY_DAYS` days, a day's are at its first hour."""
    strays: dict[int, int] = {}
    """The same for events on items that the catalogue lacks."""
    user_ids: Ids = Ids()
    item_ids: Ids = Ids()

    @classmethod
    def read(cls, snapshot: Path) -> "Summary":
        """The summary in a snapshot folder."""
        return cls.model_validate_json((snapshot / _FILE).read_bytes())

    def write(self, snapshot: Path) -> None:
        """Save into a snapshot folder."""
        (snapshot / _FILE).write_text(self.model_dump_json(), encoding="utf-8")

    def metrics(self) -> dict[str, float]:
        """The counts, flat, for a step's metrics."""
        kept = {"items": self.items, "users": self.users, "events": self.events, "repeat_share": self.repeat_share}
        return kept | {f"dropped_{reason}": rows for reason, rows in self.dropped.items()}

    def stale_note(self) -> str | None:
        """A warning for a log that ends long before `as_of`."""
        if self.last_event is None or self.as_of - self.last_event < _LONG_SILENCE:
            return None
        end = (self.last_event + timedelta(seconds=1)).strftime("%Y-%m-%dT%H:%M:%SZ")
        return (
            f"The log ends {(self.as_of - self.last_event).days:,} days before {self.as_of:%Y-%m-%d}, so nothing in it "
            f"is recent. To work as of its end, pass --as-of {end}."
        )
