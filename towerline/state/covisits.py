"""Which items go together, from the users who engaged with both."""

import numpy as np
from scipy import linalg, sparse

from towerline.arrays import ragged
from towerline.state.log import Observations

HEAD = 2_048
NEIGHBOURS = 16
_MOST_ROWS = 1_500_000
_MOST_A_USER = 400
_WINDOW = 4
_HALF_LIFE = 16  # In horizons.
_FLOOR = 0.1


def recent(wanted: Observations) -> Observations:
    """The rows to learn from, by user and then time: the log's last, and each user's last."""
    rows = wanted[wanted.user > 0][-_MOST_ROWS:]
    rows = rows[np.argsort(rows.user, kind="stable")]
    return rows[ragged.place_in_row(rows.user.max(initial=0) - rows.user[::-1])[::-1] < _MOST_A_USER]


def head_weights(rows: Observations, head: np.ndarray, items: int, time: float, horizon: float) -> np.ndarray:
    """[1 + head, 1 + head]: each busy item predicted from the others by ridge regression (EASE; Steck, 2019)."""
    column = np.zeros(items, np.int32)
    column[head] = np.arange(1, len(head) + 1)
    rows = rows[column[rows.item] > 0]
    user = np.unique(rows.user, return_inverse=True)[1]
    weight = np.maximum(np.exp2((rows.time - time) / (_HALF_LIFE * horizon)), _FLOOR)
    weight = np.sqrt(weight) * np.bincount(user)[user] ** -0.15
    shape = user.max(initial=0) + 1, len(head) + 1
    engaged = sparse.csr_array((weight.astype(np.float32), (user, column[rows.item])), shape)
    gram = (engaged.T @ engaged).toarray()
    gram[np.diag_indices_from(gram)] += 3 * gram.diagonal().mean() + 5
    inverse = linalg.inv(gram, overwrite_a=True, check_finite=False, assume_a="pos")
    weights = inverse / -inverse.diagonal()
    np.fill_diagonal(weights, 0)
    return weights


def neighbours(rows: Observations, items: int) -> tuple[np.ndarray, np.ndarray]:
    """[items, NEIGHBOURS] twice: the items engaged with soon after or before each one, and how strongly."""
    near = sparse.csr_array((items, items), dtype=np.float32)
    for apart in range(1, _WINDOW + 1):
        same = rows.user[apart:] == rows.user[:-apart]
        pairs = rows.item[:-apart][same], rows.item[apart:][same]
        near += sparse.csr_array((np.full(same.sum(), apart**-0.5, np.float32), pairs), near.shape)
    near = (near + 0.5 * near.T).tocoo()
    count = np.bincount(rows.item, minlength=items).astype(np.float32)
    strength = near.data / (count[near.row] ** 0.7 * count[near.col] ** 0.3 + 5) * (near.row != near.col)
    order = np.argsort(near.row + 0.5 / (1 + strength.astype(np.float64)), kind="stable")
    row, column = near.row[order], near.col[order].astype(np.int32)
    return ragged.padded(row, column, items, NEIGHBOURS), ragged.padded(row, strength[order], items, NEIGHBOURS)
