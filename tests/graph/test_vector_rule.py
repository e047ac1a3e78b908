from datetime import timedelta
from types import SimpleNamespace

import numpy as np
import pytest

from tests.simulated import AS_OF
from towerline import weights as cards
from towerline.export import release
from towerline.graph import vector_rule
from towerline.graph.config import ServingConfig, VectorRule
from towerline.serving.open import open_recommender

pytestmark = pytest.mark.xdist_group("graph")


def test_user_and_item_move_along_each_others_old_vectors():
    users, items = np.array([[0] * 5, [0.9, 0.9, 0, 0.9, 0]]), np.array([[0] * 5, [0.9, 0.9, 0, 0, 0.9]])
    dismissal = SimpleNamespace(user=np.array([1]), item=np.array([1]), label=np.array([0.0]))
    of_users, of_items = vector_rule.shifts(VectorRule(alpha=0.1, beta=0.1), dismissal, users, items)
    np.testing.assert_allclose((users + of_users)[1], [0.81, 0.81, 0, 0.9, -0.09])
    np.testing.assert_allclose((items + of_items)[1], [0.81, 0.81, 0, -0.09, 0.9])


def test_a_release_follows_the_rule(model, inputs, weights, events, tmp_path):
    """The weights are said to end a day early, so that day's feedback is what a refresh would bring."""
    since = AS_OF - timedelta(days=1)
    cards.extend(weights, tmp_path / "weights", trained_through=since)
    release.run(inputs, tmp_path / "weights", tmp_path / "release", ServingConfig(vector_rule=VectorRule()))
    ruled = open_recommender(tmp_path / "release")

    new = events[(events.timestamp >= since) & (events.event != "impression")]
    for side in ("item_id", "user_id"):
        # A view's label is the share that was read.
        view = new.drop_duplicates(side, keep=False).query("event == 'view' and value > 0.6").iloc[0]
        feedback = 2 * view.value - 1
        user = np.array(model.user_vector(view.user_id, at=AS_OF).feed)
        item = np.array(model.item_vector(view.item_id).vector)
        if side == "item_id":
            np.testing.assert_allclose(ruled.item_vector(view.item_id).vector, item + 0.1 * feedback * user, atol=1e-4)
        else:
            np.testing.assert_allclose(
                ruled.user_vector(view.user_id, at=AS_OF).feed, user + 0.1 * feedback * item, atol=1e-4
            )

    mean = np.array(ruled.user_vector(at=AS_OF).feed)
    everyone = [model.user_vector(each, at=AS_OF).feed for each in model.users()]
    np.testing.assert_allclose(mean, np.mean(everyone, axis=0), atol=0.05)
    dismissed = ruled.user_vector(history=[{"item_id": view.item_id, "event": "dismiss"}], at=AS_OF).feed
    np.testing.assert_allclose(dismissed, mean - 0.1 * item, atol=1e-4)
