from collections import Counter
from datetime import timedelta

import numpy as np
import pytest

from tests.simulated import AS_OF
from towerline.graph import reranking
from towerline.graph.tensors import Ranking
from towerline.runtime.tensorflow import tf
from towerline.serving import requests

pytestmark = pytest.mark.xdist_group("graph")


@pytest.mark.parametrize("seed", range(5))
def test_penalties_give_the_order_of_picking_one_by_one(seed):
    random = np.random.default_rng(seed)
    scores, days = np.sort(random.normal(size=30))[::-1].astype("f4"), random.uniform(0, 30, 30).astype("f4")
    category = random.integers(0, 4, 30, np.int32)
    unit = (scores[:25] - scores[24]) / (scores[0] - scores[24]) - 0.01 * days[:25]
    picks, earlier = [], Counter()
    while len(picks) < 25:
        picks.append(max(set(range(25)) - set(picks), key=lambda n: unit[n] - 0.05 * earlier[category[n]]))
        earlier[category[picks[-1]]] += category[picks[-1]] > 0  # 0 is no category.

    ranking = Ranking(tf.range(1, 31)[None], tf.constant(scores[None]), tf.constant([25]))
    found = reranking.penalised(ranking, days[None], category[None], tf.constant([0.01]), tf.constant([0.05]))
    assert (found.items[0] - 1).numpy().tolist() == [*picks, *range(25, 30)]


def test_propensities_are_the_chances_with_which_slots_are_filled(model, catalogue):
    recent = catalogue[(catalogue.published_at > AS_OF - timedelta(days=2)) & catalogue.expires_at.isna()].index[:4]
    old = catalogue[(catalogue.published_at < AS_OF - timedelta(days=15)) & catalogue.expires_at.isna()].index[:2]
    fields = {"allow": [*recent, *old], "exploration": 0.4, "k": 2, "at": AS_OF}
    answers = model.answer([requests.Recommend(seed=seed, **fields) for seed in range(1, 1_501)])
    pairs = Counter(tuple(slot.item_id for slot in answer.items) for answer in answers)
    for first, second in (answer.items for answer in answers):
        chance = pairs[first.item_id, second.item_id] / len(answers)
        assert first.propensity * second.propensity == pytest.approx(chance, abs=0.04)
    assert {slot.item_id for answer in answers for slot in answer.items if slot.explored} == set(recent)


def test_a_context_brings_its_own_reranking_and_a_request_overrules_it(model, events):
    def scores(**fields):
        return [slot.score for slot in model.recommend(events.user_id[0], context="videos", at=AS_OF, **fields).items]

    assert scores() == scores(diversity=0.05) != scores(diversity=0)
    assert scores()[0] == pytest.approx(1)
