"""The shared rules, without a network."""

import subprocess
import sys
from ipaddress import IPv4Address, IPv6Address

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawler.download import guard
from crawler.download.curl.body import BLOCK_BYTES, Spool
from crawler.download.curl.receiver import Dechunker
from crawler.messages import FetchRules

PRIVATE = """0.0.0.0 0.1.2.3 10.1.2.3 100.64.0.1 127.9.9.9 169.254.1.1 172.31.255.255 192.0.0.100 192.168.1.1 198.19.0.1
203.0.113.1 224.0.0.1 255.255.255.255 :: ::1 ::10.0.0.1 fe80::1%eth0 fec0::1 fd00::1 ff02::1 2001::1 2001:db8::1
64:ff9b:1::1 100::1""".split()  # noqa: SIM905


@pytest.mark.parametrize("address", PRIVATE)
def test_private_addresses_are_refused(address):
    assert not guard.allows(FetchRules(), address, 80)


@pytest.mark.parametrize(
    "address", ["1.1.1.1", "172.32.0.1", "100.128.0.1", "223.5.5.5", "2606:4700::1", "2001:200::1"]
)
def test_public_addresses_are_allowed(address):
    assert guard.allows(FetchRules(), address, 80)


@given(st.ip_addresses(v=4) | st.sampled_from([IPv4Address(text) for text in PRIVATE if ":" not in text]))
def test_an_ipv4_address_is_judged_the_same_inside_ipv6(address):
    forms = [f"::ffff:{address}", f"64:ff9b::{address}", str(IPv6Address(b"\x20\x02" + address.packed + bytes(10)))]
    assert {guard.allows(FetchRules(), form, 80) for form in forms} == {guard.allows(FetchRules(), str(address), 80)}


def test_exceptions():
    endpoints = (("192.168.1.1", 81), ("localhost", 82), ("169.254.1.1", 83), ("fe80::1", 83), ("site.test", 84))
    rules = FetchRules(allowed_networks=("10.1.0.5/16",), allowed_endpoints=endpoints)
    for endpoint in [("10.1.9.9", 1), ("::ffff:10.1.9.9", 1), ("192.168.1.1", 81), ("127.0.0.1", 82), ("::1", 82)]:
        assert guard.allows(rules, *endpoint)
    for endpoint in [("10.2.0.1", 1), ("192.168.1.1", 82), ("169.254.1.1", 83), ("fe80::1", 83), ("127.0.0.1", 84)]:
        assert not guard.allows(rules, *endpoint)


@given(st.lists(st.binary(min_size=1)), st.integers(1, 50))
def test_chunking_is_undone_however_the_bytes_arrive(chunks, step):
    sent = b"".join(b"%X\r\n%b\r\n" % (len(chunk), chunk) for chunk in chunks) + b"0\r\nX: 1\r\n\r\n"
    dechunker = Dechunker()
    assert b"".join(dechunker.feed(sent[at : at + step]) for at in range(0, len(sent), step)) == b"".join(chunks)
    assert dechunker.done


@given(st.lists(st.integers(0, 7), max_size=30))
def test_the_spool_never_mixes_up_blocks(keys):
    spool, held = Spool(2 * BLOCK_BYTES), {}
    for key in [*keys, *range(8), *range(8)]:
        block = bytes([key]) * BLOCK_BYTES
        if key in held:
            assert spool.read(held[key]) == block
            spool.release([held.pop(key)])
        else:
            held[key] = spool.keep(block)
    spool.release(list(held.values()))
    assert spool.free_bytes == 2 * BLOCK_BYTES


@pytest.mark.parametrize(("hard", "expected"), [(1024, "224 74"), (2048, "480 128")])
def test_capacity_follows_the_limit_on_open_files(hard, expected):
    script = f"""import resource
resource.setrlimit(resource.RLIMIT_NOFILE, (256, {hard}))
from crawler.download.open_files import *
print(curl_capacity(), thread_capacity())"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == expected
