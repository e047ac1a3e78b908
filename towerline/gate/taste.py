"""Whether lists are personal: each user's own list against the lists of other users.

Two users' lists differ even under one ranking for everyone, because each leaves out what its user has seen. So both
lists of a pair first lose whatever either user has seen. One ranking for everyone then scores exactly the same.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from towerline.gate import metrics

PARTNERS = 5
_TOP = 10


@dataclass(frozen=True)
class Swap:
    """For each user: NDCG of their own list and of their partners', and the share of partners whose top differs."""

    own: np.ndarray
    others: np.ndarray
    differs: np.ndarray


def swap(lists: np.ndarray, wanted: sparse.csr_array, excluded: sparse.csr_array) -> Swap:
    """Pair each user with the next few, in the order given. `differs` is NaN where the lists are too short to tell."""
    users, depth = lists.shape
    counts = np.diff(wanted.indptr)
    partners = min(PARTNERS, users - 1)
    own, others, differing, comparable = np.zeros((4, users))
    for shift in range(1, partners + 1):
        partner = np.roll(np.arange(users), -shift)
        either = excluded + excluded[partner]
        ours, theirs = _without(lists, either), _without(lists[partner], either)
        shared = (ours > 0) & (theirs > 0)
        ours, theirs = ours * shared, theirs * shared
        own += metrics.ndcg(metrics.contains(wanted, ours), counts, depth) / partners
        others += metrics.ndcg(metrics.contains(wanted, theirs), counts, depth) / partners
        long_enough = shared.sum(axis=1) >= _TOP
        differing += long_enough & (ours != theirs)[:, :_TOP].any(axis=1)
        comparable += long_enough
    return Swap(own, others, metrics.ratio(differing, comparable))


def _without(lists: np.ndarray, sets: sparse.csr_array) -> np.ndarray:
    kept = lists * ~metrics.contains(sets, lists)
    return np.take_along_axis(kept, np.argsort(kept == 0, axis=1, kind="stable"), axis=1)
