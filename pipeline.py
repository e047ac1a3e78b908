"""Towerline's two DAGs. The same ones run under kfp.local, on Kubeflow and on Vertex AI."""

from kfp import dsl

from components.build_features import build_features
from components.catch_up import catch_up
from components.check_feed import check_feed
from components.embed_text import embed_text
from components.export import export
from components.fetch_champion import fetch_champion
from components.fit_content import fit_content
from components.fit_ranker import fit_ranker
from components.fit_towers import fit_towers
from components.gate import gate
from components.ingest import ingest
from components.label import label
from components.notify import notify
from components.push import push
from components.report import report
from components.resolve import resolve

JOB = dsl.PIPELINE_JOB_ID_PLACEHOLDER


def train(
    root: str, events: str = "", items: str = "", users: str = "", as_of: str = "", config: str = "{}",
    skip_health_check: bool = False, run_id: str = "", webhook_secret: str = "",
) -> None:  # fmt: skip
    """Train a candidate, judge it, and publish what the gate passes.

    Args:
        root: The folder or bucket URI that holds the releases.
        events: Where the event log is. Empty leaves it to the config, as for items and users.
        items: Where the catalogue is.
        users: Where the users table is.
        as_of: No step sees a row at or after this ISO 8601 time. Empty means the run's own start.
        config: Towerline's config as JSON.
        skip_health_check: Let this run through even if its feed looks broken.
        run_id: Names the run in the history. Empty takes the engine's id.
        webhook_secret: What holds the URL that the outcome is posted to.
    """
    with notifying("train", root, run_id, webhook_secret):
        plan, champion, data = prepare(False, root, events, items, users, as_of, config, skip_health_check, run_id)

        features = build_features(
            snapshot=data["snapshot"], observations=data["observations"], config=plan["build_features"]
        )
        content = fit_content(snapshot=data["snapshot"], text=data["text"], config=plan["fit_content"]).outputs[
            "weights"
        ]
        towers = fit_towers(
            **data, features=features.outputs["features"], content=content, champion=champion, config=plan["fit_towers"]
        )
        candidate = fit_ranker(**data, towers=towers.outputs["weights"], config=plan["fit_ranker"]).outputs["weights"]

        judged = gate(**data, candidate=candidate, champion=champion, config=plan["gate"]).outputs
        verdict, evaluation = judged["Output"], judged["evaluation"]
        uncached(report(**data, run=plan["run"], candidate=candidate, evaluation=evaluation, champion=champion))

        with dsl.If(verdict != "none", name="passed"):
            final = catch_up(**data, candidate=candidate, content=content, verdict=verdict, config=plan["catch_up"])
            release = export(**data, weights=final.outputs["weights"], config=plan["export"]).outputs["release"]
            uncached(push(run=plan["run"], release=release, evaluation=evaluation))


def refresh(
    root: str, events: str = "", items: str = "", users: str = "", as_of: str = "", config: str = "{}",
    skip_health_check: bool = False, run_id: str = "", webhook_secret: str = "",
) -> None:  # fmt: skip
    """Publish new state under the serving weights. The parameters are those of the training pipeline."""
    with notifying("refresh", root, run_id, webhook_secret):
        plan, champion, data = prepare(True, root, events, items, users, as_of, config, skip_health_check, run_id)
        release = export(**data, weights=champion, subfolder="weights", config=plan["export"]).outputs["release"]
        uncached(push(run=plan["run"], release=release))


def prepare(
    refresh: bool, root: str, events: str, items: str, users: str, as_of: str, config: str, skip: bool, run_id: str
) -> tuple[dict, dsl.Model, dict]:
    """The steps that both pipelines begin with. Gives resolve's outputs, the champion, and what state is built from."""
    given = {"root": root, "events": events, "items": items, "users": users, "as_of": as_of, "config": config}
    plan = uncached(resolve(**given, refresh=refresh, skip_health_check=skip, run_id=run_id, job_id=JOB)).outputs
    cut = {"as_of": plan["as_of"], "fingerprint": plan["fingerprint"]}
    champion = fetch_champion(**cut, root=root, version=plan["champion"], required=refresh).outputs["champion"]
    snapshot = ingest(**cut, feedback=plan["feedback"], config=plan["ingest"]).outputs["snapshot"]
    healthy = uncached(check_feed(run=plan["run"], snapshot=snapshot))
    labelled = label(snapshot=snapshot, config=plan["label"]).after(healthy)
    embedded = embed_text(snapshot=snapshot, champion=champion, keep_encoder=refresh, config=plan["embed_text"])
    text = embedded.after(healthy).outputs["text"]
    return plan, champion, {"snapshot": snapshot, "observations": labelled.outputs["observations"], "text": text}


def notifying(pipeline: str, root: str, run_id: str, secret: str) -> dsl.ExitHandler:
    task = notify(root=root, pipeline=pipeline, secret=secret, run_id=run_id, job_id=JOB)
    return dsl.ExitHandler(uncached(task), name=pipeline)


def uncached(task: dsl.PipelineTask) -> dsl.PipelineTask:
    """For steps that read or write the root, which changes behind the cache's back."""
    return task.set_caching_options(False)


# `kfp dsl compile` takes a file with one pipeline. Towerline itself loads `train` and `refresh` by name.
pipeline = dsl.pipeline(train, name="towerline-train")
