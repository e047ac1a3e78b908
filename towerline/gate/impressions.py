"""AUC within logged impressions: among the items shown in one visit, do the engaged ones score higher?"""

import numpy as np

from towerline.arrays import ragged
from towerline.gate import metrics
from towerline.gate.evidence import Recommender
from towerline.gate.windows import Window
from towerline.state.log import Log

MAX_SLOTS = 50


def auc(recommender: Recommender, log: Log, window: Window, random: np.random.Generator) -> np.ndarray:
    """For each of the window's users, the AUC of one visit with both outcomes, or NaN. State must be the window's."""
    shown = log.impressions.between(window.start, window.end)
    shown = shown[(shown.engaged >= 0) & np.isin(shown.user, window.users) & (log.published[shown.item] < window.start)]
    _, firsts, visit = np.unique(np.stack([shown.user, shown.visit]), axis=1, return_index=True, return_inverse=True)
    clicks, slots = np.bincount(visit, shown.engaged), np.bincount(visit)
    mixed = random.permutation(np.flatnonzero((clicks > 0) & (clicks < slots)))
    users, picked = np.unique(shown.user[firsts[mixed]], return_index=True)
    result = np.full(len(log.user_ids), np.nan)
    if len(users):
        rows = random.permutation(np.flatnonzero(np.isin(visit, mixed[picked])))
        owners = np.searchsorted(users, shown.user[rows])
        items = ragged.padded(owners, shown.item[rows], len(users), MAX_SLOTS)
        outcome = ragged.padded(owners, shown.engaged[rows] + 1, len(users), MAX_SLOTS)
        result[users] = metrics.auc(recommender.scores(users, items), outcome == 2, outcome == 1)
    return result[window.users]
