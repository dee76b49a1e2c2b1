"""The page's files, the operations, and the few routes that answer with a stream or speak of the admin itself."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from functools import lru_cache
from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, StreamingResponse
from fastapi.staticfiles import StaticFiles
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from crawler import __version__
from crawler.admin.api import add_operations
from crawler.admin.downloads import add_downloads
from crawler.admin.events import Overview, events, overview
from crawler.admin.guard import HEALTH_PATH, Tickets, refusal
from crawler.admin.runner import Runner
from crawler.admin.slow_reads import SlowReads
from crawler.errors import CrawlerError, UsageError
from crawler.operations.maintenance.tokens import OWNER
from crawler.operations.monitoring import cluster
from crawler.operations.monitoring.health import health
from crawler.operations.rpc.calls import LocalOperations
from crawler.settings import Settings
from crawler.store.queries.crawls import NoSuchCrawl
from crawler.web.secrets import masked

SIGN_IN_PATH = "/api/token"

_HEALTH_PERIOD_S = 5
_STATIC = Path(__file__).parent / "static"


def make_app(settings: Settings, token: str, tickets: Tickets, is_stopping: Callable[[], bool]) -> FastAPI:
    """It checks nobody: serve it behind a `Guard` with the same token and tickets."""
    runner, slow = Runner(settings), SlowReads(settings)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        runner.open()
        try:
            yield
        finally:
            slow.close()
            runner.close()

    app = FastAPI(
        title="rabbit-crawler",
        version=__version__,
        openapi_url="/api/openapi.json",
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        lifespan=lifespan,
        exception_handlers=dict.fromkeys(
            (CrawlerError, HTTPException, RequestValidationError, ClientDisconnect), _explain
        ),
    )
    schemas = add_operations(app, settings, runner, slow, Overview)
    add_downloads(app, settings, tickets)
    app.mount("/static", StaticFiles(directory=_STATIC))

    @app.get("/", include_in_schema=False)
    def page() -> Response:
        return FileResponse(_STATIC / "index.html")

    @app.get(SIGN_IN_PATH, summary="Trade the start-up link's `ticket` for the token")
    def sign_in(request: Request) -> dict[str, str]:
        if request.state.caller is not OWNER:
            raise HTTPException(403, "a named token cannot be traded for the admin's own")
        return {"token": token}

    @app.get("/api/events", summary="An `Overview` each second, as server-sent events", response_class=Response)
    def follow(request: Request, name: str | None = None) -> Response:
        stream = events(lambda: overview(settings, runner, name), is_stopping, request.state.is_allowed)
        return StreamingResponse(stream, media_type="text/event-stream", headers={"X-Accel-Buffering": "no"})

    @app.get("/metrics", summary="Figures in Prometheus's text format", response_class=Response)
    def metrics() -> Response:
        with LocalOperations(settings, create=True) as operations:
            return Response(operations.call(cluster.metrics_text), media_type="text/plain; version=0.0.4")

    @lru_cache(maxsize=1)
    def is_healthy(_period: float) -> bool:
        return health(settings).ok

    asking = asyncio.Lock()

    @app.get(HEALTH_PATH, include_in_schema=False)
    async def probe() -> Response:
        """It needs no token, so it says nothing more, and however many ask, the work is done once in a while."""
        async with asking:
            is_ok = await run_in_threadpool(is_healthy, time.monotonic() // _HEALTH_PERIOD_S)
        return Response("ok\n" if is_ok else "not ok\n", 200 if is_ok else 503, media_type="text/plain")

    description = app.openapi()
    components = description.setdefault("components", {})
    components["schemas"] = components.get("schemas", {}) | schemas
    components["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    description["security"] = [{"token": []}]
    return app


async def _explain(_: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return refusal(error.status_code, error.detail, dict(error.headers or {}))
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        return refusal(400, f"the request is wrong: `{first['loc'][-1]}`: {first['msg']}")
    status = 404 if isinstance(error, NoSuchCrawl) else 400 if isinstance(error, UsageError) else 503
    return refusal(status, masked(str(error)), field=error.field if isinstance(error, UsageError) else None)
