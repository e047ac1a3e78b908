"""The broken-feed check, which keeps a sound release serving when the data upstream goes wrong."""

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
    # A silence that the serving release was already built on was accepted then: an old export, or a retired kind.
    accepted = previous.last_event == summary.last_event and volume.recent_collapse(previous, config)
    if not accepted and (collapse := volume.recent_collapse(summary, config)):
        found.append(collapse)
    retired = volume.vanished_kinds(previous, config)
    return found + [problem for kind, problem in volume.vanished_kinds(summary, config).items() if kind not in retired]


def require_healthy(summary: Summary, previous: Summary | None, config: HealthConfig) -> None:
    """Stop a run on a broken feed, naming the causes."""
    if found := problems(summary, previous, config):
        causes = "".join(f"\n  {problem}" for problem in found)
        raise TowerlineError(
            f"The data feed looks broken, so the serving release stays.{causes}\n"
            "Mend the feed. If the change is intended, let this run through with --skip-health-check."
        )
