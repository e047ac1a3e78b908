"""The verdict: which rules apply to a candidate, and what follows from their outcomes."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from towerline.features.slices import Slices
from towerline.gate import champion as champions
from towerline.gate import measure, rules, windows
from towerline.gate.config import GateConfig
from towerline.gate.evaluation import Evaluation
from towerline.gate.evidence import Recommender
from towerline.gate.verdict import Check, Kind, Verdict
from towerline.state.log import Log, moment
from towerline.weights import Card


def judge(
    log: Log,
    weights: Path,
    open_weights: Callable[[Path], Recommender],
    config: GateConfig,
    *,
    champion: Path | None = None,
    champion_problem: str | None = None,
    seed: int = 0,
) -> tuple[Verdict, Evaluation]:
    """Judge the candidate in `weights`. `open_weights` turns a weights folder into a recommender over `log`."""
    card = Card.read(weights)
    personalized = card.kind == "personalized"
    slices = Slices.read(weights) if personalized or (weights / "slices.json").exists() else None
    chosen = windows.choose(log, slices, config, np.random.default_rng(seed)) if slices else []
    # The champion goes first, so that its state is freed before the candidate's is built.
    serving = champions.consult(champion, champion_problem, open_weights, slices, chosen if personalized else [])
    candidate = open_weights(weights)
    evaluation = Evaluation(k=config.k, confidence=config.confidence)
    if slices and chosen:
        evaluation = measure.evaluate(
            candidate, log, slices, chosen, config, personalized=personalized, champion_lists=serving.lists, seed=seed
        )

    checks = []
    if personalized:
        checks = rules.personalized(evaluation, config, stale_champion=serving.age >= config.stale_after)
        if serving.absence:
            checks.append(Check(rule="champion", outcome="undecided", detail=serving.absence))
        objections = [check.detail for check in checks if rules.stops(check, config)]
    else:
        objections = [f"No personalized model was trained: {(card.skipped or 'no reason given').rstrip('.')}."]

    kind: Kind
    if not objections:
        kind, reasons = "personalized", _grounds(checks)
    elif serving.protected:
        kind, reasons = "none", [*objections, "The serving release stays: a content release never replaces it."]
        reasons += [serving.absence] if serving.absence and serving.absence not in reasons else []
    else:
        own = rules.content(evaluation, config, newcomer_served=_serves_a_newcomer(candidate, log, config.k))
        checks += own
        faults = [check.detail for check in own if check.outcome == "failed"]
        kind = "none" if faults else "content"
        reasons = objections + (faults or ["The content model passed its own checks, and serves with trending."])
    verdict = Verdict(kind=kind, reasons=reasons, as_of=moment(log.as_of), checks=checks, metrics=_headline(evaluation))
    return verdict, evaluation


def _grounds(checks: list[Check]) -> list[str]:
    """Why a candidate passed: the main comparisons, and whatever it was let through on."""
    return [check.detail for check in checks if check.rule in ("trending", "champion") or check.outcome != "passed"]


def _serves_a_newcomer(candidate: Recommender, log: Log, k: int) -> bool:
    candidate.move_to(log.as_of)
    return bool(candidate.lists(np.zeros(1, np.int32), k, "content").any())


def _headline(evaluation: Evaluation) -> dict[str, float]:
    figures = {f"{scorer}_ndcg": scores.ndcg.mean for scorer, scores in evaluation.cohorts.get("all", {}).items()}
    if evaluation.impression_auc:
        figures["impression_auc"] = evaluation.impression_auc.mean
    return {"users": float(evaluation.users), **figures}
