"""What each part of a trained model is worth, for `quality.py --ablate`. Each figure is an array by user."""

import cases
import numpy as np

from towerline.config import Config
from towerline.gate import metrics
from towerline.graph.candidates import SOURCES
from towerline.graph.replay import Replay
from towerline.ranking import lists, training
from towerline.ranking.model import Ranker

# A part: the candidate sources that go with it, and the ranker's signals.
_PARTS = {
    "towers": ({"towers"}, ("towers/",)),
    "text signals": ({"content"}, ("text/",)),
    "co-visits and cohorts": ({"covisited"}, ("covisited/", "cohort/")),
}


def measure(
    case: cases.Case, replay: Replay, users: np.ndarray, judged: Replay, config: Config
) -> dict[str, np.ndarray]:
    """`replay` is the model as it would serve, and `judged` the same before catch-up."""
    model, log = replay.recommender, replay.recommender.log

    def ndcg(scorer: str = "feed", who: np.ndarray = users) -> np.ndarray:
        return case.ndcg(log.item_ids[replay.lists(who, cases.K, scorer)])

    def recall() -> np.ndarray:
        rows = zip(log.item_ids[replay.examples(users, towers=True)[0]], case.wanted, strict=True)
        return np.array([len(wanted.intersection(row)) / len(wanted) for row, wanted in rows])

    new = replay.state.user_events[users] == 0
    found = {"recall": recall(), "without ranker": ndcg("retrieval")}
    asked = {"feed": ndcg(), "as anonymous": ndcg(who=users * 0), "trending": ndcg("trending")}
    found |= {f"new users, {name}": values[new] for name, values in asked.items()}
    for source in SOURCES:
        model.use_sources(tuple(SOURCES.keys() - {source}))
        found |= {f"without source {source}": ndcg(), f"recall without source {source}": recall()}

    card, random = model.card, np.random.default_rng(config.seed)
    examples = lists.lists(judged, card.towers_until.timestamp(), card.ranker_until.timestamp(), config.ranker, random)
    for part, (sources, hidden) in _PARTS.items():
        ranker = Ranker(list(model.ranker.signals))
        ranker.fix("trending")
        used = np.array([not name.startswith(hidden) for name in ranker.signals])
        training.train(ranker, examples, used, listwise=True, random=random)
        model.ranker.parameters.assign(ranker.parameters.values())
        model.use_sources(tuple(SOURCES.keys() - sources))
        found[f"without {part}"] = ndcg()

    # Among the items that the judged towers have no event of, do they put each user's own ones first?
    judged.move_to(log.as_of)
    unseen = np.setdiff1d(np.arange(1, len(log.item_ids)), log.seen.before(card.towers_until.timestamp()).item)
    taken = np.array([np.isin(log.item_ids[unseen], [*wanted]) for wanted in case.wanted])
    scores = judged.vectors(users)[:, 0] @ judged.recommender.vectors[unseen].T
    return found | {"auc on items that the towers never saw": metrics.auc(scores, taken, ~taken)}
