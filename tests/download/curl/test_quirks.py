"""Servers that a browser reaches, and that libcurl by itself does not."""

import socket
import ssl
import subprocess

import pytest
import trustme
from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding, pkcs7

from crawler.reasons import Fault
from tests.support import proxies
from tests.support.parts import need_program
from tests.support.wire import reply


class Chain:
    """A root, two intermediates and a site's certificate. Each names the URL of the one above it."""

    def __init__(self, folder, base_url, upper="CA:TRUE"):
        self.folder = folder
        self._issue("root", None, "CA:TRUE")
        self._issue("upper", "root", upper)
        self._issue("lower", "upper", "CA:TRUE", base_url)
        self._issue("leaf", "lower", "CA:FALSE", base_url)
        self.root = (folder / "root.pem").read_text()

    def _issue(self, name, signer, authority, base_url=None):
        words = f"req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN={name}".split()
        words += f"-keyout {name}.key -out {name}.pem -addext basicConstraints=critical,{authority}".split()
        words += ["-addext", "subjectAltName=IP:127.0.0.1" if name == "leaf" else "keyUsage=critical,keyCertSign"]
        if signer:
            words += ["-CA", f"{signer}.pem", "-CAkey", f"{signer}.key"]
        if base_url:
            words += ["-addext", f"authorityInfoAccess=caIssuers;URI:{base_url}{signer}"]
        subprocess.run([need_program("openssl"), *words], cwd=self.folder, check=True, capture_output=True)

    def configure_cert(self, context):
        context.load_cert_chain(self.folder / "leaf.pem", self.folder / "leaf.key")

    def encoded(self, name, form):
        certificate = x509.load_pem_x509_certificate((self.folder / f"{name}.pem").read_bytes())
        if form == "pkcs7":
            return pkcs7.serialize_certificates([certificate], Encoding.DER)
        return certificate.public_bytes(getattr(Encoding, form))


@pytest.fixture
def incomplete(serve, tmp_path):
    def make(form="DER", **options):
        issuer = serve(lambda heard: reply(chain.encoded(heard.target[1:], form)))
        chain = Chain(tmp_path, issuer.url, **options)
        return serve(reply(), chain), issuer, chain.root

    return make


@pytest.mark.parametrize("form", ["DER", "PEM", "pkcs7"])
def test_missing_intermediates_are_fetched_once_and_for_that_crawl_alone(driver, incomplete, form):
    site, issuer, root = incomplete(form)
    assert [driver.get(site.url, ca_pem=root, headers=(("Cookie", "a=1"),)).status for _ in range(3)] == [200] * 3
    assert [heard.target for heard in issuer.heard] == ["/lower", "/upper"]
    assert not any("cookie" in heard.headers for heard in issuer.heard)
    assert driver.get(site.url).fault is Fault.CERTIFICATE
    assert len(site.heard) == 3


def test_they_are_fetched_through_the_proxy(driver, incomplete, tmp_path):
    site, issuer, root = incomplete()
    with proxies.tinyproxy(tmp_path) as proxy:
        assert [each.status for each in driver.get_all([site.url] * 4, ca_pem=root, proxy=proxy.url)] == [200] * 4
    assert all("tinyproxy" in heard.headers["via"] for heard in issuer.heard)


def test_what_is_fetched_is_no_authority(driver, incomplete, ca_pem, tmp_path):
    site, issuer, root = incomplete(upper="CA:FALSE")
    assert driver.get(site.url, ca_pem=root).fault is Fault.CERTIFICATE
    issuer.answer = reply(b"".join((tmp_path / f"{name}.pem").read_bytes() for name in ("lower", "upper", "root")))
    assert driver.get(site.url, ca_pem=ca_pem).fault is Fault.CERTIFICATE
    assert site.heard == []


def test_the_guard_holds_for_the_issuers_address(driver, incomplete):
    site, issuer, root = incomplete()
    failure = driver.get(site.url, ca_pem=root, allowed_networks=(), allowed_endpoints=(("127.0.0.1", site.port),))
    assert (failure.fault, issuer.accepted) == (Fault.CERTIFICATE, 0)


def test_an_issuer_that_is_down_is_no_final_verdict_and_rubbish_is(driver, incomplete):
    site, issuer, root = incomplete()
    working, issuer.answer = issuer.answer, reply(status=503)
    assert driver.get(site.url, ca_pem=root).fault.transient
    issuer.answer = reply(b"\x30\x03not a certificate")
    assert driver.get(site.url, ca_pem=root).fault is Fault.CERTIFICATE
    issuer.answer = working
    assert driver.get(site.url, ca_pem=root).status == 200


class ShortDhKey:
    """TLS as a server does it that prefers Diffie-Hellman, with a key of 1,024 bits, whenever a client offers that."""

    def __init__(self, usual, certificate):
        self._usual = usual
        der = ssl.PEM_cert_to_DER_cert(certificate.cert_chain_pems[0].bytes().decode())
        messages = {
            2: b"\3\3" + bytes(33) + b"\0\x9e\0" + sized(b"\xff\1\0\1\0"),
            11: sized(sized(der, 3), 3),
            12: sized(b"\xff" * 128) + sized(b"\2") + sized(b"\3"),
        }
        self._flight = b"".join(b"\x16\3\3" + sized(bytes([kind]) + sized(body, 3)) for kind, body in messages.items())

    def wrap_socket(self, connection, **options):
        suites = connection.recv(2**14, socket.MSG_PEEK)[76:]
        if b"\0\x9e" not in [suites[at : at + 2] for at in range(2, 2 + int.from_bytes(suites[:2]), 2)]:
            return self._usual.wrap_socket(connection, **options)
        connection.sendall(self._flight)
        while connection.recv(2**14):
            pass
        raise ConnectionError


def sized(data, width=2):
    return len(data).to_bytes(width) + data


def test_a_short_dh_key(driver, serve, authority, ca_pem):
    certificate = authority.issue_cert("127.0.0.1", key_type=trustme.KeyType.RSA)
    site = serve(reply(), certificate)
    site.tls = ShortDhKey(site.tls, certificate)
    assert driver.get(site.url, ca_pem=ca_pem).status == 200
    assert (site.accepted, len(site.heard)) == (2, 1)
    assert driver.get(site.url).fault is Fault.CERTIFICATE


def test_the_handshake_goes_on_with_a_server_that_has_no_secure_renegotiation(driver, serve):
    """Such a server's hello has no extension. This one then sends an alert, which only a client that went on reads."""
    hello = b"\3\3" + bytes(32) + b"\0" + b"\xc0\x2f" + b"\0"
    internal_error = b"\x15\3\3\0\2\2\x50"
    site = serve([b"\x16\3\3\0%c\2\0\0%c%b" % (len(hello) + 4, len(hello), hello) + internal_error])
    assert "alert internal error" in driver.get(site.url.replace("http", "https")).detail
