"""Who is taking each item lately, in a space of tastes, so that an item's first few users point to its next."""

import numpy as np
from scipy import linalg, sparse

from towerline.arrays.lengths import unit
from towerline.state.log import Observations

WIDTH = 24
HALF_LIVES = (1, 12)  # In horizons.
_ROUNDS = 2
_PRIOR = 3  # Users of average taste that every item starts with.


def cohorts(rows: Observations, items: int, time: float, horizon: float) -> tuple[np.ndarray, np.ndarray]:
    """Each item's part in the taste of those who took it [items, WIDTH], and its users' taste [items, spans, WIDTH]."""
    user = np.unique(rows.user, return_inverse=True)[1]
    shape = user.max(initial=0) + 1, items
    rarity = (np.bincount(rows.item, minlength=items) + 5.0) ** -0.5
    weight = rarity[rows.item] * np.bincount(user)[user] ** -0.5
    taken = sparse.csr_array((weight.astype(np.float32), (user, rows.item)), shape)
    # The leading singular vectors, roughly, by subspace iteration from the users who took the most.
    basis = np.zeros((items, WIDTH), np.float32)
    busiest = taken[np.argsort(-np.diff(taken.indptr), kind="stable")[:WIDTH]].toarray().T
    basis[:, : busiest.shape[1]] = busiest
    for _ in range(_ROUNDS + 1):
        basis = taken.T @ (taken @ basis)
        spread, axes = linalg.eigh((basis.T @ basis).astype(np.float64))
        basis = basis @ (axes * np.where(spread > 1e-6 * spread[-1], np.maximum(spread, 1e-30) ** -0.5, 0)).astype("f4")
    tastes, found = unit(taken @ basis), []
    for half_life in HALF_LIVES:
        decay = np.exp2((rows.time - time) / (half_life * horizon)).astype(np.float32)
        lately = sparse.csr_array((decay, (rows.item, user)), shape[::-1])
        usual = lately.sum(axis=0) @ tastes / max(decay.sum(), 1e-9)
        counts = lately.sum(axis=1)[:, None]
        found.append((lately @ tastes - counts * usual) / (counts + _PRIOR))
    return (basis * rarity[:, None]).astype(np.float32), np.stack(found, 1, dtype=np.float32)
