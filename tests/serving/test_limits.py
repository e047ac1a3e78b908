"""What the server refuses, and what it says about itself."""

import json
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor, as_completed

import pytest
from click.testing import CliRunner

from tests.serving.servers import eventually, feed, metric, post, serving
from towerline.cli.main import main
from towerline.serving.http.config import MAX_BATCH, MAX_BODY_BYTES, MAX_EVENTS, TOKEN_VARIABLE, is_loopback
from towerline.serving.requests import MAX_HISTORY, MAX_IDS

pytestmark = pytest.mark.xdist_group("serving")
JSON = {"Content-Type": "application/json"}
TOKEN = "a token for this test"
CLICK = {"user_id": "refused", "item_id": "a"}


@pytest.mark.parametrize(
    ("route", "body", "field"),
    [
        ("recommend", {"k": 0}, "k: "),
        ("recommend", {"k": 1_001}, "k: "),
        ("recommend", {"k": 10, "offset": 995}, "k plus offset"),
        ("recommend", {"userid": "u"}, "userid: "),
        ("recommend", {"user_id": 1.5}, "user_id: "),
        ("recommend", {"user_id": "\ud800"}, "user_id: "),
        ("recommend", {"age": float("nan")}, "age: "),
        ("recommend", {"at": "yesterday"}, "at: "),
        ("recommend", {"at": "0001-01-01T00:00:00+10:00"}, "at: "),
        ("recommend", {"context": "nowhere"}, "context: "),
        ("recommend", {"item_id": "a"}, "item_id needs"),
        ("recommend", {"history": ["a"] * (MAX_HISTORY + 1)}, "history: "),
        ("recommend", {"history": ["a", {"item_id": "b", "event": "wink"}]}, "history.1.event: "),
        ("recommend", {"history": [{"item_id": "b", "event": "rating", "value": 0}]}, "history.0.value: "),
        ("recommend", {"exclude": ["a"] * (MAX_IDS + 1)}, "exclude: "),
        ("recommend", [], "body: "),
        ("recommend/batch", {"requests": [{}] * (MAX_BATCH + 1)}, "requests: "),
        ("recommend/batch", {"requests": [{}, {"k": -1}]}, "requests.1.k: "),
        ("similar", {}, "item_id: "),
        ("events", {"events": [CLICK] * (MAX_EVENTS + 1)}, "events: "),
        ("events", [CLICK, CLICK | {"event": "rating", "value": 11}], "events.1.value: "),
        ("events", CLICK | {"event": "rating"}, "needs a value"),
        ("events", CLICK | {"event": "view", "value": 40}, "from 0 to 1"),
        ("events", CLICK | {"propensity": 0}, "events.0.propensity: "),
    ],
)
def test_a_bad_request_names_its_field(root, client, route, body, field):
    response = client.post(f"/v1/{route}", content=json.dumps(body), headers=JSON)
    assert (response.status_code, field in response.json()["detail"]) == (422, True), response.text
    assert root.recommender.live.of("refused") == ([], [])


def test_a_request_at_every_limit_is_answered(client, items):
    history = [{"item_id": items[n % 20], "event": "view", "value": 1} for n in range(MAX_HISTORY)]
    found = feed(client, 7, k=1_000, history=history, exclude=[str(n) for n in range(MAX_IDS)])
    assert found and len(set(found)) == len(found) and not {*found} & {*items[:20]}


def test_a_body_that_is_too_large_or_not_json_is_refused(client):
    large = b" " * MAX_BODY_BYTES + b"{}"
    assert client.post("/v1/recommend", content=large, headers=JSON).status_code == 413
    assert client.post("/v1/recommend", content=iter([large]), headers=JSON).status_code == 413
    assert client.post("/v1/recommend", content=b"{", headers=JSON).json()["detail"].startswith("body: ")
    # A form on another site can send this kind without asking.
    assert (
        client.post("/v1/events", content=json.dumps(CLICK), headers={"Content-Type": "text/plain"}).status_code == 422
    )


def test_without_a_token_only_loopback_names_are_answered(client):
    hosts = ("localhost:1", "[::1]:1", "feed.example")
    assert [client.get("/v1/users", headers={"Host": host}).status_code for host in hosts] == [200, 200, 403]


def test_a_token_guards_the_api_but_not_the_probes(root, client):
    with serving(root, token=TOKEN) as guarded:
        paths = [path for path in guarded.get("/openapi.json").json()["paths"] if path.startswith("/v1")]
        assert {guarded.post(path, json={}).status_code for path in paths} == {401}
        assert guarded.get("/v1/users", headers={"Authorization": f"Bearer {TOKEN}x"}).status_code == 401
        assert guarded.get("/v1/users", headers={"Authorization": f"Bearer {TOKEN}"}).status_code == 200
        assert {guarded.get(path).status_code for path in ("/healthz", "/readyz", "/metrics", "/docs")} == {200}


@pytest.mark.parametrize(
    ("options", "token", "message"),
    [(["--host", "0.0.0.0"], None, "needs a token"), ([], "short", "too short"), ([], None, "is not a folder")],
)
def test_serve_refuses_to_start_unsafely(tmp_path, options, token, message):
    # The root is missing, so that nothing is bound even if a check were to fail.
    result = CliRunner().invoke(main, ["serve", "--root", str(tmp_path / "no"), *options], env={TOKEN_VARIABLE: token})
    assert (result.exit_code, message in result.output) == (2, True)


def test_only_this_machine_counts_as_loopback():
    hosts = ("127.0.0.1", "::1", "LOCALHOST", "", "::", "0.0.0.0", "localhost.example")
    assert [is_loopback(host) for host in hosts] == [True] * 3 + [False] * 4


def test_a_port_in_use_is_named(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = CliRunner().invoke(main, ["serve", "--root", str(tmp_path), "--port", str(taken.getsockname()[1])])
    assert (result.exit_code, "--port" in result.output) == (2, True)


def test_overload_is_refused_while_the_graph_is_still_busy(root, client, monkeypatch):
    busy, free, call = threading.Event(), threading.Event(), root.recommender.release.call

    def held_up(*arguments):
        busy.set()
        free.wait()
        return call(*arguments)

    monkeypatch.setattr(root.recommender.release, "call", held_up)
    with serving(root, max_waiting=2) as small, ThreadPoolExecutor(6) as pool:
        try:
            sent = [pool.submit(small.post, "/v1/recommend", json={})]
            eventually(busy.is_set)
            sent += [pool.submit(small.post, "/v1/recommend", json={}) for _ in range(5)]
            eventually(lambda: sum(request.done() for request in sent) == 3)
            assert small.get("/healthz").status_code == 200
        finally:
            free.set()
        assert sorted(request.result().status_code for request in as_completed(sent)) == [200] * 3 + [503] * 3
        assert metric(small, "towerline_batch_size_count") == 2


def test_metrics_give_ages_and_counts(client, as_of, items):
    before = metric(client, "towerline_requests_total", route="/v1/events", status="200")
    earliest = time.time()
    post(client, "events", user_id="measured", item_id=items[0])
    client.get("/no/such/path")

    assert metric(client, "towerline_requests_total", route="/v1/events", status="200") == before + 1
    assert metric(client, "towerline_requests_total", route="other", status="404") >= 1
    assert metric(client, "towerline_release_version") == 1
    assert 0 < metric(client, "towerline_newest_event_age_seconds") <= time.time() - earliest
    for part in ("weights", "state"):
        assert earliest <= as_of.timestamp() + metric(client, f"towerline_{part}_age_seconds") <= time.time()
