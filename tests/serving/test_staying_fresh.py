"""Feedback, blocks, erasures and new releases reach a running server."""

import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pyarrow.parquet as pq
import pytest

from tests.releases.publishing import publish_folder
from tests.serving.servers import eventually, feed, metric, post, serving
from tests.storage.buckets import gcs_emulator
from towerline.feedback import files
from towerline.releases.registry import Registry
from towerline.serving.open import open_recommender
from towerline.serving.root import Root
from towerline.tables import ingest
from towerline.tables.config import DataConfig

pytestmark = pytest.mark.xdist_group("serving")


def test_a_posted_click_acts_at_once_and_as_the_same_history_would(client, as_of):
    at = as_of.isoformat()
    before = feed(client, "newcomer", at=at)
    click = {"item_id": before[6], "event": "click", "timestamp": at, "event_id": "first click"}
    expected = feed(client, "someone else", at=at, history=[click])
    assert before[6] not in expected and expected[:9] != before[:6] + before[7:]

    for _ in range(2):
        assert post(client, "events", user_id="newcomer", **click) == {"event_ids": ["first click"]}
        assert feed(client, "newcomer", at=at) == expected
    vector = post(client, "user-vector", at=at, history=[click])["feed"]
    assert post(client, "user-vector", user_id="newcomer", at=at, history=[click])["feed"] == vector


def test_feedback_reaches_another_replica_and_survives_a_restart(root, client):
    first, second, *_ = feed(client, "roamer")
    post(client, "events", events=[{"user_id": "roamer", "item_id": first, "event": "dismiss"}])
    replica = Root(root.store.uri)
    replica.follow()
    assert first not in [slot.item_id for slot in replica.recommender.recommend("roamer", k=1_000).items]

    replica.record([{"user_id": "roamer", "item_id": second}])
    eventually(lambda: second not in feed(client, "roamer", k=1_000))


def test_concurrent_posts_share_files_that_ingest_reads_as_they_are(root, client, items, tmp_path):
    (tmp_path / "log.csv").write_text(f"user_id,item_id,event,timestamp\nu,{items[0]},click,2020-01-01T00:00:00Z\n")
    before = len(files.listing(root.store))
    shown = {"event": "impression", "position": 3, "propensity": 0.1, "request_id": "r", "version": 1}
    events = [{"user_id": f"00{n}", "item_id": items[0], "event_id": f"burst{n % 40}"} for n in range(48)]
    events[0] |= shown
    with ThreadPoolExecutor(16) as pool:
        list(pool.map(lambda event: post(client, "events", **event), events[:40]))
    post(client, "events", events=events[40:])
    assert len(files.listing(root.store)) - before < 40

    now = datetime.now(UTC)
    staged = files.stage(root.store, files.watermark(root.store, now), tmp_path / "staged")
    ingest.run(DataConfig(events={"path": str(tmp_path / "log.csv")}), now, tmp_path / "snapshot", feedback=staged)
    rows = {row["user_id"]: row for row in pq.read_table(tmp_path / "snapshot/events.parquet").to_pylist()}
    assert {user for user in rows if user and user.startswith("00")} == {f"00{n}" for n in range(40)}
    assert (rows["000"]["event"], rows["000"]["position"]) == ("impression", 3)


def test_a_blocked_item_leaves_every_list_and_comes_back(root, client, users):
    item, other, *_ = feed(client, users[0])
    Registry(root.store).block(item)
    try:
        eventually(lambda: item not in feed(client, users[0]))
        assert feed(client, None, allow=[item], surface="next") == []
        assert post(client, "similar", item_id=other, allow=[item])["items"] == []
        assert post(client, "rank", items=[item])["items"] == []
    finally:
        Registry(root.store).unblock(item)
        eventually(lambda: item in feed(client, users[0]))


def test_an_erased_user_is_unknown_at_once(root, client, users, as_of):
    at = as_of.isoformat()
    neighbours = [each["user_id"] for each in post(client, "similar-users", user_id=users[0], k=100)["users"]]
    place, user = next((n, user) for n, user in enumerate(neighbours) if user not in users[:48])
    stranger = feed(client, None, at=at)
    post(client, "events", user_id=user, item_id=stranger[0])

    Registry(root.store).erase(user)

    eventually(lambda: feed(client, user, at=at) == stranger)
    after = [each["user_id"] for each in post(client, "similar-users", user_id=users[0], k=place + 1)["users"]]
    assert after == [*neighbours[:place], neighbours[place + 1]]
    assert client.post("/v1/similar-users", json={"user_id": user}).status_code == 404
    assert user not in client.get("/v1/users?limit=1000").json()["users"]
    stored = files.listing(root.store)
    assert post(client, "events", user_id=user, item_id=stranger[1]) == {"event_ids": [None]}
    assert files.listing(root.store) == stored


def test_a_server_waits_for_a_release_keeps_it_over_a_broken_one_and_switches_under_load(release, as_of, tmp_path):
    root = Root(tmp_path / "root", warm=True)
    with serving(root) as client:
        assert [client.get(path).status_code for path in ("/healthz", "/readyz", "/v1/users")] == [200, 503, 503]
        publish_folder(root.store.uri, release, as_of=as_of)
        eventually(lambda: client.get("/readyz").status_code == 200)
        held, *rest = feed(client, "u", k=200)
        post(client, "events", user_id="u", item_id=held)
        cut = datetime.now(UTC)
        watermark = files.watermark(root.store, cut)

        broken = tmp_path / "broken"
        broken.mkdir()
        for file in filter(lambda path: path.is_file(), release.iterdir()):  # No variables, yet its checksums hold.
            (broken / file.name).write_bytes(file.read_bytes())
        failures = metric(client, "towerline_poll_failures_total", task="follow")
        publish_folder(root.store.uri, broken, as_of=as_of + timedelta(seconds=1))
        eventually(lambda: metric(client, "towerline_poll_failures_total", task="follow") > failures)
        assert post(client, "recommend")["version"] == 1

        switched, dismissed = threading.Event(), []

        def dismiss_and_look():
            for item in rest:
                post(client, "events", user_id="u", item_id=item, event="dismiss")
                dismissed.append(item)
                assert feed(client, "u", allow=dismissed) == []
                if switched.wait(0.1):
                    break

        def ask():
            versions = [1]
            while versions[-1] == 1 and not switched.wait(0.02):
                versions.append(post(client, "recommend")["version"])
            return [*versions, post(client, "recommend")["version"]]

        with ThreadPoolExecutor(3) as pool:
            busy = [pool.submit(work) for work in (dismiss_and_look, ask, ask)]
            try:
                publish_folder(root.store.uri, release, as_of=cut, feedback=watermark)
                eventually(lambda: client.get("/readyz").json()["version"] == 3)
            finally:
                switched.set()
        busy[0].result()
        assert [set(asker.result()) for asker in busy[1:]] == [{1, 3}, {1, 3}]
        # The click is the new release's to know, and every dismissal is still live, once.
        assert [step.item_id for step in root.recommender.live.of("u")[0]] == dismissed


def test_a_server_on_a_bucket_stores_feedback_and_follows_blocks(release, as_of):
    with gcs_emulator() as bucket:
        uri = f"{bucket.uri}/root"
        publish_folder(uri, release, as_of=as_of)
        with serving(Root(uri)) as client:
            first, second, *_ = feed(client, "u")
            post(client, "events", user_id="u", item_id=first, event="dismiss")
            Registry(Root(uri).store).block(second)
            eventually(lambda: feed(client, "u", allow=[first, second]) == [])
        assert open_recommender(uri).recommend("u", allow=[first, second]).items == []


def test_an_event_that_cannot_be_stored_is_refused_and_not_used(root, client, monkeypatch):
    before = feed(client, "unlucky")

    def full_disk(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.fsync", full_disk)
    response = client.post("/v1/events", json={"user_id": "unlucky", "item_id": before[0]})
    assert (response.status_code, response.headers["Retry-After"]) == (503, "1")
    assert root.store.uri not in response.text
    assert before[0] in feed(client, "unlucky")
