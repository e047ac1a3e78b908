"""Who may call the API."""

import hmac

from starlette.datastructures import Headers
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from towerline.serving.http.config import TOKEN_VARIABLE, is_loopback


class Guard:
    """Refuses a call under /v1 before its body is read. Probes, metrics and the page hold no data, and are open."""

    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self._app = app
        self._token = token.encode() if token else None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        guarded = scope["type"] == "http" and scope["path"].startswith("/v1")
        refusal = self._refusal(Headers(scope=scope)) if guarded else None
        await (refusal or self._app)(scope, receive, send)

    def _refusal(self, headers: Headers) -> Response | None:
        if self._token:
            scheme, _, given = headers.get("authorization", "").partition(" ")
            if scheme.lower() == "bearer" and hmac.compare_digest(given.encode("latin-1"), self._token):
                return None
            detail = "Authorization: send the server's token as 'Bearer TOKEN'"
            return JSONResponse({"detail": detail}, 401, {"WWW-Authenticate": "Bearer"})
        # Otherwise any web page could reach a loopback server, by pointing a name of its own at 127.0.0.1.
        host = headers.get("host", "")
        if is_loopback(host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]):
            return None
        return JSONResponse({"detail": f"Host: use localhost, or start the server with {TOKEN_VARIABLE}"}, 403)
