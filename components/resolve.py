from typing import NamedTuple

from towerline.orchestration.step import step


@step
def resolve(
    root: str,
    refresh: bool = False,
    events: str = "",
    items: str = "",
    users: str = "",
    as_of: str = "",
    config: str = "{}",
    skip_health_check: bool = False,
    run_id: str = "",
    job_id: str = "",
) -> NamedTuple(  # type: ignore[valid-type]
    "Plan",
    run=str,
    as_of=str,
    fingerprint=str,
    feedback=str,
    champion=int,
    ingest=str,
    label=str,
    embed_text=str,
    build_features=str,
    fit_content=str,
    fit_towers=str,
    fit_ranker=str,
    gate=str,
    catch_up=str,
    export=str,
):
    """Fix as_of, fingerprint the data and code, find the champion and split the config by step. Never cache it.

    Args:
        root: The folder or bucket URI that holds the releases.
        refresh: Whether the run builds new state under the serving weights, and trains nothing.
        events: Where the event log is, in place of the config's location.
        items: Where the catalogue is, in place of the config's location.
        users: Where the users table is, in place of the config's location.
        as_of: No step sees a row at or after this ISO 8601 time. Empty means now.
        config: Towerline's config as JSON.
        skip_health_check: Let this run through even if its feed looks broken.
        run_id: Names the run in the history.
        job_id: The engine's own id of the run, used if run_id is empty.
    """
    from collections import namedtuple

    from towerline.orchestration import resolve as resolving

    settings = resolving.from_parameters(config, root, events=events, items=items, users=users)
    plan = resolving.resolve(
        "refresh" if refresh else "train", settings, as_of, run_id or job_id, check_feed=not skip_health_check
    )
    return namedtuple("Plan", plan)(**plan)
