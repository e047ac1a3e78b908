from datetime import timedelta

import numpy as np
import pytest

from benchmarks import steps
from tests import simulated
from towerline.state.build import build
from towerline.state.catalogue import Tags
from towerline.state.log import Log

DAY = 86_400


@pytest.mark.parametrize("seed", range(4))
def test_state_at_a_time_is_what_a_run_at_that_time_would_have_built(feed, inputs, tmp_path, seed):
    time = simulated.AS_OF - timedelta(seconds=int(np.random.default_rng(seed).integers(DAY, 15 * DAY)))
    logs = Log.load(inputs), Log.load(steps.prepare(simulated.config(feed, **{"text.encoder": "none"}), time, tmp_path))
    later, then = (build(log, Tags.of(log.items), None, time.timestamp(), DAY, bool(seed % 2)) for log in logs)
    item = np.searchsorted(logs[0].item_ids, logs[1].item_ids)
    user = np.searchsorted(logs[0].user_ids, logs[1].user_ids)

    np.testing.assert_allclose(later.item_signals[item], then.item_signals, atol=1e-4)
    np.testing.assert_array_equal(later.user_events[user], then.user_events)
    for name in ("history_item", "shown_item", "barred_item", "trending", "newest", "head"):
        np.testing.assert_array_equal(getattr(later, name), item[getattr(then, name)], name)
    np.testing.assert_array_equal(later.history_label, then.history_label)
    np.testing.assert_allclose(later.head_weights, then.head_weights, atol=1e-4)
    np.testing.assert_array_equal(later.neighbours[item], item[then.neighbours])
