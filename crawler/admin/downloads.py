"""Sending a table while it is being written."""

import io
import os
import threading
from collections.abc import AsyncIterator, Callable
from typing import Annotated, BinaryIO
from urllib.parse import quote

from fastapi import Depends, FastAPI, Query, Response
from fastapi.responses import StreamingResponse
from msgspec.structs import replace
from starlette.concurrency import run_in_threadpool

from crawler.admin.guard import Tickets
from crawler.operations.rpc.calls import Export, LocalOperations
from crawler.operations.rpc.endpoints import EXPORT_PATH
from crawler.settings import DEFAULT_CRAWL, Settings

_BLOCK_BYTES = 2**16
_TICKET_LIFE_S = 60.0


def add_downloads(app: FastAPI, settings: Settings, tickets: Tickets) -> None:
    def checked(
        table_name: Annotated[str, Query(alias="table")],
        name: str = DEFAULT_CRAWL,
        format: str = "jsonl",
        host: str | None = None,
        limit: Annotated[int | None, Query(ge=0, le=2**53)] = None,
        extra_columns: Annotated[tuple[str, ...], Query()] = (),
        where: Annotated[tuple[str, ...], Query(description="`COLUMN OP VALUE`")] = (),
        containing: str = "",
        sort: Annotated[tuple[str, ...], Query(description="`COLUMN` or `COLUMN:desc`")] = (),
        columns: Annotated[tuple[str, ...], Query()] = (),
    ) -> Export:
        """A mistake is reported before the first byte, while the status can still say so."""
        wanted = Export(name, table_name, format, host, limit, extra_columns, where, containing, sort, columns)
        with LocalOperations(settings, create=True) as operations:
            operations.export(replace(wanted, limit=0), io.BytesIO())
        return wanted

    @app.get(EXPORT_PATH, summary="Download a table", response_class=Response)
    def export(wanted: Annotated[Export, Depends(checked)]) -> Response:
        def write(out: BinaryIO) -> None:
            with LocalOperations(settings) as operations:
                operations.export(wanted, out)

        file_name = quote(f"{wanted.name}-{wanted.table}.{wanted.format.removeprefix('excel-')}")
        headers = {"Content-Disposition": f"attachment; filename*=UTF-8''{file_name}"}
        # Never a type that a browser would show: the cells are crawled text.
        return StreamingResponse(_streamed(write), media_type="application/octet-stream", headers=headers)

    @app.post(f"{EXPORT_PATH}/ticket", summary="A `ticket` that stands in for the token in one download")
    async def ticket(_: Annotated[Export, Depends(checked)]) -> dict[str, str]:
        return {"ticket": tickets.issue(EXPORT_PATH, _TICKET_LIFE_S)}


async def _streamed(write: Callable[[BinaryIO], object]) -> AsyncIterator[bytes]:
    """What `write` writes, in a thread of its own. A failure breaks the response off, so that it never looks whole."""
    read_fd, write_fd = os.pipe()
    failures: list[Exception] = []

    def work() -> None:
        try:
            with open(write_fd, "wb", closefd=False) as out:
                write(out)
        except Exception as error:
            failures.append(error)
        finally:
            os.close(write_fd)

    threading.Thread(target=work, name="download", daemon=True).start()
    # When the client leaves, the pipe closes, and that ends the writer.
    with open(read_fd, "rb", buffering=0) as pipe:
        while block := await run_in_threadpool(pipe.read, _BLOCK_BYTES):
            yield block
    if failures:
        raise failures[0]
