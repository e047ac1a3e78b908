"""Post a run's outcome to a webhook, since a refused candidate leaves the run green."""

import logging
import os
from collections.abc import Sequence
from typing import Any

import requests
from requests.adapters import HTTPAdapter, Retry

from towerline.errors import InputError, TowerlineError

URL_VARIABLE = "TOWERLINE_WEBHOOK_URL"
_TIMEOUT_SECONDS = 10
_RETRY = Retry(
    total=3,
    backoff_factor=0.5,
    status_forcelist=(429, 500, 502, 503, 504),
    allowed_methods=("POST",),
    raise_on_status=False,
    respect_retry_after_header=False,
)


def notify(
    secret: str,
    *,
    pipeline: str,
    run: str,
    state: str,
    error: str | None = None,
    verdict: str | None = None,
    reasons: Sequence[str] = (),
    release: int | None = None,
) -> None:
    """Post the outcome as JSON to the URL that `secret` (`deploy.webhook_secret`) holds. No secret, no post."""
    if not secret:
        return
    result = f"published release {release}" if release is not None else "published nothing"
    # Chat services show `text` and read markup in it, so it holds nothing that comes from the data.
    text = f"{pipeline} {state.lower()}: {result}" + (f" (verdict: {verdict})" if verdict else "")
    outcome = {"pipeline": pipeline, "run": run, "state": state, "error": error or None}
    _post(_url(secret), {"text": text, **outcome, "verdict": verdict, "reasons": list(reasons), "release": release})


def _url(secret: str) -> str:
    if secret.startswith("projects/"):
        from google.cloud.secretmanager import SecretManagerServiceClient

        return SecretManagerServiceClient(transport="rest").access_secret_version(name=secret).payload.data.decode()
    if URL_VARIABLE not in os.environ:
        raise InputError(f"{URL_VARIABLE} is not set: give the Secret {secret!r} the key 'url'")
    return os.environ[URL_VARIABLE]


def _post(url: str, body: dict[str, Any]) -> None:
    """The URL is a credential. The HTTP libraries quote it in their errors and logs, so neither is passed on."""
    logging.getLogger("urllib3").setLevel(logging.CRITICAL)
    with requests.Session() as session:
        for scheme in ("http://", "https://"):
            session.mount(scheme, HTTPAdapter(max_retries=_RETRY))
        try:
            response = session.post(url.strip(), json=body, timeout=_TIMEOUT_SECONDS, allow_redirects=False)
        except requests.RequestException as error:
            raise TowerlineError(f"The webhook could not be reached ({type(error).__name__}): check its URL") from None
    if response.status_code >= 300:
        raise TowerlineError(f"The webhook answered {response.status_code}: check its URL")
