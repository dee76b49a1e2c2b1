"""The life of a request in either fetcher: it ends once, and by its deadline."""

import asyncio
import math
import time
from abc import ABC, abstractmethod
from collections.abc import Callable

from crawler.download.fetcher import Failure, Request, Response
from crawler.reasons import Fault

_SWEEP_GAP_S = 0.02


class FetchError(Exception):
    """A failure on its way out of a fetcher."""

    def __init__(self, fault: Fault, detail: str = "", ask_again: bool = False) -> None:
        super().__init__(f"{fault}: {detail}")
        self.failure = Failure(fault, detail, ask_again)


class OpenTransfers:
    """One timer watches all deadlines, which is cheaper than a timer a request."""

    def __init__(self) -> None:
        self.members: set[BaseTransfer] = set()
        self._timer: asyncio.TimerHandle | None = None
        self._sweep_at = math.inf

    def add(self, transfer: "BaseTransfer") -> None:
        self.members.add(transfer)
        if transfer.deadline < self._sweep_at:
            self._sweep_by(transfer.deadline)

    def close(self) -> None:
        for transfer in list(self.members):
            transfer.cancel()
        if self._timer:
            self._timer.cancel()

    def _sweep_by(self, moment: float) -> None:
        if self._timer:
            self._timer.cancel()
        self._sweep_at = moment
        self._timer = asyncio.get_running_loop().call_later(max(moment - time.monotonic(), _SWEEP_GAP_S), self._sweep)

    def _sweep(self) -> None:
        now = time.monotonic()
        for transfer in [member for member in self.members if member.deadline <= now]:
            if transfer.is_open:
                transfer.finish(transfer.timed_out())
        self._sweep_at = math.inf
        if self.members:
            self._sweep_by(min(member.deadline for member in self.members))


class BaseTransfer(ABC):
    """Its methods are for the loop's thread."""

    def __init__(
        self,
        transfers: OpenTransfers,
        request: Request,
        on_sent: Callable[[], None],
        on_done: Callable[[Response | Failure], None],
    ) -> None:
        self.request = request
        self.deadline = time.monotonic() + request.rules.timeout_s
        self.is_open = True
        self._transfers = transfers
        self._on_sent: Callable[[], None] | None = on_sent
        self._on_done: Callable[[Response | Failure], None] | None = on_done
        transfers.add(self)

    @abstractmethod
    def timed_out(self) -> Failure:
        """Whose fault it is that the deadline has passed."""

    @abstractmethod
    def release(self) -> None:
        """Stop any work and let go of the connection."""

    def cancel(self) -> None:
        if self.is_open:
            self.is_open = False
            self._on_sent = self._on_done = None
            self._transfers.members.remove(self)
            self.release()

    def announce_sent(self) -> None:
        on_sent, self._on_sent = self._on_sent, None
        if on_sent:
            try:
                on_sent()
            except Exception as error:
                _report(error)

    def finish(self, outcome: Response | Failure) -> None:
        on_done = self._on_done
        self.cancel()
        if on_done:
            try:
                on_done(outcome)
            except Exception as error:
                _report(error)


def late(timeout_s: float) -> str:
    return f"not done within {timeout_s:g} s"


def _report(error: Exception) -> None:
    """Treat it as the loop treats any callback's error, so that the other transfers of the batch go on."""
    asyncio.get_running_loop().call_exception_handler({"message": "A fetch callback raised", "exception": error})
