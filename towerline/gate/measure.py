"""From recommenders and windows to an `Evaluation`."""

from collections.abc import Mapping, Sequence

import numpy as np

from towerline.features.slices import Slices
from towerline.gate import comparisons, evidence, impressions, scoreboard
from towerline.gate.bootstrap import Bootstrap
from towerline.gate.config import GateConfig
from towerline.gate.evaluation import Evaluation
from towerline.gate.evidence import Recommender, Round
from towerline.gate.windows import Window
from towerline.state.log import Log, moment


def evaluate(
    candidate: Recommender,
    log: Log,
    slices: Slices,
    windows: Sequence[Window],
    config: GateConfig,
    *,
    personalized: bool,
    champion_lists: Mapping[float, dict[str, np.ndarray]],
    seed: int,
) -> Evaluation:
    """Score the candidate and the baselines. `champion_lists` has the champion's, by the start of their window."""
    random, bootstrap = np.random.default_rng(seed), Bootstrap(config.confidence, seed)
    rounds, aucs = [], []
    for window in windows:
        lists = evidence.ask(candidate, window, evidence.CANDIDATE if personalized else evidence.BASELINES)
        rounds.append(Round(window, lists | champion_lists.get(window.start, {})))
        if personalized:
            aucs.append(impressions.auc(candidate, log, window, random))

    users = np.concatenate([window.users for window in windows])
    trained = np.bincount(log.seen.before(slices.towers_until.timestamp()).item, minlength=len(log.item_ids)) > 0
    compared = comparisons.paired(rounds, trained, config.k, bootstrap)
    variety = impression_auc = None
    if personalized:
        own, variety = comparisons.swapped(rounds, bootstrap)
        compared |= own
        auc = np.concatenate(aucs)
        if (measured := np.isfinite(auc)).any():
            impression_auc = bootstrap.estimate(users[measured], auc[measured])
    served = "feed" if personalized else "content"
    busiest = max(rounds, key=lambda played: len(played.window.users))
    return Evaluation(
        k=config.k,
        confidence=config.confidence,
        windows=[(moment(window.start), moment(window.end)) for window in windows],
        users=len(np.unique(users)),
        cohorts=scoreboard.cohorts(rounds, log, trained, candidate.sketch, config.k, bootstrap),
        comparisons=compared,
        variety=variety,
        broken_lists=comparisons.broken_lists(rounds, served),
        impression_auc=impression_auc,
        curve=scoreboard.curve(rounds, served, len(log.item_ids) - 1),
        samples=scoreboard.samples(busiest, served, log, config.sample_feeds, config.k),
    )
