"""Keeping a page that hangs or crashes its parser from taking other pages with it.

A page is first read in the parser's own process, under a watchdog. One that was slow there, and each one that was with
a parser when it died, is read in a child process, whose fate is then the page's alone. A PDF or Office file is
always opened in a child, which also has a bound on its memory.
"""

import asyncio
import ctypes  # noqa: F401  (`die_with_parent` would import it again in each child.)
import os
import pickle
import resource
import signal
import socket
import stat
from collections.abc import Callable
from contextlib import closing, suppress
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
_IDLE_S = 10.0
"""After this long with no document, their child goes, and with it the memory that the largest took."""
_LENGTH_BYTES = 8
_CHILD_FAILURES = (Reason.PARSER_CRASHED, Reason.PARSER_TIMED_OUT, Reason.PARSER_FAILED, Fault.TOO_LARGE)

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
    for _ in range(_TRIES):
        with closing(_Child(read)) as child:
            finding: Finding = await child.answer(Finding, sign_of_life)
        if not _is_failure(finding, Reason.PARSER_CRASHED):
            break
    return finding


class DocumentOpener:
    """Opens one file after another in the same child, since a fork costs more than most files do.

    Extraction is left to the parser, which has the dictionaries.
    """

    def __init__(self) -> None:
        self._child: _Child | None = None
        self._idle: asyncio.TimerHandle | None = None

    async def open(self, open_file: Callable[[], Opened], sign_of_life: Callable[[], None]) -> Opened:
        """`open_file` must be fit to pickle. Only a fresh child's crash, or lack of memory, counts against a file."""
        if self._idle:
            self._idle.cancel()
        read, fresh_tries = partial(_unless_out_of_memory, open_file), 0
        while True:
            if self._child:
                await self._child.ask(read)
            else:
                self._child = _Child(read, _memory_limit())
                fresh_tries += 1
            opened: Opened = await self._child.answer(Opened, sign_of_life)
            if not _is_failure(opened, *_CHILD_FAILURES):
                self._idle = asyncio.get_running_loop().call_later(_IDLE_S, self.close)
                return opened
            self.close()
            assert isinstance(opened, NoContent)
            if opened.reason == Reason.PARSER_CRASHED:
                # Native code aborts when it gets no memory.
                opened.detail += ": the file is malformed, or takes too much memory"
                if fresh_tries == _TRIES:
                    return opened
            elif fresh_tries or opened.reason == Reason.PARSER_TIMED_OUT:
                return opened

    def close(self) -> None:
        if self._child:
            self._child.close()
        self._child = None


def _is_failure(answer: object, *reasons: str) -> bool:
    return isinstance(answer, NoContent) and answer.reason in reasons


def _unless_out_of_memory(open_file: Callable[[], Opened]) -> Opened:
    try:
        return open_file()
    except MemoryError:
        return NoContent(Fault.TOO_LARGE, f"reading it takes over {MAX_DOCUMENT_MEMORY_BYTES // 2**20:,} MiB of memory")


class _Child:
    """A fork that does one read at once, and then any more that it is asked for."""

    def __init__(self, read: Callable[[], object], memory_bytes: int | None = None) -> None:
        self._pipe, theirs = socket.socketpair()
        self._exit_code: int | None = None
        parent_pid = os.getpid()
        self._pid = os.fork()
        if self._pid == 0:
            _be_child(read, theirs, parent_pid, memory_bytes)
        theirs.close()
        self._pipe.setblocking(False)

    async def ask(self, read: Callable[[], object]) -> None:
        with suppress(OSError):  # It has died or hangs, as its answer will show.
            async with asyncio.timeout(MAX_PARSE_S):
                await asyncio.get_running_loop().sock_sendall(self._pipe, pickle.dumps(read))

    async def answer(self, answer_type: object, sign_of_life: Callable[[], None]) -> Any:
        """Or else `NoContent`, with what became of the child."""
        if (said := await self._receive(sign_of_life)) is None:
            return NoContent(Reason.PARSER_TIMED_OUT, f"it took over {MAX_PARSE_S:g} s")
        with suppress(msgspec.DecodeError):
            return msgspec.msgpack.decode(said[_LENGTH_BYTES:], type=answer_type)
        code = self.close()
        return NoContent(Reason.PARSER_CRASHED, f"signal {-code}" if code < 0 else f"exit status {code}")

    def close(self) -> int:
        """Return its exit code."""
        if self._exit_code is None:
            self._pipe.close()
            os.kill(self._pid, signal.SIGKILL)
            self._exit_code = os.waitstatus_to_exitcode(os.waitpid(self._pid, 0)[1])
        return self._exit_code

    async def _receive(self, sign_of_life: Callable[[], None]) -> bytearray | None:
        """One answer, or what the child sent of it before it died; or none, if it ran out of time."""
        loop, said, waited_s = asyncio.get_running_loop(), bytearray(), 0.0
        try:
            # Waits are counted, not timed: a spell in which we were frozen is not the page's fault.
            while waited_s < MAX_PARSE_S:
                readable = asyncio.Event()
                loop.add_reader(self._pipe, readable.set)
                try:
                    await asyncio.wait_for(readable.wait(), _SIGN_OF_LIFE_S)
                except TimeoutError:
                    sign_of_life()
                    waited_s += _SIGN_OF_LIFE_S
                    continue
                try:
                    said += (piece := self._pipe.recv(2**20))
                except ConnectionError:  # It died with a question unread.
                    return said
                if not piece or len(said) == _LENGTH_BYTES + int.from_bytes(said[:_LENGTH_BYTES]):
                    return said
        finally:
            loop.remove_reader(self._pipe)
        return None


def _be_child(read: Callable[[], object], pipe: socket.socket, parent_pid: int, memory_bytes: int | None) -> None:
    try:
        die_with_parent(parent_pid)
        signal.set_wakeup_fd(-1)
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        # Were the bus's socket open here, the parser's death would go unnoticed.
        for fd in map(int, os.listdir("/dev/fd")):
            if fd > 2 and fd != pipe.fileno() and _is_socket(fd):
                os.close(fd)
        if memory_bytes:
            with suppress(ValueError, OSError):  # The limit is lower already, or the system has none.
                resource.setrlimit(resource.RLIMIT_DATA, (memory_bytes, memory_bytes))
        questions = pipe.makefile("rb")
        while True:
            signal.setitimer(signal.ITIMER_REAL, _ORPHAN_S)
            answer = msgspec.msgpack.encode(_read_or_explain(read))
            pipe.sendall(len(answer).to_bytes(_LENGTH_BYTES) + answer)
            read = pickle.load(questions)
    finally:
        os._exit(0)


def _memory_limit() -> int:
    import psutil  # Here, since in a child the import would cost more than reading a small file.

    return int(psutil.Process().memory_info().vms) + MAX_DOCUMENT_MEMORY_BYTES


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
