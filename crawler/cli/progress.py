"""How a crawl is going, and how it went."""

import logging
import os
import sys
import time
from collections import deque
from collections.abc import Callable, Mapping
from typing import Self

from crawler.cli.common import EXIT_FAILED, EXIT_PENDING, next_command, operations, say
from crawler.cli.scraping import say_how_scraping_went
from crawler.operations.monitoring.documents import documents_passed_over
from crawler.operations.monitoring.overview import standing
from crawler.operations.monitoring.status import Status, example_of
from crawler.reasons import YIELD_TRAPS, Fault

_TERMINAL_EVERY_S = 0.1
_PLAIN_EVERY_S = 5.0
_RATE_WINDOW_S = 5.0
_BAR_WIDTH = 20
_SHOWN_REASONS = 8


class ProgressLine:
    """One line that rewrites itself on a terminal, and a plain line now and then elsewhere."""

    def __init__(self) -> None:
        self._live = sys.stderr.isatty() and os.environ.get("TERM") != "dumb"
        self._shown_at = time.monotonic()
        self._history: deque[tuple[float, int]] = deque()

    def __enter__(self) -> Self:
        for handler in logging.getLogger().handlers:
            handler.addFilter(self._clear)
        return self

    def __exit__(self, *_: object) -> None:
        self._clear()

    def __call__(self, counts: Mapping[str, int]) -> None:
        now, history = time.monotonic(), self._history
        if not history or now - history[-1][0] >= _TERMINAL_EVERY_S:
            history.append((now, counts["fetched"]))
            while now - history[0][0] > _RATE_WINDOW_S:
                history.popleft()
        if now - self._shown_at < (_TERMINAL_EVERY_S if self._live else _PLAIN_EVERY_S):
            return
        self._shown_at = now
        rate = (counts["fetched"] - history[0][1]) / max(now - history[0][0], 1.0)
        line = ", ".join(f"{counts[state]:,} {state}" for state in ("fetched", "pending", "failed", "skipped"))
        line += f"; {rate:,.{0 if rate >= 20 else 1}f} a second"
        if not self._live:
            say(line)
            return
        done = counts["fetched"] + counts["failed"]
        filled = _BAR_WIDTH * done // max(1, done + counts["pending"])
        line = f"[{'#' * filled:.<{_BAR_WIDTH}}] {line}"
        columns = os.get_terminal_size(sys.stderr.fileno()).columns or 80
        print(f"\r{line[: columns - 1]}\x1b[K", end="", file=sys.stderr, flush=True)

    def say(self, text: str) -> None:
        self._clear()
        say(text)

    def _clear(self, _record: object = None) -> bool:
        if self._live:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)
        return True


def counts_in_words(now: Status) -> str:
    pending = f", {now.pending:,} pending" if now.pending else ""
    books = f"{now.fetched:,} fetched, {now.failed:,} failed, {now.skipped:,} skipped{pending}"
    return f"{_counted(now.pages, 'page')}; of {_counted(now.discovered, 'URL')}, {books}"


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def say_stopped(now: Status, *, resumes: bool = True) -> None:
    say(f"Stopped: {counts_in_words(now)}.")
    for wait in now.waiting[:_SHOWN_REASONS]:
        say(f"  {wait}")
    if len(now.waiting) > _SHOWN_REASONS:
        say(f"  and more: {next_command('status')}")
    if now.round_started_at != now.started_at and (now.sites_away or now.sites_blocked):
        say("The recrawl could not see these sites. Their stored pages are kept as they were.")
    goes_on = "The service goes on by itself once it can." if now.out_of_patience else ""
    if any(wait.subject == "max-time" for wait in now.waiting):
        goes_on = ""
    if goes_on or resumes:
        say(goes_on or "The same command goes on from here.")


def summarise(name: str, took_s: float, result: Callable[[], None] | None = None) -> int:
    """Say how a crawl went, and give its `result` or else say what to run next. Return the exit status."""
    call = operations().call
    now = call(standing, name, hosts=0)
    if not now.finished and now.waiting:
        say_stopped(now)
        return EXIT_PENDING
    say(f"{'Cancelled' if now.state == 'cancelled' else 'Finished'} in {took_s:,.1f} s: {counts_in_words(now)}.")
    # A refusal that the user can lift is never left out.
    shown = now.reasons[:_SHOWN_REASONS]
    shown += [each for each in now.reasons[_SHOWN_REASONS:] if each.reason in (Fault.PRIVATE_ADDRESS, *YIELD_TRAPS)]
    for each in shown:
        url, detail = call(example_of, name, each.reason) or ("", None)
        say(f"  {each.count:,} {each.state}: {each.reason}, such as {url[:200]}" + (f" ({detail})" if detail else ""))
    if len(shown) < len(now.reasons):
        say(f"  and more reasons: {next_command('status')}")
    if any(each.reason in YIELD_TRAPS for each in now.reasons):
        say(f"  For the traps that were cut, and how to lift each: {next_command('status')}")
    if now.script_shells:
        say(f"  {_counted(now.script_shells, 'page')} arrived as an empty script shell. To use a browser:")
        say(f'    pip install ".[render]"; {next_command("crawl", "--render", "auto")}; {next_command("recrawl")}')
    if documents := call(documents_passed_over, name):
        say(f"  {_counted(documents, 'document')} (PDF, Word, Excel) passed over. To read such files, add --documents")
    if result:
        result()
    has_items = say_how_scraping_went(name)
    if now.state == "cancelled":
        say(f"To take it up again: {next_command('resume')}")
    elif not now.pages:
        say("No page could be fetched.")
        return EXIT_FAILED
    if not result:
        table = "items" if has_items else "pages"
        say(f"Next: {next_command('export', table, '-o', f'{table}.csv')}    (or emails, links, words, urls)")
    return 0
