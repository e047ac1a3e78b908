"""Every list against a plain reading of the rule, on seeded random requests."""

from datetime import timedelta

import numpy as np
import pytest

from tests.simulated import AS_OF
from towerline.serving import requests

pytestmark = pytest.mark.xdist_group("graph")


def random_filters(random, catalogue, events):
    def some(count):
        return random.choice(catalogue.index, random.integers(count), replace=False).tolist()

    kinds = ("click", "impression", "dismiss")
    optional = {
        "user_id": str(random.choice(events.user_id)),
        "exclude": some(300),
        "allow": some(60),
        "language": str(random.choice(["en", "de", "none such"], p=[0.6, 0.3, 0.1])),
        "category": random.choice(catalogue.categories)[0],
        "context": "videos",
        "history": [{"item_id": item, "event": str(random.choice(kinds))} for item in some(40)],
    }
    chosen = {name: value for name, value in optional.items() if random.random() < (0.8 if name == "user_id" else 0.3)}
    return chosen | {"at": AS_OF + timedelta(days=int(random.integers(-8, 8)))}


def eligible(catalogue, events, *, at, user_id=None, history=(), exclude=(), allow=None, **only):
    items = catalogue[(catalogue.published_at < at) & ~(catalogue.expires_at <= at)]
    if "language" in only:
        items = items[items.language == only["language"]]
    if "category" in only:
        items = items[[only["category"] in categories for categories in items.categories]]
    if "context" in only:
        items = items[items.content_type == "video/mp4"]
    seen = events.item_id[(events.user_id == user_id) & (events.event != "impression")]
    brought = [event["item_id"] for event in history if event["event"] != "impression"]
    return set(items.index if allow is None else items.index.intersection(allow)) - {*seen, *brought, *exclude}


@pytest.mark.parametrize("seed", range(8))
def test_lists_hold_only_eligible_items_and_are_as_full_as_those_allow(model, catalogue, events, seed):
    random, asked, expected = np.random.default_rng(seed), [], []
    for _ in range(6):
        filters, item = random_filters(random, catalogue, events), str(random.choice(catalogue.index))
        allowed, page = eligible(catalogue, events, **filters), {"k": int(random.choice([3, 40, 600])), **filters}
        asked += [
            requests.Recommend(**page),
            requests.Recommend(**page, exploration=0.5, freshness=0.01, diversity=0.05),
            requests.Rank(items=tuple(catalogue.index), **filters),
            requests.Recommend(**page, surface="next", item_id=item),
            *(requests.Similar(**page, item_id=item, by=by) for by in ("content", "tower")),
        ]
        expected += [allowed] * 3 + [allowed - {item}] * 3
    for request, allowed, answer in zip(asked, expected, model.answer(asked), strict=True):
        listed = [slot.item_id for slot in answer.items]
        assert set(listed) <= allowed, request
        assert len(set(listed)) == len(listed) == min(getattr(request, "k", np.inf), len(allowed)), request


@pytest.mark.parametrize("fields", [{}, {"surface": "next"}, {"diversity": 0.05}, {"exploration": 0.3, "seed": 5}])
def test_pages_join_up_also_past_the_ranked_candidates(model, events, fields):
    def page(**place):
        answer = model.recommend(events.user_id[0], at=AS_OF - timedelta(days=2), **fields, **place)
        return [slot.item_id for slot in answer.items]

    whole = page(k=240)
    assert [item for offset in range(0, 240, 60) for item in page(k=60, offset=offset)] == whole
    assert len(whole) > 180
