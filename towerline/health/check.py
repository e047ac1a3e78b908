"""The broken-feed check, which keeps a sound release serving when the data upstream goes wrong."""

from datetime import timedelta

from towerline.errors import TowerlineError
from towerline.health import identity, volume
from towerline.health.config import HealthConfig
from towerline.tables.summary import Summary


def problems(summary: Summary, previous: Summary | None, config: HealthConfig) -> list[str]:
    """What is wrong with a snapshot, beside the serving release's. With no release there is nothing to protect."""
    if previous is None or not config.enabled:
        return []
    found = [*identity.lost_catalogue(summary, previous, config), *identity.changed_ids(summary, previous, config)]
    found += volume.lost_history(summary, previous, config)
    if collapse := _new_collapse(summary, previous, config):
        found.append(collapse)
    # A kind that had stopped before the serving release was accepted then.
    retired = volume.vanished_kinds(previous, config)
    return found + [problem for kind, problem in volume.vanished_kinds(summary, config).items() if kind not in retired]


def _new_collapse(summary: Summary, previous: Summary, config: HealthConfig) -> str | None:
    """A collapse beyond the delay that the serving release was built with."""
    if summary.last_event and previous.last_event:
        if summary.last_event > previous.last_event:
            # Exports arrive late, and dates without times put a day's events at its start.
            delay = min(summary.as_of - summary.last_event, previous.as_of - previous.last_event)
            summary = summary.model_copy(update={"as_of": summary.as_of - delay + timedelta(seconds=1)})
        elif summary.last_event == previous.last_event:
            is_rerun = summary.as_of - previous.as_of < config.patience and volume.recent_collapse(previous, config)
            if is_rerun or previous.stale_note():
                return None  # The same old export again.
    return volume.recent_collapse(summary, config)


def require_healthy(summary: Summary, previous: Summary | None, config: HealthConfig) -> None:
    """Stop a run on a broken feed, naming the causes."""
    if found := problems(summary, previous, config):
        causes = "".join(f"\n  {problem}" for problem in found)
        raise TowerlineError(
            f"The data feed looks broken, so the serving release stays.{causes}\n"
            "Mend the feed. If the change is intended, let this run through with --skip-health-check."
        )
