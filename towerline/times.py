"""Read the time that a run is cut at."""

from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from towerline.errors import InputError


def parse_as_of(text: str, timezone: str) -> datetime:
    """An ISO 8601 time in UTC; one without a zone is in `timezone`. No text means now."""
    if not text:
        return datetime.now(UTC)
    try:
        time = datetime.fromisoformat(text.strip())
        return (time if time.tzinfo else time.replace(tzinfo=ZoneInfo(timezone))).astimezone(UTC)
    except (ValueError, OverflowError):
        raise InputError(f"--as-of {text!r} is not a time: write it as 2024-05-01 or 2024-05-01T06:00:00Z") from None
