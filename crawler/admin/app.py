"""The page's files and the API."""

from collections.abc import Callable

import msgspec
from fastapi import FastAPI, Response

from crawler.admin.guard import Tickets
from crawler.operations.calls import LocalOperations
from crawler.operations.overview import standing
from crawler.settings import DEFAULT_CRAWL, Settings

SIGN_IN_PATH = "/api/token"


def make_app(settings: Settings, token: str, tickets: Tickets, is_stopping: Callable[[], bool]) -> FastAPI:
    app = FastAPI(openapi_url=None)

    @app.get("/api/status")
    def status(name: str = DEFAULT_CRAWL) -> Response:
        with LocalOperations(settings, create=True) as operations:
            return Response(msgspec.json.encode(operations.call(standing, name)), media_type="application/json")

    return app
