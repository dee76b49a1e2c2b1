"""A route and its OpenAPI description for each operation."""

import inspect
from collections.abc import Awaitable, Callable
from typing import Any

import msgspec
from fastapi import FastAPI, HTTPException, Request, Response
from starlette.concurrency import run_in_threadpool

from crawler.admin.runner import Runner
from crawler.admin.slow_reads import SlowReads
from crawler.errors import UsageError
from crawler.operations.rpc.calls import LocalOperations
from crawler.operations.rpc.endpoints import ENDPOINTS, Endpoint, arguments_type, result_type
from crawler.settings import Settings

MAX_BODY_BYTES = 48 * 2**20
"""Room for a file of 32 MiB, which travels in base64."""

_JSON = "application/json"
_REFERENCE = "#/components/schemas/{name}"


class ErrorBody(msgspec.Struct):
    """400 wrong input, 401 no token, 403 another site, 404 no such crawl, 413 too large, 429 wait, 503 not done."""

    error: str
    field: str | None = None
    """The option or argument at fault, where that is known."""


def add_operations(
    app: FastAPI, settings: Settings, runner: Runner, slow: SlowReads, *more_types: type
) -> dict[str, Any]:
    """Return the schemas that the routes' descriptions refer to, with those of `more_types`."""
    types = [each(endpoint) for endpoint in ENDPOINTS for each in (arguments_type, result_type)]
    types += [*more_types, ErrorBody]
    (*references, failure), schemas = msgspec.json.schema_components(types, ref_template=_REFERENCE)
    for endpoint, asked, answered in zip(ENDPOINTS, references[::2], references[1::2], strict=False):
        description: dict[str, Any] = {
            "responses": {
                "200": _content(answered),
                "default": _content(failure) | {"description": inspect.getdoc(ErrorBody)},
            }
        }
        if endpoint.method == "GET":
            description["parameters"] = _parameters(schemas.pop(arguments_type(endpoint).__name__))
        else:
            description["requestBody"] = _content(asked) | {"required": True}
        app.add_api_route(
            endpoint.path,
            _handler(endpoint, settings, runner, slow),
            methods=[endpoint.method],
            operation_id=endpoint.operation.__name__,
            summary=endpoint.summary,
            description=inspect.getdoc(endpoint.operation),
            openapi_extra=description,
        )
    return schemas


def _content(schema: dict[str, Any]) -> dict[str, Any]:
    return {"content": {_JSON: {"schema": schema}}}


def _parameters(schema: dict[str, Any]) -> list[dict[str, Any]]:
    return [
        {"name": name, "in": "query", "required": name in schema["required"], "schema": each}
        for name, each in schema["properties"].items()
    ]


def _handler(
    endpoint: Endpoint, settings: Settings, runner: Runner, slow: SlowReads
) -> Callable[[Request], Awaitable[Response]]:
    kind = arguments_type(endpoint)

    def apply(given: bytes | dict[str, str], actor: str, prefers_async: bool) -> bytes | None:
        try:
            if isinstance(given, dict):
                arguments = msgspec.structs.asdict(msgspec.convert(given, kind, strict=False))
            else:
                arguments = msgspec.structs.asdict(msgspec.json.decode(given or b"{}", type=kind))
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            raise UsageError(f"the request is wrong: {str(error).replace('`$.', '`')}") from None
        if prefers_async and endpoint.method == "GET" and "name" in arguments:
            return slow.answer(endpoint.operation, arguments)
        with LocalOperations(settings, create=True, actor=actor) as operations:
            result = operations.apply(endpoint.operation, arguments)
        if endpoint.leaves_work:
            runner.want(arguments["name"])
        return msgspec.json.encode(result)

    async def handle(request: Request) -> Response:
        given = dict(request.query_params) if endpoint.method == "GET" else await _body(request)
        prefers_async = "respond-async" in request.headers.get("prefer", "")  # RFC 7240
        answer = await run_in_threadpool(apply, given, request.state.caller.name, prefers_async)
        return Response(status_code=202) if answer is None else Response(answer, media_type=_JSON)

    return handle


async def _body(request: Request) -> bytes:
    too_large = HTTPException(413, f"a request may take {MAX_BODY_BYTES >> 20} MiB: split the seeds")
    if int(request.headers.get("content-length", 0)) > MAX_BODY_BYTES:
        raise too_large
    body = bytearray()
    async for block in request.stream():
        body += block
        if len(body) > MAX_BODY_BYTES:
            raise too_large
    return bytes(body)
