import numpy as np
import pytest

from tests.simulated import AS_OF
from towerline.content.config import FIELDS, ContentConfig
from towerline.runtime.tensorflow import tf
from towerline.text import vectors

pytestmark = pytest.mark.xdist_group("graph")


def test_similar_items_have_the_weighted_sum_of_likenesses(model, catalogue, inputs):
    text, weights = dict(zip(catalogue.index, vectors.read(inputs.text), strict=True)), ContentConfig()

    def cosine(field, *items):
        ours, theirs = ({*np.atleast_1d(catalogue[field][item])} for item in items)
        return len(ours & theirs) / np.sqrt(len(ours) * len(theirs))

    item = catalogue.index[-1]
    for slot in model.similar(item, k=200, at=AS_OF).items[::20]:
        tags = sum(getattr(weights, name) * cosine(name, item, slot.item_id) for name in FIELDS if name in catalogue)
        assert slot.score == pytest.approx(tags + weights.text * max(text[item] @ text[slot.item_id], 0), abs=1e-4)


def test_the_content_model_serves_on_its_own(model, release, catalogue):
    alone, now = tf.saved_model.load(str(release / "content")), tf.constant([int(AS_OF.timestamp())], tf.int64)
    item, topic = catalogue.index[-1], catalogue.categories.iloc[0][0]
    found = alone.similar(item_id=tf.constant([item, "no such item"]), now=now)
    assert found["item_id"][0].numpy().astype(str).tolist() == [s.item_id for s in model.similar(item, at=AS_OF).items]
    assert found["found"].numpy().tolist() == [True, False]
    listed = alone.similar(interests=tf.constant([[topic.upper()]]), now=now)["item_id"][0].numpy().astype(str)
    assert {catalogue.categories[each][0] for each in listed} == {topic}


def test_a_newcomers_first_click_or_stated_interest_changes_the_feed(model, catalogue):
    topics = catalogue.categories.str[0]

    def share(topic, **fields):
        return np.mean([topics[slot.item_id] == topic for slot in model.recommend(at=AS_OF, **fields).items])

    plain = np.mean([share(topic) for topic in topics.unique()])
    assert np.mean([share(topic, interests=[topic]) for topic in topics.unique()]) > 2 * plain
    clicks = {topic: [topics.index[topics == topic][-1]] for topic in topics.unique()}
    assert np.mean([share(topic, history=click, surface="next") for topic, click in clicks.items()]) > 2 * plain
    for click in clicks.values():
        assert model.recommend(history=click, at=AS_OF).items != model.recommend(exclude=click, at=AS_OF).items
