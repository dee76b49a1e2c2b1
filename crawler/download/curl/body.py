"""Bodies that wait for their taker: in memory within one budget for the process, and past it on disk."""

import os
import tempfile
import threading
from typing import IO

MEMORY_BUDGET_BYTES = 128 * 2**20
BLOCK_BYTES = 64 * 2**10
"""A body's last, partial block is outside the budget, so a small page never touches the spool."""


class Spool:
    """Keeps blocks of bodies. All that overflow share one temporary file, so they use up no file descriptors."""

    def __init__(self, budget_bytes: int = MEMORY_BUDGET_BYTES) -> None:
        self.free_bytes = budget_bytes
        self._file: IO[bytes] | None = None
        self._file_bytes = 0
        self._free_offsets: list[int] = []
        self._lock = threading.RLock()  # The garbage collector may release a body while this thread holds the lock.

    def keep(self, block: bytes) -> bytes | int:
        """Return the block itself, or its offset in the file. Raises `OSError` if the disk is full."""
        with self._lock:
            if self.free_bytes >= BLOCK_BYTES:
                self.free_bytes -= BLOCK_BYTES
                return block
            if self._free_offsets:
                offset = self._free_offsets.pop()
            else:
                offset = self._file_bytes
                self._file_bytes += BLOCK_BYTES
            try:
                self._file = self._file or tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
                written = 0
                while written < BLOCK_BYTES:
                    written += os.pwrite(self._file.fileno(), block[written:], offset + written)
            except OSError:
                self.release([offset])
                raise
            return offset

    def read(self, kept: bytes | int) -> bytes:
        if isinstance(kept, bytes):
            return kept
        assert self._file
        return os.pread(self._file.fileno(), BLOCK_BYTES, kept)

    def release(self, blocks: list[bytes | int]) -> None:
        offsets = [kept for kept in blocks if isinstance(kept, int)]
        with self._lock:
            self.free_bytes += (len(blocks) - len(offsets)) * BLOCK_BYTES
            self._free_offsets += offsets
            if self._file and len(self._free_offsets) * BLOCK_BYTES == self._file_bytes:
                file, self._file, self._file_bytes, self._free_offsets = self._file, None, 0, []
                file.close()


shared_spool = Spool()


class _Blocks(list[bytes | int]):
    """Gives its room back when it is dropped, so a body that nobody takes leaks nothing."""

    def __init__(self, spool: Spool) -> None:
        self.spool = spool

    def __del__(self) -> None:
        self.spool.release(self)


class SpooledBody:
    """A body as it arrives, with all but its last block in the shared spool."""

    __slots__ = ("_blocks", "_tail", "size")

    def __init__(self) -> None:
        self.size = 0
        self._tail = bytearray()
        self._blocks: _Blocks | None = None

    def write(self, data: bytes) -> None:
        self.size += len(data)
        tail = self._tail
        tail += data
        while len(tail) >= BLOCK_BYTES:
            if self._blocks is None:
                self._blocks = _Blocks(shared_spool)
            self._blocks.append(self._blocks.spool.keep(bytes(memoryview(tail)[:BLOCK_BYTES])))
            del tail[:BLOCK_BYTES]

    def peek(self) -> bytes:
        if self._blocks is None:
            return bytes(self._tail)
        return b"".join([*map(self._blocks.spool.read, self._blocks), self._tail])

    def take(self) -> bytes:
        data = self.peek()
        self._blocks = None
        self._tail.clear()
        return data
