from kfp.dsl import HTML, Artifact, ClassificationMetrics, Dataset, Input, Markdown, Model, Output

from towerline.orchestration.step import step


@step
def report(
    run: str,
    snapshot: Input[Dataset],
    observations: Input[Dataset],
    text: Input[Dataset],
    candidate: Input[Model],
    evaluation: Input[Artifact],
    page: Output[HTML],
    summary: Output[Markdown],
    impressions: Output[ClassificationMetrics],
    champion: Input[Model] = None,
) -> None:
    """Record the verdict under the root and write the report, for refused candidates too. Never cache it.

    Args:
        run: From resolve.
        snapshot: From ingest.
        observations: From label.
        text: From embed_text.
        candidate: From fit_ranker.
        evaluation: From gate.
        champion: From fetch_champion, to show drift.
    """
    from pathlib import Path

    from towerline.orchestration import outcome
    from towerline.orchestration.run import Run
    from towerline.orchestration.step import champion_of, folder, inputs_of, step_seconds

    made = outcome.report(
        Run.model_validate_json(run),
        inputs_of(snapshot, observations, text),
        folder(candidate),
        folder(evaluation),
        champion_of(champion),
        step_seconds(evaluation),
    )
    Path(page.path).write_text(made.html, encoding="utf-8")
    Path(summary.path).write_text(made.markdown, encoding="utf-8")
    if curve := made.classification:
        impressions.log_roc_curve(curve.fpr, curve.tpr, curve.thresholds)
        impressions.log_confusion_matrix(curve.categories, curve.matrix)
