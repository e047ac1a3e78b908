import base64
import functools
import logging
import traceback

import pytest
from google.cloud import secretmanager

from tests.orchestration.fakes import Fake
from towerline.errors import InputError, TowerlineError
from towerline.orchestration import webhook

RUN = {"pipeline": "news-train", "run": "tonight", "state": "SUCCEEDED"}


@pytest.fixture
def receiver(monkeypatch):
    monkeypatch.setattr(webhook._RETRY, "backoff_factor", 0)
    with Fake() as fake:
        monkeypatch.setenv(webhook.URL_VARIABLE, f"{fake.url}/hush-hush\n")
        yield fake


def test_a_green_run_that_published_nothing_says_so_and_keeps_data_out_of_the_chat_text(receiver):
    webhook.notify("hook", **RUN, verdict="none", reasons=["<!channel> is worse"])
    [request] = receiver.requests
    assert request["path"] == "/hush-hush"
    assert request["body"] == {
        "text": "news-train succeeded: published nothing (verdict: none)",
        **RUN,
        "error": None,
        "verdict": "none",
        "reasons": ["<!channel> is worse"],
        "release": None,
    }


def test_nothing_is_posted_unless_the_config_asks(receiver):
    webhook.notify("", **RUN)
    assert not receiver.requests


def test_a_passing_fault_is_retried(receiver):
    receiver.faults["POST"] = [503, 429]
    webhook.notify("hook", **RUN, release=4)
    assert [request["body"]["release"] for request in receiver.requests] == [4, 4, 4]


@pytest.mark.parametrize("fault", [404, 302, "down"])
def test_a_failure_is_an_error_that_gives_the_url_away_nowhere(receiver, caplog, fault):
    caplog.set_level(logging.DEBUG)
    receiver.faults["POST"] = [fault]
    if fault == "down":
        receiver.__exit__()
    with pytest.raises(TowerlineError, match="check its URL") as caught:
        webhook.notify("hook", **RUN)
    assert "hush" not in "".join(traceback.format_exception(caught.value)) + caplog.text


def test_a_secret_without_the_url_is_named(monkeypatch):
    monkeypatch.delenv(webhook.URL_VARIABLE, raising=False)
    with pytest.raises(InputError, match="'hook'"):
        webhook.notify("hook", **RUN)


def test_on_vertex_the_url_comes_from_secret_manager(receiver, monkeypatch):
    with Fake() as manager:
        manager.answer = lambda *_: {"payload": {"data": base64.b64encode(f"{receiver.url}/kept".encode()).decode()}}
        client = functools.partial(
            secretmanager.SecretManagerServiceClient, client_options={"api_endpoint": manager.url}
        )
        monkeypatch.setattr(secretmanager, "SecretManagerServiceClient", client)
        webhook.notify("projects/acme/secrets/hook/versions/latest", **RUN)
    assert manager.requests[0]["path"] == "/v1/projects/acme/secrets/hook/versions/latest:access"
    assert receiver.requests[0]["path"] == "/kept"
