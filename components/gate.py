from kfp.dsl import Artifact, Dataset, Input, Metrics, Model, Output

from towerline.orchestration.step import step


@step
def gate(
    snapshot: Input[Dataset],
    observations: Input[Dataset],
    text: Input[Dataset],
    candidate: Input[Model],
    evaluation: Output[Artifact],
    metrics: Output[Metrics],
    champion: Input[Model] = None,
    config: str = "{}",
) -> str:
    """Judge the candidate against the champion and baselines.

    Args:
        snapshot: From ingest.
        observations: From label.
        text: From embed_text.
        candidate: From fit_ranker.
        champion: From fetch_champion.
        config: The config's gate and seed, as JSON.

    Returns:
        The verdict: personalized, content or none. It is not a named output, which kfp.local cannot branch on.
    """
    import logging

    from towerline.config_file import parse
    from towerline.gate.run import run
    from towerline.orchestration.step import champion_of, folder, inputs_of, measured

    settings, serving = parse(config), champion_of(champion)
    with measured("gate", metrics, evaluation, candidate) as found:
        verdict = run(
            inputs_of(snapshot, observations, text),
            folder(candidate),
            folder(evaluation),
            settings.gate,
            champion=serving.part("weights"),
            champion_problem=serving.problem,
            seed=settings.seed,
        )
        found |= verdict.metrics
    logging.getLogger("towerline.progress").info("verdict: %s", verdict.kind)
    return verdict.kind
