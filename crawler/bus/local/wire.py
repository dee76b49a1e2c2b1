"""What the local hub and its clients say to each other, and the socket that carries it.

Both ends always come from one installation, so nothing here is versioned.
"""

import asyncio
import socket
import struct
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Generic, TypeVar

import msgspec
from msgspec import Struct

from crawler.bus.base import Envelope, Queue

_LENGTH = struct.Struct("<I")
_SOCKET_BUFFER_BYTES = 8 * 2**20
_READ_BUFFER_BYTES = 2**20
_BULK_BYTES_PER_FRAME = 2**18
_MAX_BYTES_PER_TURN = 16 * 2**20


class _Note(Struct, tag=True, array_like=True, gc=False):
    pass


class Put(_Note):
    """Publish to a queue. The hub confirms it by its ticket."""

    queue: Queue
    envelope: Envelope
    ticket: int


class Consume(_Note):
    """Subscribe to a queue."""

    queue: Queue
    consumer: int
    prefetch: int


class Unsubscribe(_Note):
    """End all of this client's subscriptions."""


class Ack(_Note):
    """A delivery is done with."""

    tag: int


class Reject(_Note):
    """Move a delivery to where its queue's rejects go."""

    tag: int


class GiveBack(_Note):
    """A delivery that crossed a `Unsubscribe` on its way, and that no handler saw."""

    tag: int


class Broadcast(_Note):
    """A message for every listener."""

    envelope: Envelope


class AskDepth(_Note):
    """Ask for a `TellDepth`."""

    queue: Queue


class Deliver(_Note):
    """A message for one subscription."""

    consumer: int
    tag: int
    envelope: Envelope
    redelivered: bool


class Confirm(_Note):
    """The hub has a `Put` safe."""

    ticket: int


class TellDepth(_Note):
    """The answer to the oldest open `AskDepth`."""

    ready: int
    consumers: int


ToHub = Put | Consume | Unsubscribe | Ack | Reject | GiveBack | Broadcast | AskDepth
ToClient = Deliver | Confirm | Broadcast | TellDepth

Incoming = TypeVar("Incoming")


class Wire(Generic[Incoming]):
    """Batches of notes over a stream socket. Small notes overtake the pages that still wait to be written.

    It drives the socket itself because an asyncio transport reads only once a turn, and a turn of the scheduler's
    loop can be long.
    """

    def __init__(
        self,
        sock: socket.socket,
        decoder: msgspec.msgpack.Decoder[list[Incoming]],
        receive: Callable[[list[Incoming]], None],
        lost: Callable[[], None],
    ) -> None:
        self._loop = asyncio.get_running_loop()
        self._sock = sock
        self._decode = decoder.decode
        self._encode_into = msgspec.msgpack.Encoder().encode_into
        self._receive = receive
        self._lost = lost
        self._small: list[Any] = []
        self._bulk: deque[Put | Deliver] = deque()
        self._frame = bytearray()
        self._unwritten = memoryview(b"")
        self._awaits_room = False
        self._inbox = memoryview(bytearray(_READ_BUFFER_BYTES))
        self._filled = 0
        self._open = True
        self._finishing = False
        sock.setblocking(False)
        _widen(sock)
        self._loop.add_reader(sock, self._read)

    def post(self, note: ToHub | ToClient) -> None:
        self._small.append(note)

    def post_bulk(self, note: Put | Deliver) -> None:
        self._bulk.append(note)

    def flush(self) -> None:
        if self._open and not self._awaits_room:
            self._write()

    def finish(self) -> None:
        """Write what was posted, then signal the end. The other side answers by closing."""
        self._finishing = True
        self.flush()

    def close(self) -> None:
        if self._open:
            self._open = False
            self._loop.remove_reader(self._sock)
            self._loop.remove_writer(self._sock)
            self._sock.close()
            self._lost()

    def _write(self) -> None:
        try:
            while self._unwritten or self._fill_frame():
                self._unwritten = self._unwritten[self._sock.send(self._unwritten) :]
            if self._finishing:
                self._sock.shutdown(socket.SHUT_WR)
        except BlockingIOError:
            if not self._awaits_room:
                self._awaits_room = True
                self._loop.add_writer(self._sock, self._write)
            return
        except OSError:
            # The other side has gone. Its last words may still be unread, so closing is left to the reader.
            pass
        if self._awaits_room:
            self._awaits_room = False
            self._loop.remove_writer(self._sock)

    def _fill_frame(self) -> bool:
        notes, self._small = self._small, []
        room_bytes = _BULK_BYTES_PER_FRAME
        while self._bulk and room_bytes > 0:
            note = self._bulk.popleft()
            notes.append(note)
            room_bytes -= len(note.envelope.body)
        if not notes:
            return False
        self._unwritten.release()
        self._encode_into(notes, self._frame, _LENGTH.size)
        _LENGTH.pack_into(self._frame, 0, len(self._frame))
        self._unwritten = memoryview(self._frame)
        return True

    def _read(self) -> None:
        notes: list[Incoming] = []
        read_bytes = 0
        ended = False
        while read_bytes < _MAX_BYTES_PER_TURN and not ended:
            try:
                count = self._sock.recv_into(self._inbox[self._filled :])
            except BlockingIOError:
                break
            except OSError:
                count = 0
            ended = not count
            read_bytes += count
            self._filled += count
            self._take_frames(notes)
        if notes:
            self._receive(notes)
        if ended:
            self.close()

    def _take_frames(self, notes: list[Incoming]) -> None:
        inbox, start, next_frame_bytes = self._inbox, 0, 0
        while self._filled - start >= _LENGTH.size:
            (frame_bytes,) = _LENGTH.unpack_from(inbox, start)
            if start + frame_bytes > self._filled:
                next_frame_bytes = frame_bytes
                break
            notes += self._decode(inbox[start + _LENGTH.size : start + frame_bytes])
            start += frame_bytes
        if next_frame_bytes > len(inbox):
            self._inbox = memoryview(bytearray(next_frame_bytes))
        if start or self._inbox is not inbox:
            self._filled -= start
            self._inbox[: self._filled] = inbox[start : start + self._filled]


def _widen(sock: socket.socket) -> None:
    """Linux cuts the size down to its own limit, where macOS refuses it."""
    for size_bytes in (_SOCKET_BUFFER_BYTES, _SOCKET_BUFFER_BYTES // 8):
        with suppress(OSError):
            sock.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, size_bytes)
            sock.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, size_bytes)
            return
