"""The time that a run is cut at, and the length of a day in the epoch seconds that models count in."""

from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from towerline.errors import InputError

DAY = 86_400.0


def parse_as_of(text: str, timezone: str) -> datetime:
    """An ISO 8601 time in UTC; one without a zone is in `timezone`. No text means now."""
    if not text:
        return datetime.now(UTC)
    try:
        time = datetime.fromisoformat(text.strip())
        return (time if time.tzinfo else time.replace(tzinfo=ZoneInfo(timezone))).astimezone(UTC)
    except (ValueError, OverflowError):
        raise InputError(f"--as-of {text!r} is not a time: write it as 2024-05-01 or 2024-05-01T06:00:00Z") from None
