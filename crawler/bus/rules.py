"""The parts of the contract that do not depend on what carries the messages."""

import asyncio
import logging
from collections.abc import Callable

from crawler.bus import base
from crawler.bus.base import Confirmed, Delivery, Envelope
from crawler.messages import MAX_MESSAGE_BYTES
from crawler.web.kinds import KINDS

log = logging.getLogger(__name__)

PARSED_KEY_PREFIXES = frozenset(f"{kind}.{status}" for kind in KINDS for status in base.PARSED_STATUSES)
_MAX_NAME_BYTES = 255
_BYTES_AROUND_A_HEADER = 6


def is_for_parsers(routing_key: str) -> bool:
    return ".".join(routing_key.split(".", 2)[:2]) in PARSED_KEY_PREFIXES


def check_sendable(envelope: Envelope, routing_key: str = "") -> None:
    """Refuse what RabbitMQ would answer by hanging up, however often it was sent."""
    if len(envelope.body) > MAX_MESSAGE_BYTES:
        raise ValueError(f"a message of {len(envelope.body)} bytes is over the limit of {MAX_MESSAGE_BYTES}")
    for name in (routing_key, envelope.content_type, envelope.content_encoding, *envelope.headers):
        if name and len(name.encode()) > _MAX_NAME_BYTES:
            raise ValueError(f"{name[:40]!r}... is over the limit of {_MAX_NAME_BYTES} bytes")
    header_bytes = 0
    for name, value in envelope.headers.items():
        header_bytes += len((name + value).encode()) + _BYTES_AROUND_A_HEADER
    if header_bytes > base.MAX_HEADER_BYTES:
        raise ValueError(f"headers of {header_bytes} bytes are over the limit of {base.MAX_HEADER_BYTES}")


def hand_over(handle: Callable[[Delivery], None], delivery: Delivery) -> None:
    try:
        handle(delivery)
    except Exception:
        log.exception("A message could not be handled, and is rejected")
        delivery.reject()


def announce(listeners: list[Callable[[Envelope], None]], envelope: Envelope) -> None:
    for handle in listeners:
        try:
            handle(envelope)
        except Exception:
            log.exception("A broadcast could not be handled")


class PendingConfirms:
    """The messages that were sent and are not confirmed yet."""

    def __init__(self) -> None:
        self._open: dict[int, tuple[int, Confirmed | None]] = {}
        self._open_bytes = 0
        self._last_ticket = 0
        self._settled = asyncio.Event()

    @property
    def congested(self) -> bool:
        return self._open_bytes > base.MAX_UNCONFIRMED_BYTES or len(self._open) > base.MAX_UNCONFIRMED_MESSAGES

    def enter(self, size_bytes: int, confirmed: Confirmed | None) -> int:
        """Return the ticket to confirm the message with."""
        self._last_ticket += 1
        self._open[self._last_ticket] = (size_bytes, confirmed)
        self._open_bytes += size_bytes
        return self._last_ticket

    def confirm(self, ticket: int) -> None:
        size_bytes, confirmed = self._open.pop(ticket)
        self._open_bytes -= size_bytes
        if not self._open:
            self._settled.set()
        if confirmed:
            try:
                confirmed()
            except Exception:
                log.exception("A confirmation could not be handled")

    def __len__(self) -> int:
        return len(self._open)

    async def emptied(self) -> None:
        while self._open:
            self._settled.clear()
            await self._settled.wait()
