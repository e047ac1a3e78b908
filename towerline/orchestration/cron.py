"""One cron spelling for Kubeflow and Vertex AI: five fields, in UTC."""

import heapq
import re
import statistics
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta
from itertools import groupby, islice, pairwise

_EXAMPLE = "write minute, hour, day, month and weekday, in UTC, as in '0 3 * * *'"
# A fixed start, so that the same schedules always give the same horizon.
_START = datetime(2024, 1, 1, tzinfo=UTC)
_SAMPLED_RUNS = 200


def check(cron: str) -> str:
    """The expression with single spaces, if it means the same to every scheduler."""
    from cronsim import CronSimError

    fields = cron.upper().split()
    if len(fields) != 5:
        raise ValueError(f"{cron!r} does not have five fields: {_EXAMPLE}")
    try:
        _times(cron)
    except CronSimError as error:
        raise ValueError(f"{cron!r} has a {str(error).lower()}: {_EXAMPLE}") from None
    day, weekday = fields[2], fields[4]
    if re.search(r"[L#]", day + weekday):
        raise ValueError(f"{cron!r} uses L or #, which Kubeflow does not know: name a day or a weekday")
    if re.search(r"(?<!/)7", weekday):
        raise ValueError(f"{cron!r} has weekday 7, which Kubeflow does not know: Sunday is 0")
    if "*" not in (day, weekday):
        raise ValueError(f"{cron!r} limits both the day and the weekday, which schedulers read differently: keep one")
    return " ".join(fields)


def usual_gap(crons: Iterable[str]) -> timedelta:
    """The median time from a run of any of these schedules to the next: how long a release serves."""
    times = (time for time, _ in groupby(heapq.merge(*map(_times, crons))))
    return statistics.median_high(later - earlier for earlier, later in pairwise(islice(times, _SAMPLED_RUNS)))


def _times(cron: str) -> Iterator[datetime]:
    from cronsim import CronSim  # Not in the serving image, which reads this module along with the config.

    return CronSim(cron, _START)
