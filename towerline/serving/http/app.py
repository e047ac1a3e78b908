"""The ASGI application, and running it."""

import contextlib
import logging
import socket
import sys
from collections.abc import AsyncIterator
from importlib.metadata import version
from pathlib import Path

import uvicorn
from fastapi import Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from towerline.errors import InputError, NotFoundError, TowerlineError
from towerline.serving.http import api
from towerline.serving.http.batcher import UnavailableError
from towerline.serving.http.config import MAX_BODY_BYTES, ServerConfig
from towerline.serving.http.follower import following
from towerline.serving.http.guard import Guard
from towerline.serving.http.metrics import Measured, Metrics
from towerline.serving.requests import describe
from towerline.serving.root import Root

_PAGE = Path(__file__).with_name("page")
_PAGE_POLICY = "default-src 'self'; img-src data:; frame-ancestors 'none'"
_log = logging.getLogger(__name__)


def create_app(root: Root, config: ServerConfig) -> FastAPI:
    """An application that follows the root for as long as it runs."""
    metrics = Metrics(root)

    @contextlib.asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        with following(root, metrics, config.poll_seconds):
            yield

    app = FastAPI(
        title="Towerline",
        version=version("towerline"),
        lifespan=lifespan,
        redoc_url=None,
        max_body_size=MAX_BODY_BYTES,
        exception_handlers={RequestValidationError: _invalid, TowerlineError: _refused},
    )
    routes = api.routes(root, config, metrics)
    # The guard checks the token. This only tells the OpenAPI page to ask for it.
    app.include_router(routes, dependencies=[Depends(HTTPBearer(auto_error=False))] if config.token else [])

    @app.get("/healthz")
    async def healthz() -> dict[str, str]:
        """The process is alive."""
        return {"status": "ok"}

    @app.get("/readyz")
    async def readyz() -> dict[str, str | int | None]:
        """A release is loaded and warm; 503 until then."""
        return {"status": "ready", "version": api.ready(root).version}

    @app.get("/metrics", response_class=Response)
    async def prometheus() -> Response:
        """Prometheus metrics."""
        return Response(generate_latest(metrics.registry), media_type=CONTENT_TYPE_LATEST)

    @app.get("/", include_in_schema=False)
    async def page() -> Response:
        return FileResponse(_PAGE / "index.html", headers={"Content-Security-Policy": _PAGE_POLICY})

    app.mount("/page", StaticFiles(directory=_PAGE))
    app.add_middleware(Guard, token=config.token)
    app.add_middleware(Measured, metrics=metrics, routes=frozenset(app.openapi()["paths"]))
    return app


def serve(root: Root, config: ServerConfig) -> None:
    """Serve until interrupted, then finish the requests in flight."""
    family = socket.AF_INET6 if ":" in config.host else socket.AF_INET
    with socket.socket(family, socket.SOCK_STREAM, socket.IPPROTO_TCP) as listener:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            # Bound now, so that a port in use is refused before the release loads. Uvicorn listens once it has.
            listener.bind((config.host, config.port))
        except OSError as error:
            raise InputError(
                f"Cannot use {config.host}:{config.port}: {error.strerror}. Change --host or --port."
            ) from None
        # The graph's thread needs the interpreter around each call, and by default waits up to 5 ms for it.
        sys.setswitchinterval(0.001)
        host = f"[{config.host}]" if ":" in config.host else config.host
        _log.info("Starting on http://%s:%d (the API is described at /docs)", host, listener.getsockname()[1])
        settings = uvicorn.Config(
            create_app(root, config), log_level="warning", access_log=False, timeout_keep_alive=75
        )
        uvicorn.Server(settings).run([listener])


async def _invalid(request: Request, error: RequestValidationError) -> Response:
    errors = [each | {"loc": _field(each["type"], each["loc"])} for each in error.errors()]
    return JSONResponse({"detail": describe(errors)}, 422)


def _field(kind: str, location: tuple[str | int, ...]) -> tuple[str | int, ...]:
    """FastAPI puts "body" or "query" first, which says something only when no field follows."""
    return location[:1] if kind == "json_invalid" else location[1:] or location


async def _refused(request: Request, error: TowerlineError) -> Response:
    if isinstance(error, InputError):
        return JSONResponse({"detail": str(error)}, 404 if isinstance(error, NotFoundError) else 422)
    detail = str(error)
    if not isinstance(error, UnavailableError):
        _log.warning("%s", error)
        detail = "The root's storage failed; try again shortly"  # Its address is for the log alone.
    return JSONResponse({"detail": detail}, 503, {"Retry-After": "1"})
