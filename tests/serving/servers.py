"""Real servers on loopback, in this process so that TensorFlow is imported once."""

import contextlib
import socket
import threading
import time

import httpx
import uvicorn
from prometheus_client.parser import text_string_to_metric_families

from towerline.serving.http.app import create_app
from towerline.serving.http.config import ServerConfig


@contextlib.contextmanager
def serving(root, **settings):
    """Yields a client of a server that follows the `Root`."""
    app = create_app(root, ServerConfig(poll_seconds=0.1, **settings))
    server = uvicorn.Server(uvicorn.Config(app, log_level="warning"))
    with socket.socket(proto=socket.IPPROTO_TCP) as listener:
        listener.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            eventually(lambda: server.started)
            with httpx.Client(base_url=url, trust_env=False, timeout=120) as client:
                yield client
        finally:
            server.should_exit = True
            thread.join()


def eventually(condition):
    deadline = time.monotonic() + 180
    while not condition():
        assert time.monotonic() < deadline, "It never happened"
        time.sleep(0.05)


def post(client, route, **body):
    response = client.post(f"/v1/{route}", json=body)
    assert response.status_code == 200, response.text
    return response.json()


def feed(client, user_id, **fields):
    return [slot["item_id"] for slot in post(client, "recommend", user_id=user_id, **fields)["items"]]


def metric(client, name, **labels):
    samples = (s for family in text_string_to_metric_families(client.get("/metrics").text) for s in family.samples)
    return sum(sample.value for sample in samples if sample.name == name and sample.labels == labels)
