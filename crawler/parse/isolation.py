"""Keeping a page that hangs or crashes its parser from taking other pages with it.

A page is first read in the parser's own process, under a watchdog. One that was slow there, and each one that was with
a parser when it died, is read in a child process, whose fate is then the page's alone. A PDF or Office file is
always opened in a child, which also has a bound on its memory.
"""

import asyncio
import ctypes  # noqa: F401  (`die_with_parent` would import it again in each child.)
import os
import resource
import signal
import socket
import stat
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from types import FrameType
from typing import Any, TypeVar

import msgspec

from crawler.messages import Asset, Finding, Listing, NoContent
from crawler.orphans import die_with_parent
from crawler.parse.document import Document
from crawler.parse.plugins import describe
from crawler.reasons import Fault, Reason

PATIENCE_S = 3.0
"""For a page in the parser's own process, where the bus's heartbeat waits for it."""
MAX_PARSE_S = 30.0
MAX_DOCUMENT_MEMORY_BYTES = 2**30
"""On top of what the parser has."""

_STUCK_CPU_S = 8.0
_SIGN_OF_LIFE_S = 2.0
_TRIES = 2
"""A child may also die of something else than its page, such as a `kill`."""
_ORPHAN_S = 600.0
"""Where the system cannot end a child with its parent, it ends itself after this long."""

T = TypeVar("T")
Opened = Document | Listing | NoContent | Asset


class Slow(BaseException):
    """Not an `Exception`, so that it passes the handlers around plug-ins."""


def read_watched(read: Callable[[], Finding]) -> Finding:
    """Raise `Slow` if it takes long. Where Python cannot break in, the process is ended, and started anew."""
    signal.setitimer(signal.ITIMER_PROF, _STUCK_CPU_S)
    signal.setitimer(signal.ITIMER_REAL, PATIENCE_S)
    try:
        return _read_or_explain(read)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.setitimer(signal.ITIMER_PROF, 0)


def arm_watchdog() -> None:
    def interrupt(_signal: int, _frame: FrameType | None) -> None:
        raise Slow

    signal.signal(signal.SIGALRM, interrupt)


async def read_apart(read: Callable[[], Finding], sign_of_life: Callable[[], None]) -> Finding:
    finding: Finding = await _apart(read, Finding, sign_of_life)
    return finding


async def open_apart(open_file: Callable[[], Opened], sign_of_life: Callable[[], None]) -> Opened:
    """Extraction is left to the parser, which would otherwise load its dictionaries anew for each file."""
    import psutil  # Here, since in each child the import would cost more than reading a small file.

    limit = psutil.Process().memory_info().vms + MAX_DOCUMENT_MEMORY_BYTES
    opened: Opened = await _apart(partial(_within_memory, open_file, limit), Opened, sign_of_life)
    if isinstance(opened, NoContent) and opened.reason == Reason.PARSER_CRASHED:
        opened.detail += ": the file is malformed, or takes too much memory"  # Native code aborts when it gets none.
    return opened


def _within_memory(open_file: Callable[[], Opened], limit: int) -> Opened:
    with suppress(ValueError, OSError):  # The limit is lower already, or the system has none.
        resource.setrlimit(resource.RLIMIT_DATA, (limit, limit))
    try:
        return open_file()
    except MemoryError:
        return NoContent(Fault.TOO_LARGE, f"reading it takes over {MAX_DOCUMENT_MEMORY_BYTES // 2**20:,} MiB of memory")


async def _apart(read: Callable[[], object], answer_type: object, sign_of_life: Callable[[], None]) -> Any:
    for _ in range(_TRIES):
        said, code = await _run_child(read, sign_of_life)
        if code is None:
            return NoContent(Reason.PARSER_TIMED_OUT, f"it took over {MAX_PARSE_S:g} s")
        with suppress(msgspec.DecodeError):
            return msgspec.msgpack.decode(said, type=answer_type)
    assert code is not None
    return NoContent(Reason.PARSER_CRASHED, f"signal {-code}" if code < 0 else f"exit status {code}")


async def _run_child(read: Callable[[], object], sign_of_life: Callable[[], None]) -> tuple[bytes, int | None]:
    """What the child sent, and its exit code; or none, if it ran out of time."""
    ours, theirs = socket.socketpair()
    parent_pid = os.getpid()
    if (pid := os.fork()) == 0:
        _be_child(read, theirs, parent_pid)
    theirs.close()
    ours.setblocking(False)
    loop, pieces, waited_s = asyncio.get_running_loop(), [], 0.0
    try:
        # Waits are counted, not timed: a spell in which we were frozen is not the page's fault.
        while waited_s < MAX_PARSE_S:
            readable = asyncio.Event()
            loop.add_reader(ours, readable.set)
            try:
                await asyncio.wait_for(readable.wait(), _SIGN_OF_LIFE_S)
            except TimeoutError:
                sign_of_life()
                waited_s += _SIGN_OF_LIFE_S
                continue
            if not (piece := ours.recv(2**20)):
                break
            pieces.append(piece)
    finally:
        loop.remove_reader(ours)
        ours.close()
        os.kill(pid, signal.SIGKILL)
        code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    return b"".join(pieces), code if waited_s < MAX_PARSE_S else None


def _be_child(read: Callable[[], object], pipe: socket.socket, parent_pid: int) -> None:
    try:
        die_with_parent(parent_pid)
        signal.set_wakeup_fd(-1)
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.setitimer(signal.ITIMER_REAL, _ORPHAN_S)
        # Were the bus's socket open here, the parser's death would go unnoticed.
        for fd in map(int, os.listdir("/dev/fd")):
            if fd > 2 and fd != pipe.fileno() and _is_socket(fd):
                os.close(fd)
        pipe.sendall(msgspec.msgpack.encode(_read_or_explain(read)))
    finally:
        os._exit(0)


def _is_socket(fd: int) -> bool:
    try:
        return stat.S_ISSOCK(os.fstat(fd).st_mode)
    except OSError:
        return False


def _read_or_explain(read: Callable[[], T]) -> T | NoContent:
    try:
        return read()
    except Exception as error:
        return NoContent(Reason.PARSER_FAILED, describe(error))
