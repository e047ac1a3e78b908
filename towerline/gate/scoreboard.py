"""The table of measures by cohort and scorer, the feed's curve, and sample feeds."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import sparse

from towerline.gate import metrics
from towerline.gate.bootstrap import Bootstrap
from towerline.gate.evaluation import Curve, SampleFeed, Scores
from towerline.gate.evidence import DEPTH, Round
from towerline.state.log import Log

SCORERS = ("feed", "champion", "retrieval", "trending", "content", "random")
RECALL_DEPTHS = (10, 50, DEPTH)
WARM_EVENTS = 10
MAX_LANGUAGES = 6
_TITLE_LENGTH = 160


def cohorts(
    rounds: Sequence[Round], log: Log, trained: np.ndarray, sketch: np.ndarray, k: int, bootstrap: Bootstrap
) -> dict[str, dict[str, Scores]]:
    """Scores of each cohort that has users. `trained` marks the items that had events when the towers were fitted."""
    table = pd.concat([_rows(played, log, trained, sketch, k) for played in rounds], ignore_index=True)
    every, new = table[~table.new_items], table[table.new_items]
    groups = {
        "all": every,
        "cold users": every[every.events == 0],
        "sparse users": every[every.events.between(1, WARM_EVENTS - 1)],
        "warm users": every[every.events >= WARM_EVENTS],
        "new items": new,
    }
    for language in every.language[every.language != ""].value_counts().index[:MAX_LANGUAGES]:
        groups[f"language: {language}"] = every[every.language == language]
    catalogue = len(log.item_ids) - 1
    return {name: _by_scorer(rows, catalogue, bootstrap) for name, rows in groups.items() if len(rows)}


def only(wanted: sparse.csr_array, items: np.ndarray) -> sparse.csr_array:
    """The wanted items that are marked in `items`."""
    kept = sparse.csr_array(wanted.multiply(items[None, :]))
    kept.eliminate_zeros()
    return kept


def curve(rounds: Sequence[Round], scorer: str, catalogue: int) -> Curve:
    lists = np.concatenate([played.lists[scorer] for played in rounds])
    wanted = sparse.vstack([played.window.wanted for played in rounds], format="csr")
    return Curve(
        shown=(lists > 0).sum(axis=0).cumsum().tolist(),
        found=metrics.contains(wanted, lists).sum(axis=0).cumsum().tolist(),
        pairs=len(lists) * catalogue,
        wanted=wanted.nnz,
    )


def samples(played: Round, scorer: str, log: Log, count: int, k: int) -> list[SampleFeed]:
    """Feeds of users from light to heavy. They are picked by history alone, never by how well the feed did."""
    window, lists = played.window, played.lists[scorer][:, :k]
    events, hits = window.events, metrics.contains(window.wanted, lists)
    places = np.unique((np.linspace(0.1, 0.9, count) * len(events)).astype(int))

    def titles(items: np.ndarray) -> list[str]:
        rows = log.items.iloc[items]
        return rows.title.where(rows.title.fillna("") != "", rows.item_id).str[:_TITLE_LENGTH].tolist()

    return [
        SampleFeed(
            events=events[row],
            recent=titles(pd.unique(log.seen.item[log.by_user.rows(window.users[[row]], window.start, 10)][::-1])[:3]),
            titles=titles(lists[row][lists[row] > 0]),
            engaged=hits[row][lists[row] > 0].tolist(),
        )
        for row in np.argsort(events, kind="stable")[places]
    ]


def _rows(played: Round, log: Log, trained: np.ndarray, sketch: np.ndarray, k: int) -> pd.DataFrame:
    """A row for each user and scorer, and another where the user wanted new items, measured on those alone."""
    window = played.window
    item_events = np.bincount(log.seen.before(window.start).item, minlength=len(log.item_ids))
    users = {
        "user": window.users,
        "events": window.events,
        "language": log.languages(window.start)[window.users],
    }
    frames = []
    for scorer in (scorer for scorer in SCORERS if scorer in played.lists):
        lists = played.lists[scorer]
        top = lists[:, :k]
        shown = {
            "top": list(top),
            "novelty": metrics.novelty(top, item_events),
            "diversity": metrics.diversity(top, sketch),
        }
        for new_items, wanted in ((False, window.wanted), (True, only(window.wanted, ~trained))):
            accuracy = _accuracy(lists, wanted, k)
            accuracy["chance"] = _accuracy(played.lists["random"], wanted, k)[f"recall_{DEPTH}"]
            frame = pd.DataFrame(users | shown | accuracy).assign(scorer=scorer, new_items=new_items)
            frames.append(frame[np.diff(wanted.indptr) > 0])
    return pd.concat(frames)


def _accuracy(lists: np.ndarray, wanted: sparse.csr_array, k: int) -> dict[str, np.ndarray]:
    hits, counts = metrics.contains(wanted, lists), np.diff(wanted.indptr).clip(1)
    return {
        "ndcg": metrics.ndcg(hits, counts, k),
        "mrr": metrics.reciprocal_rank(hits, k),
        "hit_rate": metrics.hit_rate(hits, k),
        **{f"recall_{depth}": metrics.recall(hits, counts, depth) for depth in RECALL_DEPTHS},
    }


def _by_scorer(table: pd.DataFrame, catalogue: int, bootstrap: Bootstrap) -> dict[str, Scores]:
    def defined(value: float) -> float | None:
        return None if np.isnan(value) else value

    scores = {}
    for scorer in (scorer for scorer in SCORERS if (table.scorer == scorer).any()):
        rows = table[table.scorer == scorer]
        means = rows.mean(numeric_only=True)
        scores[scorer] = Scores(
            lists=len(rows),
            ndcg=bootstrap.estimate(rows.user.to_numpy(), rows.ndcg.to_numpy()),
            recall={depth: means[f"recall_{depth}"] for depth in RECALL_DEPTHS},
            mrr=means.mrr,
            hit_rate=means.hit_rate,
            lift=means[f"recall_{DEPTH}"] / means.chance if means.chance else None,
            coverage=metrics.coverage(np.concatenate(rows.top.tolist()), catalogue),
            novelty=defined(means.novelty),
            diversity=defined(means.diversity),
        )
    return scores
