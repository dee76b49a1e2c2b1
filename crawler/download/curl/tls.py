"""The authorities that both fetchers trust: the usual roots, and the crawl's own."""

import os
import ssl
import tempfile
from functools import cache, lru_cache
from pathlib import Path
from typing import IO

import certifi

from crawler.download.transfer import FetchError
from crawler.reasons import Fault

ClientCertificate = str | tuple[str, str] | None


def bundle_path(ca_pem: str) -> str:
    """One file of all trusted authorities. libcurl keeps a parsed store only if it came from a single file."""
    roots = os.environ.get("SSL_CERT_FILE") or certifi.where()
    if not ca_pem:
        return roots
    try:
        name = _joined(roots, ca_pem).name
    except OSError as error:
        raise FetchError(Fault.CONNECT, f"could not gather the trusted authorities: {error}") from error
    return name if isinstance(name, str) else f"/proc/self/fd/{name}"


def context(ca_pem: str, client_certificate: ClientCertificate = None) -> ssl.SSLContext:
    try:
        return _context(bundle_path(ca_pem), client_certificate)
    except OSError as error:
        raise FetchError(Fault.CERTIFICATE, f"could not load certificates: {error}") from error


@cache
def _joined(roots: str, ca_pem: str) -> IO[bytes]:
    # A file without a name is not left behind by a killed process, nor removed under a living one.
    create = tempfile.TemporaryFile if os.path.isdir("/proc/self/fd") else tempfile.NamedTemporaryFile
    content = Path(roots).read_bytes() + b"\n" + ca_pem.removeprefix("\ufeff").encode()
    file: IO[bytes] = create()
    file.write(content)
    file.flush()
    return file


@lru_cache(maxsize=16)
def _context(bundle: str, client_certificate: ClientCertificate) -> ssl.SSLContext:
    made = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    made.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # As in libcurl, a trusted certificate need not be a root.
    made.load_verify_locations(bundle)
    if isinstance(client_certificate, str):
        made.load_cert_chain(client_certificate)
    elif client_certificate:
        made.load_cert_chain(*client_certificate)
    return made
