"""Items that went missing, and ids that are no longer the ones that the serving release knows."""

import math
from collections.abc import Iterator

from towerline.health import volume
from towerline.health.config import HealthConfig
from towerline.tables.summary import SKETCH_SIZE, Ids, Summary

_ENOUGH_IDS = 10
# A form that under one id in fifty had is not one that the release knows.
_RARE_FORM = 0.02
# Ids are compared one by one only while the log should still hold this share of the release's events.
_SAME_PAST = 0.75


def lost_catalogue(summary: Summary, previous: Summary, config: HealthConfig) -> Iterator[str]:
    """The catalogue shrank, or new events stopped finding their items in it."""
    is_backfill = summary.as_of < previous.as_of
    if not is_backfill and previous.items >= _ENOUGH_IDS and summary.items < config.min_catalogue * previous.items:
        yield f"Much of the catalogue is missing: {summary.items:,} items, after {previous.items:,} in the release."
        return
    since = volume.hour(previous.as_of) + 1
    strays = volume.total([summary.strays], since, math.inf)
    share = strays / max(strays + volume.total(summary.activity.values(), since, math.inf), 1)
    usual = sum(previous.strays.values()) / max(sum(previous.strays.values()) + previous.events, 1)
    if strays >= volume.ENOUGH and 1 - share < config.min_known_ids * (1 - usual):
        yield (
            f"{share:.0%} of the events since the serving release name items that are missing from the catalogue, "
            f"against {usual:.0%} before: the items table is behind, or item ids changed form."
        )


def changed_ids(summary: Summary, previous: Summary, config: HealthConfig) -> Iterator[str]:
    """The newest ids have a new form, or the same past now has other ids."""
    shared = volume.total(previous.activity.values(), *volume.shared_hours(summary, previous))
    same_past = shared >= _SAME_PAST * previous.events
    for name, now, before in (
        ("User", summary.user_ids, previous.user_ids),
        ("Item", summary.item_ids, previous.item_ids),
    ):
        if len(before.sketch) < _ENOUGH_IDS:
            continue
        known = {form for form, ids in before.forms.items() if ids >= _RARE_FORM * sum(before.forms.values())}
        known |= {form for form, ids in before.newest_forms.items() if ids >= _ENOUGH_IDS}
        newest = sum(now.newest_forms.values())
        familiar = sum(ids for form, ids in now.newest_forms.items() if form in known)
        if newest >= _ENOUGH_IDS and familiar < config.min_known_ids * newest:
            form = next(form for form in now.newest_forms if form not in known)
            yield (
                f"{name} ids changed form: the newest look like {form!r}, and the serving release's like "
                f"{next(iter(before.forms))!r} (9 stands for digits, a for letters, x for both)."
            )
        elif same_past and (kept := _kept_share(now, before)) < config.min_known_ids:
            yield f"{name} ids changed: about {kept:.0%} of those in the serving release's log are still there."


def _kept_share(now: Ids, before: Ids) -> float:
    """Estimated from the hashes in the range that both sketches cover."""
    limit = now.sketch[-1] if len(now.sketch) == SKETCH_SIZE else math.inf
    sample = {value for value in before.sketch if value <= limit}
    return len(sample.intersection(now.sketch)) / len(sample) if len(sample) >= _ENOUGH_IDS else 1.0
