"""The steps that pass a run's results on: its verdict and report, its release, and word of both."""

import logging
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from towerline import digests
from towerline.errors import TowerlineError
from towerline.gate.verdict import Verdict
from towerline.inputs import Inputs
from towerline.orchestration import rebuild
from towerline.orchestration.champion import Champion
from towerline.orchestration.run import Run
from towerline.releases import candidates
from towerline.releases.history import History
from towerline.releases.ordering import Proposal
from towerline.releases.publish import publish
from towerline.storage.open import open_store

if TYPE_CHECKING:
    from towerline.report.run import Report

_TREND_RUNS = 30


def report(
    run: Run, inputs: Inputs, weights: Path, gate: Path, champion: Champion, seconds: Mapping[str, float]
) -> "Report":
    """Record the verdict, keep a refused candidate for `towerline promote`, and store the run's report."""
    from towerline.report import run as reporting

    registry, history = run.open()
    verdict = Verdict.read(gate)
    history.amend(run.key, judgement=verdict)
    judged = run.weights(weights, verdict)
    if judged.kind == "personalized" and verdict.kind != "personalized":
        candidates.keep(registry.store, run.key, judged, run.state(inputs.snapshot), weights, inputs)
    earlier = [record for record in reversed(history.latest(_TREND_RUNS)) if record.key != run.key]
    trend = {record.release: record.judgement for record in earlier if record.release and record.judgement}
    made = reporting.run(
        inputs, weights, gate, previous=champion.part("inputs/snapshot"), releases=trend, step_seconds=seconds
    )
    registry.store.write(f"{run.key}.html", made.html.encode())
    if verdict.kind == "none":
        history.amend(run.key, message="Nothing was published. The gate refused the candidate.")
    return made


def push(run: Run, release: Path, digest: str | None, gate: Path | None) -> int:
    """Publish the export and return its number, or 0 if ordering refuses it. `digest` is from when it was probed."""
    if digest and digests.of_folder(release) != digest:
        raise TowerlineError(f"The export in {release} has changed since it was checked: run again with --no-cache")
    registry, history = run.open()
    if gate:
        weights = run.weights(release / "weights", Verdict.read(gate))
    elif run.pipeline == "refresh" and run.base:
        # The run's own weights may have been let go meanwhile; then the serving ones are used in any case.
        current = registry.require()
        weights = registry.weights(run.base.weights if current.copies(run.base.weights) else current.weights)
        weights = weights.model_copy(update={"version": run.base.weights})
    else:
        raise TowerlineError("New weights are published only with the gate's verdict: pass it to push")
    proposal = Proposal(run.pipeline, run.key, run.base, weights, run.state(release / "inputs/snapshot"), release)
    outcome = publish(registry, proposal, rebuild.export, run.keep_weights)
    history.amend(run.key, release=outcome.release, message=outcome.message)
    logging.getLogger("towerline.progress").info(f"release {outcome.release}" if outcome.release else "not published")
    return outcome.release or 0


def notify(secret: str, root: str, pipeline: str, run_id: str, state: str, error: str | None) -> None:
    """Post what the run's record says. An exit handler can take no outputs of the steps before it."""
    if not secret:
        return
    from towerline.orchestration import webhook

    try:
        record = History(open_store(root)).find(run_id)
    except TowerlineError as fault:
        # A root that cannot be read may be the very failure that someone must hear of.
        record, error = None, error or str(fault)
    verdict, reasons, release = (record.verdict, record.reasons, record.release) if record else (None, [], None)
    webhook.notify(
        secret,
        pipeline=pipeline,
        run=run_id,
        state=state,
        error=error,
        verdict=verdict,
        reasons=reasons,
        release=release,
    )
