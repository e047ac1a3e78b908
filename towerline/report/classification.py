"""The feed as a classifier of user-item pairs, in the shape that KFP's ClassificationMetrics takes."""

from dataclasses import dataclass

from towerline.gate.evaluation import Curve


@dataclass(frozen=True)
class Classification:
    """An ROC curve whose threshold is 1 / rank, and the confusion matrix of the top k, with actual classes as rows."""

    fpr: list[float]
    tpr: list[float]
    thresholds: list[float]
    categories: list[str]
    matrix: list[list[int]]


def of(curve: Curve, k: int) -> Classification:
    """Items below the end of a list tie for last, so the curve ends in a straight line to (1, 1)."""
    unwanted = curve.pairs - curve.wanted
    wrong = [shown - found for shown, found in zip(curve.shown, curve.found, strict=True)]
    return Classification(
        fpr=[0.0, *(count / max(unwanted, 1) for count in wrong), 1.0],
        tpr=[0.0, *(count / curve.wanted for count in curve.found), 1.0],
        thresholds=[2.0, *(1 / rank for rank in range(1, len(wrong) + 1)), 0.0],
        categories=["engaged", "not engaged"],
        matrix=[[curve.found[k - 1], curve.wanted - curve.found[k - 1]], [wrong[k - 1], unwanted - wrong[k - 1]]],
    )
