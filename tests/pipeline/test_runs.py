"""Whole runs of the command under kfp.local."""

import re
import shutil
from datetime import timedelta

import pandas as pd
import pytest

from tests.pipeline.commands import QUICK, TFIDF, kill_in, models, tables, towerline
from tests.simulated import AS_OF
from tests.storage.buckets import gcs_emulator
from towerline.releases.registry import Registry
from towerline.serving.open import open_recommender
from towerline.storage.open import open_store

STEPS = [
    *("resolve", "ingest", "label", "build_features", "embed_text", "fit_content", "fit_towers", "fit_ranker"),
    *("gate", "catch_up", "export", "push"),
]
EARLIER = AS_OF - timedelta(days=1)


def listed(root, user):
    return [slot.item_id for slot in open_recommender(root).recommend(user, at=AS_OF).items]


@pytest.mark.xdist_group("runs-on-a-folder")
def test_the_life_of_a_root(feed, tmp_path):
    root, data = tmp_path / "root", shutil.copytree(feed, tmp_path / "python3 {{$}}")
    common = [*QUICK, TFIDF, "--root", root]
    # A catalogue alone serves first.
    assert "(content)" in towerline("run", "--items", data / "items.parquet", "--as-of", EARLIER, *common)
    registry = Registry(open_store(root))

    # Whichever step is killed, that release stays whole, and the next run goes on from there.
    run = ["run", *tables(data), "--as-of", EARLIER, "--skip-health-check", *common]
    left = set(STEPS)
    while left:
        left -= kill_in(left, root / "runs", *run)
        registry.fetch(registry.require().version, tmp_path)
    landed = registry.require().version > 1  # The last kill may come just after the push.
    output = towerline(*run)
    assert "(personalized)" in output
    assert landed or all(re.search(rf"{step.replace('_', ' ')} +cached", output) for step in STEPS[1:-1]), output
    trained = models(root)["current"]
    assert "nothing to do" in towerline(*run)

    # A broken feed behind the same path is seen, and stopped.
    events = pd.read_parquet(feed / "events.parquet")
    events[events.event != "impression"].to_parquet(data / "events.parquet")
    refresh = ["refresh", *tables(data), "--as-of", AS_OF, *common]
    assert "impression" in towerline(*refresh, status=1)
    assert models(root)["current"] == trained

    # A refresh brings the day's items under the same weights, and leaves out who was erased.
    events.to_parquet(data / "events.parquet")
    erased, reader = events.user_id.value_counts().index[:2]
    before = listed(root, reader)
    towerline("erase", "--root", root, erased)
    towerline(*refresh)
    assert registry.require().weights == trained
    items = pd.read_parquet(feed / "items.parquet")
    new = set(items.item_id[items.published_at >= EARLIER])
    assert new & set(listed(root, reader)) and not new & set(before)

    # A rollback takes back the weights, and neither the state nor the erasure.
    towerline("rollback", "--root", root)
    pointer = registry.require()
    assert (pointer.kind, pointer.state_as_of) == ("content", AS_OF)
    users = set(open_recommender(root / f"releases/{pointer.version}").users())
    assert reader in users and erased not in users


@pytest.mark.xdist_group("runs-on-a-bucket")
def test_tables_and_root_in_a_bucket_that_fails_now_and_then(feed, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    with gcs_emulator() as front:
        root, failed = f"{front.uri}/root", set()
        for path in feed.glob("*.parquet"):
            open_store(front.uri).upload_file(path, f"data/{path.name}")
        given = [f"--{path.stem}={front.uri}/data/{path.name}" for path in feed.glob("*.parquet")]
        run = ["run", *given, "--as-of", AS_OF, "--root", root, "--repeats", *QUICK, TFIDF]
        for step in ("ingest", "fit_towers", "export"):
            kill_in({step}, tmp_path / "towerline/runs", *run, logs="*/train-*/logs/*.log")
        assert models(root)["current"] is None

        def once(method, name):
            if name.endswith(("saved_model.pb", "current.json")) and (method, name) not in failed:
                failed.add((method, name))
                return "before"

        front.fault = once
        output = towerline(*run)
        assert "(personalized)" in output and re.search("fit towers +cached", output), output
        assert failed
        assert open_store(root).list("history/weights/")[0].key.endswith((".html", ".json"))

        # With repeats, what a user has read may return, and what they dismissed may not.
        events, recommender = pd.read_parquet(feed / "events.parquet"), open_recommender(root)
        user = events.user_id[events.event == "dismiss"].mode()[0]
        shown = {slot.item_id for slot in recommender.recommend(user, k=1_000, at=EARLIER).items}
        theirs = events[events.user_id == user].groupby("event").item_id.agg(set)
        assert shown & theirs["click"] and not shown & theirs["dismiss"]
