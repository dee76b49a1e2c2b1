"""Keeping a page that hangs or crashes its parser from taking other pages with it.

A page is first read in the parser's own process, under a watchdog. One that was slow there, and each one that was with
a parser when it died, is read in a child process, whose fate is then the page's alone.
"""

import asyncio
import os
import signal
import socket
import stat
import time
from collections.abc import Callable
from types import FrameType

import msgspec

from crawler.messages import Finding, NoContent
from crawler.parse.plugins import describe

PATIENCE_S = 3.0
"""For a page in the parser's own process, where the bus's heartbeat waits for it."""
MAX_PARSE_S = 30.0

_STUCK_CPU_S = 8.0
_SIGN_OF_LIFE_S = 2.0

_decode = msgspec.msgpack.Decoder(Finding).decode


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
    ours, theirs = socket.socketpair()
    if (pid := os.fork()) == 0:
        _be_child(read, theirs)
    theirs.close()
    ours.setblocking(False)
    loop, pieces, started_at = asyncio.get_running_loop(), [], time.monotonic()
    try:
        while True:
            try:
                async with asyncio.timeout(_SIGN_OF_LIFE_S):
                    piece = await loop.sock_recv(ours, 2**20)
            except TimeoutError:
                sign_of_life()
                if time.monotonic() - started_at > MAX_PARSE_S * 2:
                    break  # The child has switched its own alarm off.
                continue
            if not piece:
                break
            pieces.append(piece)
    finally:
        ours.close()
        os.kill(pid, signal.SIGKILL)
        code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    try:
        finding: Finding = _decode(b"".join(pieces))
    except msgspec.DecodeError:
        if time.monotonic() - started_at >= MAX_PARSE_S:
            return NoContent("parser timed out", f"it took over {MAX_PARSE_S:g} s")
        return NoContent("parser crashed", f"signal {-code}" if code < 0 else f"exit status {code}")
    return finding


def _be_child(read: Callable[[], Finding], pipe: socket.socket) -> None:
    try:
        signal.set_wakeup_fd(-1)
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.setitimer(signal.ITIMER_REAL, MAX_PARSE_S)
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


def _read_or_explain(read: Callable[[], Finding]) -> Finding:
    try:
        return read()
    except Exception as error:
        return NoContent("parser failed", describe(error))
