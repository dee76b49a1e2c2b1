"""The downloaders and parsers of an embedded crawl: forked, started again if they die, and never left behind."""

import asyncio
import logging
import os
import signal
import socket
import sys
import traceback
from contextlib import suppress
from typing import NoReturn

from crawler.bus.local.bus import LocalClient, LocalHub
from crawler.cores import usable_cores
from crawler.errors import CrawlerError, UsageError
from crawler.orphans import die_with_parent
from crawler.runtime.logs import start_logging
from crawler.runtime.roles import Role, make_worker
from crawler.settings import Settings

_EXIT_BAD_SETTINGS = 78
_EXIT_CANNOT_WORK = 70
_CORES_PER_DOWNLOADER = 6

log = logging.getLogger(__name__)


class Children:
    """Make it before any thread is started, since it forks."""

    def __init__(self, settings: Settings, *, download: bool) -> None:
        self._settings = settings
        self._roles: dict[int, Role] = {}
        self._unattached: list[socket.socket] = []
        cores = settings.cores or usable_cores()
        if sys.platform == "darwin":
            # Loading libcurl starts system frameworks that abort if they first start in a forked child.
            import pycurl  # noqa: F401
        for _ in range(-(-cores // _CORES_PER_DOWNLOADER) if download else 0):
            self._fork("downloader")
        for _ in range(cores):
            self._fork("parser")

    def need_renderer(self) -> None:
        if "renderer" not in self._roles.values():
            self._fork("renderer")

    async def tend(self, hub: LocalHub) -> NoReturn:
        while True:
            while self._unattached:
                await hub.attach(self._unattached.pop())
            await asyncio.sleep(0.1)
            for pid, role in list(self._roles.items()):
                if (ended := os.waitpid(pid, os.WNOHANG))[0]:
                    del self._roles[pid]
                    self._replace(role, os.waitstatus_to_exitcode(ended[1]))

    def end(self) -> None:
        """They hold nothing that must survive them."""
        for pid in self._roles:
            os.kill(pid, signal.SIGKILL)
        for pid in self._roles:
            os.waitpid(pid, 0)
        self._roles.clear()

    def _replace(self, role: Role, code: int) -> None:
        if code in (_EXIT_BAD_SETTINGS, _EXIT_CANNOT_WORK):
            raise (UsageError if code == _EXIT_BAD_SETTINGS else CrawlerError)(f"a {role} could not work: see above")
        log.warning("a %s died (%s); starting another", role, f"signal {-code}" if code < 0 else f"exit status {code}")
        self._fork(role)

    def _fork(self, role: Role) -> None:
        ours, theirs = socket.socketpair()
        for stream in (sys.stdout, sys.stderr):
            stream.flush()
        parent_pid = os.getpid()
        if (pid := os.fork()) == 0:
            _be_child(role, theirs, self._settings, parent_pid)
        theirs.close()
        self._roles[pid] = role
        self._unattached.append(ours)


def _be_child(role: Role, sock: socket.socket, settings: Settings, parent_pid: int) -> NoReturn:
    code = _EXIT_CANNOT_WORK
    try:
        die_with_parent(parent_pid)
        signal.set_wakeup_fd(-1)
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        # The store's lock and the other children's sockets must close when the main process dies. Their numbers
        # stay taken, as the objects that own them live on in this copy of its memory.
        null = os.open(os.devnull, os.O_RDWR)
        for fd in map(int, os.listdir("/dev/fd")):
            if fd not in (1, 2, null, sock.fileno()):
                with suppress(OSError):
                    os.dup2(null, fd)
        sys.stdout, sys.stderr = sys.__stderr__, sys.__stderr__
        start_logging()
        asyncio.run(_work(role, sock, settings))
        code = 0
    except CrawlerError as error:
        print(f"crawler: {error}", file=sys.stderr)
        code = _EXIT_BAD_SETTINGS if isinstance(error, UsageError) else _EXIT_CANNOT_WORK
    except BaseException:
        traceback.print_exc()
    finally:
        sys.stderr.flush()
        os._exit(code)


async def _work(role: Role, sock: socket.socket, settings: Settings) -> None:
    bus = await LocalClient.connect(sock)
    await make_worker(role, bus, settings, embedded=True).run(asyncio.ensure_future(bus.closed()))
