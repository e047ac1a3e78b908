"""The first step: fix as_of, take fingerprints, find the champion, and give each later step its part of the config."""

import logging
from datetime import UTC, datetime, timedelta

from towerline import config_file
from towerline.config import Config
from towerline.errors import InputError
from towerline.orchestration import fingerprints
from towerline.orchestration.arguments import as_argument
from towerline.orchestration.config import Pipeline
from towerline.orchestration.run import Run
from towerline.releases.history import History
from towerline.releases.registry import Registry
from towerline.storage.open import open_store
from towerline.times import parse_as_of

# A step sees only these keys, so that a change elsewhere in the config leaves it cached.
_KEYS_OF_STEP = {
    "ingest": {"root", "data"},
    "label": {"labels", "beam"},
    "embed_text": {"text", "beam"},
    "build_features": {"horizon", "repeats", "beam"},
    "fit_content": {"content", "horizon", "repeats"},
    "fit_towers": {"towers", "preset", "seed"},
    "fit_ranker": {"ranker", "seed"},
    "gate": {"gate", "seed"},
    "catch_up": {"seed"},
    "export": {"root", "serving"},
}
_PART_OF_WEIGHTS = ("labels", "text", "serving")
_FURTHEST_AHEAD = timedelta(days=1)


def from_parameters(config_json: str, root: str, **locations: str) -> Config:
    """The config of a run, with those of its parameters that are set over it."""
    overrides = {"root": root, **{f"data.{name}.path": path for name, path in locations.items()}}
    return config_file.parse(config_json, {key: value for key, value in overrides.items() if value})


def open_root(config: Config, pipeline: Pipeline, as_of: datetime) -> Registry:
    """The run's registry, once it is clear that the run can start."""
    if not config.root:
        raise InputError("Say where releases go, with --root DIR or `root` in the config")
    if not {"events", "items"} & config.locations.keys():
        raise InputError("Name the tables, with --events FILE [--items FILE] [--users FILE] or --config FILE")
    if as_of > datetime.now(UTC) + _FURTHEST_AHEAD:
        raise InputError(f"--as-of {as_of:%F %T} is in the future, and every run until then would count as a backfill")
    registry = Registry(open_store(config.root))
    if pipeline == "refresh":
        registry.require()
    return registry


def resolve(pipeline: Pipeline, config: Config, as_of_text: str, run_id: str, check_feed: bool) -> dict[str, str | int]:
    """The outputs of the step, by name."""
    as_of = parse_as_of(as_of_text, config.data.timezone)
    registry = open_root(config, pipeline, as_of)
    registry.store.require_conditional_writes()
    base, prints = registry.current(), fingerprints.take(config, as_of, registry)
    record = History(registry.store).start(
        pipeline, run_id, as_of=as_of, fingerprint=prints.weights, weights_since=base.weights_since if base else None
    )
    run = Run(
        pipeline=pipeline,
        root=registry.store.uri,
        key=record.key,
        as_of=as_of,
        base=base,
        fingerprints=prints,
        config=fingerprints.recorded(config),
        health=config.health if check_feed else config.health.model_copy(update={"enabled": False}),
        keep_weights=config.releases.keep_weights,
    )
    settings = config.model_dump(mode="json")
    if pipeline == "refresh" and base:
        trained_with = registry.weights(base.weights).config
        settings |= {key: trained_with[key] for key in _PART_OF_WEIGHTS}
    logging.getLogger("towerline.progress").info("as of %s UTC", f"{as_of:%F %T}")
    return {
        "run": as_argument(run.model_dump(mode="json")),
        "as_of": as_of.isoformat(),
        "fingerprint": prints.state,
        "feedback": as_argument(prints.feedback.model_dump(mode="json")),
        "champion": base.weights if base else 0,
        **{step: as_argument({key: settings[key] for key in sorted(keys)}) for step, keys in _KEYS_OF_STEP.items()},
    }
