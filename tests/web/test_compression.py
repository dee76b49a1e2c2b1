import contextlib
import gzip
import io
import random
import tracemalloc
import zlib

import brotli
import pytest
import zstandard
from hypothesis import given, settings
from hypothesis import strategies as st

from crawler.web.compression import Corrupt, TooLarge, for_travel, peek, unpack

PAGE = random.Random(0).randbytes(50_000).hex().encode()
LIMIT = 2**20


def named_gzip(data):
    output = io.BytesIO()
    with gzip.GzipFile("page.html", "wb", 1, output) as file:
        file.write(data)
    return output.getvalue()


PACKERS = {
    "gzip": ("gzip", named_gzip),
    "zlib": ("deflate", lambda data: zlib.compress(data, 1)),
    "raw deflate": ("deflate", lambda data: zlib.compress(data, 1, wbits=-15)),
    "br": ("br", lambda data: brotli.compress(data, quality=2)),
    "zstd": ("zstd", zstandard.compress),
    "streamed zstd": ("zstd", zstandard.ZstdCompressor(write_content_size=False).compress),
}
every_coding = pytest.mark.parametrize(("encoding", "pack"), PACKERS.values(), ids=PACKERS)


@every_coding
def test_the_limit_is_exact(encoding, pack):
    assert unpack(pack(PAGE), encoding, len(PAGE)) == PAGE
    assert unpack(pack(b""), encoding, 0) == unpack(b"", encoding, 0) == b""
    with pytest.raises(TooLarge):
        unpack(pack(PAGE), encoding, len(PAGE) - 1)


def test_a_plain_body_has_the_limit_too():
    assert unpack(PAGE, "", LIMIT) == PAGE
    with pytest.raises(TooLarge):
        unpack(PAGE, "", 10)


@every_coding
def test_a_bomb_is_stopped_in_bounded_memory(encoding, pack):
    bomb = pack(bytes(48 * LIMIT))
    tracemalloc.start()
    try:
        assert peek(bomb, encoding, 10) == bytes(10)
        with pytest.raises(TooLarge):
            unpack(bomb, encoding, LIMIT)
        assert tracemalloc.get_traced_memory()[1] < 24 * LIMIT
    finally:
        tracemalloc.stop()


@every_coding
@pytest.mark.parametrize("kept", [1, 5, 20_000, -9])
def test_a_cut_stream_is_corrupt(encoding, pack, kept):
    cut = pack(PAGE)[:kept]
    with pytest.raises(Corrupt):
        unpack(cut, encoding, LIMIT)
    assert PAGE.startswith(peek(cut, encoding, 100))


@pytest.mark.parametrize(
    ("encoding", "body"),
    [
        ("gzip", gzip.compress(b"one ") + named_gzip(b"two")),
        ("gzip", gzip.compress(b"one two") + b"\n<!-- cached -->"),
        ("gzip", gzip.compress(b"one two")[:-8]),
        ("deflate", zlib.compress(b"one two")[:-4]),
        ("deflate", gzip.compress(b"one two")),
        ("zstd", zstandard.compress(b"one ") + b"\x50\x2a\x4d\x18\x01\0\0\0x" + zstandard.compress(b"two")),
        ("zstd", zstandard.compress(b"one two") + b"\n"),
    ],
    ids=["members", "junk", "no trailer", "no checksum", "gzip as deflate", "frames", "zstd junk"],
)
def test_sloppy_but_whole_streams(encoding, body):
    assert unpack(body, encoding, LIMIT) == b"one two"


def test_a_wrong_checksum_is_corrupt():
    with pytest.raises(Corrupt):
        unpack(gzip.compress(b"one two", 0).replace(b"two", b"too"), "gzip", LIMIT)


@pytest.mark.parametrize(
    ("header", "body", "encoding"),
    [
        ("", PAGE, "zstd"),
        ("identity", PAGE, "zstd"),
        ("UTF-8", PAGE, "zstd"),
        (" X-GZIP ", gzip.compress(PAGE), "gzip"),
        ("deflate, identity, gzip", gzip.compress(zlib.compress(PAGE)), "deflate"),
        ("gzip, gzip", gzip.compress(gzip.compress(PAGE)), "gzip"),
        ("gzip, gzip", gzip.compress(PAGE), "gzip"),
    ],
    ids=["none", "identity", "unknown", "x-gzip", "stacked", "twice", "said twice"],
)
def test_a_body_travels_in_one_coding(header, body, encoding):
    packed, coding = for_travel(body, header, LIMIT)
    assert (unpack(packed, coding, LIMIT), coding) == (PAGE, encoding)


def test_a_packed_body_travels_untouched_and_a_stack_is_bounded():
    assert for_travel(b"as it came", "br", LIMIT) == (b"as it came", "br")
    with pytest.raises(TooLarge):
        for_travel(gzip.compress(PAGE), "br, gzip", 100)
    with pytest.raises(Corrupt):
        for_travel(PAGE, "gzip," * 5, LIMIT)


@every_coding
@settings(derandomize=True, deadline=None)
@given(st.binary(), st.integers(0, 40), st.binary())
def test_damaged_data_raises_only_our_errors(encoding, pack, data, at, junk):
    whole = pack(data)
    assert unpack(whole, encoding, LIMIT) == data
    body = whole[:at] + junk + whole[at + 1 :]
    assert len(peek(body, encoding, 16)) <= 16
    with contextlib.suppress(Corrupt, TooLarge):
        assert len(unpack(body, encoding, 50)) <= 50


@pytest.mark.parametrize("second", [b"ab", b"cd", b"cde"])
def test_gzip_members_of_any_sizes_are_all_read(second):
    assert unpack(gzip.compress(b"ab", mtime=0) + gzip.compress(second, mtime=0), "gzip", 100) == b"ab" + second
