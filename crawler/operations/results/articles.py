"""The main text of stored pages. It costs a hundred times what reading a page does, so it is found on demand."""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from functools import partial
from itertools import islice
from typing import BinaryIO, TypeVar

from crawler.errors import CrawlerError
from crawler.parse.extractors.main_text import main_text, markdown
from crawler.parse.readers import read_document
from crawler.results.table import Source, Table
from crawler.store.queries.bodies import StoredPage, stored_page

EXTRACTORS = {"main_text": main_text, "markdown": markdown}

_PAGES_BEFORE_FORKING = 8
_AHEAD_PER_PROCESS = 8

T = TypeVar("T")
Texts = list[str | None]


def with_columns(source: Source, pages: Table, columns: Sequence[str], processes: int) -> Table:
    jobs = ((row, stored_page(source, row[0])) for row in pages.rows)
    done = _in_order(partial(_extract, columns), jobs, processes)
    return Table(pages.columns | dict.fromkeys(columns, str), ((*row, *texts) for row, texts in done))


def write_articles(pages: Iterable[StoredPage], out: BinaryIO, processes: int, *, as_markdown: bool) -> int:
    """One page after another, each under its title and URL."""
    extract, count = partial(_extract, ["markdown" if as_markdown else "main_text"]), 0
    for page, (text,) in _in_order(extract, ((page, page) for page in pages), processes):
        title = page.title or page.url
        if as_markdown:
            escaped = "".join(f"\\{char}" if char in "\\`*_[]<>&#" else char for char in title)
            out.write(f"# {escaped}\n\n<{page.url}>\n\n{text or ''}\n\n---\n\n".encode())
        else:
            out.write(f"{title}\n{page.url}\n\n{text or ''}\n\f\n".encode())
        count += 1
    out.flush()
    return count


def _extract(columns: Sequence[str], page: StoredPage | None) -> Texts:
    """Null for a page that has just been deleted, or that the library fails on."""
    if page is not None:
        document = read_document(page.url, page.body(), page.content_type, page.kind)
        try:
            return [EXTRACTORS[column](document) for column in columns]
        except Exception:
            pass
    return [None] * len(columns)


def _in_order(
    extract: Callable[[StoredPage | None], Texts], jobs: Iterator[tuple[T, StoredPage | None]], processes: int
) -> Iterator[tuple[T, Texts]]:
    # The first pages load the libraries, which forked processes then have too.
    for label, page in islice(jobs, _PAGES_BEFORE_FORKING if processes > 1 else None):
        yield label, extract(page)
    if processes == 1:
        return
    waiting: deque[tuple[T, Future[Texts]]] = deque()
    with ProcessPoolExecutor(processes, multiprocessing.get_context("fork"), _follow_parent) as pool:
        try:
            while True:
                room = processes * _AHEAD_PER_PROCESS - len(waiting)
                waiting += [(label, pool.submit(extract, page)) for label, page in islice(jobs, room)]
                if not waiting:
                    return
                label, future = waiting.popleft()
                yield label, future.result()
        except BrokenProcessPool:
            raise CrawlerError("a process that finds main text died: was memory short?") from None


def _follow_parent() -> None:
    def end_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=end_with_parent, daemon=True).start()
