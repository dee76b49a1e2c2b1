"""Content codings. Input is unpacked a slice at a time, so a bomb is stopped a few megabytes past the limit."""

import threading
from collections.abc import Callable, Generator, Iterator

import brotli  # type: ignore[import-untyped]
import deflate
import zstandard
from zlib_ng import zlib_ng as zlib

MAX_STACKED_CODINGS = 4
GZIP_MAGIC = b"\x1f\x8b\x08"

_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
_ZSTD_SKIPPABLE_MAGIC_END = b"\x2a\x4d\x18"
_DEFLATE_SLICE_BYTES = 4096  # grows 1,032 times at most
_ZSTD_SLICE_BYTES = 256  # grows 32,768 times at most
_BROTLI_PIECE_BYTES = 2**16


class TooLarge(Exception):
    """The data unpacks to more than the limit."""


class Corrupt(Exception):
    """The data is damaged, cut short or not in the coding that it claims."""


class _Zstd(threading.local):
    """Contexts are costly to make and unsafe to share between threads."""

    def __init__(self) -> None:
        self.compressor = zstandard.ZstdCompressor(level=1)
        self.decompressor = zstandard.ZstdDecompressor()


_zstd = _Zstd()


def unpack(body: bytes, encoding: str, max_bytes: int) -> bytes:
    """The body without its coding: empty, `gzip`, `deflate`, `br` or `zstd`."""
    if encoding == "zstd" and (whole := _single_zstd_frame(body, max_bytes)):
        return whole
    if encoding == "gzip" and (whole := _single_gzip_member(body, max_bytes)):
        return whole
    pieces, size = [], 0
    for piece in _pieces(body, encoding):
        size += len(piece)
        if size > max_bytes:
            raise TooLarge(f"unpacks to more than {max_bytes} bytes")
        pieces.append(piece)
    return b"".join(pieces)


def peek(body: bytes, encoding: str, size: int) -> bytes:
    """Up to `size` first bytes of the unpacked body: as many as can be read."""
    start = b""
    try:
        for piece in _pieces(body, encoding):
            start += piece[: size - len(start)]
            if len(start) >= size:
                break
    except Corrupt:
        pass
    return start


def for_travel(body: bytes, content_encoding_header: str, max_bytes: int) -> tuple[bytes, str]:
    """The body in exactly one known coding, and that coding. Only stacked codings can raise."""
    names = (name.strip().removeprefix("x-") for name in content_encoding_header.lower().split(","))
    codings = [name for name in names if name in _DECODERS]
    if not codings:
        return _zstd.compressor.compress(body), "zstd"
    if len(codings) > MAX_STACKED_CODINGS:
        raise Corrupt(f"more than {MAX_STACKED_CODINGS} content codings")
    while len(codings) > 1:
        # Servers also send the header twice for a body that they packed once.
        if codings[-1] == codings[-2] == "gzip" and peek(body, "gzip", len(GZIP_MAGIC)) != GZIP_MAGIC:
            codings.pop()
        else:
            body = unpack(body, codings.pop(), max_bytes)
    return body, codings[0]


def _pieces(body: bytes, encoding: str) -> Iterator[bytes]:
    if not encoding or not body:
        yield body
    elif encoding not in _DECODERS:
        raise Corrupt(f"unknown content coding {encoding!r}")
    else:
        try:
            yield from _DECODERS[encoding](body)
        except (zlib.error, brotli.error, zstandard.ZstdError) as error:  # type: ignore[misc]
            raise Corrupt(f"damaged {encoding} data") from error


def _inflate(body: bytes, at: int) -> Generator[bytes, None, tuple[int, int]]:
    """Unpack the raw deflate stream at an offset. Returns where it ends, and its CRC-32.

    zlib is not given the wrappers, since it cannot tell a missing trailer, which browsers forgive, from a cut stream.
    """
    stream, checksum = zlib.decompressobj(-zlib.MAX_WBITS), 0
    while not stream.eof:
        if not (part := body[at : at + _DEFLATE_SLICE_BYTES]):
            raise Corrupt("compressed data is cut short")
        at += len(part)
        piece = stream.decompress(part)
        checksum = zlib.crc32(piece, checksum)
        yield piece
    return at - len(stream.unused_data), checksum


def _gzip_header_end(body: bytes, at: int) -> int:
    """RFC 1952, section 2.3."""
    flags = int.from_bytes(body[at + 3 : at + 4])
    at += 10
    if flags & 4:
        at += 2 + int.from_bytes(body[at : at + 2], "little")
    for text_field in (8, 16):
        if flags & text_field:
            at = body.find(0, at) + 1 or len(body)
    return at + (flags & 2)


def _gzip_pieces(body: bytes) -> Iterator[bytes]:
    if not body.startswith(GZIP_MAGIC):
        raise Corrupt("not gzip data")
    at = 0
    while body.startswith(GZIP_MAGIC, at):
        at, checksum = yield from _inflate(body, _gzip_header_end(body, at))
        if len(body) >= at + 8 and body[at : at + 4] != checksum.to_bytes(4, "little"):
            raise Corrupt("damaged gzip data")
        at += 8


def _single_gzip_member(body: bytes, max_bytes: int) -> bytes | None:
    """The quick way for a sound body, whose last bytes state its size. libdeflate takes half the time of zlib-ng."""
    if not 0 < (size := int.from_bytes(body[-4:], "little")) <= max_bytes:
        return None
    try:
        whole = bytes(deflate.gzip_decompress(body, size))
    except (deflate.DeflateError, ValueError):
        return None
    # It stops after the first member without a word, so that member's trailer has to be the body's end.
    trailer = deflate.crc32(whole).to_bytes(4, "little") + len(whole).to_bytes(4, "little")
    return whole if body.find(trailer) == len(body) - len(trailer) else None


def _deflate_pieces(body: bytes) -> Iterator[bytes]:
    if body.startswith(GZIP_MAGIC):
        return _gzip_pieces(body)
    has_zlib_header = body[0] & 0x8F == 8 and int.from_bytes(body[:2]) % 31 == 0
    return _inflate(body, 2 if has_zlib_header else 0)


def _brotli_pieces(body: bytes) -> Iterator[bytes]:
    stream = brotli.Decompressor()
    yield stream.process(body, output_buffer_limit=_BROTLI_PIECE_BYTES)
    while not stream.is_finished():
        if not (piece := stream.process(b"", output_buffer_limit=_BROTLI_PIECE_BYTES)):
            raise Corrupt("compressed data is cut short")
        yield piece


def _single_zstd_frame(body: bytes, max_bytes: int) -> bytes | None:
    """The quick way for a frame that states its size, as those of `for_travel` do."""
    try:
        if 0 < zstandard.frame_content_size(body) <= max_bytes:
            return _zstd.decompressor.decompress(body, allow_extra_data=False)
    except zstandard.ZstdError:
        pass
    return None


def _zstd_pieces(body: bytes) -> Iterator[bytes]:
    at = 0
    while at == 0 or body.startswith(_ZSTD_MAGIC, at) or body.startswith(_ZSTD_SKIPPABLE_MAGIC_END, at + 1):
        frame = _zstd.decompressor.decompressobj()
        while not frame.eof:
            if not (part := body[at : at + _ZSTD_SLICE_BYTES]):
                raise Corrupt("compressed data is cut short")
            at += len(part)
            if piece := frame.decompress(part):
                yield piece
        at -= len(frame.unused_data)


_DECODERS: dict[str, Callable[[bytes], Iterator[bytes]]] = {
    "gzip": _gzip_pieces,
    "deflate": _deflate_pieces,
    "br": _brotli_pieces,
    "zstd": _zstd_pieces,
}
