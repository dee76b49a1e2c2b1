"""The authorities that the crawler trusts, which are the usual roots and the crawl's own, and OpenSSL's settings."""

import os
import tempfile
from functools import cache
from pathlib import Path
from typing import IO

import certifi
import pycurl

from crawler.download.transfer import FetchError
from crawler.reasons import Fault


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


@cache
def allow_legacy_servers() -> None:
    """Browsers connect to servers without secure renegotiation (RFC 5746), and OpenSSL 3 refuses to.

    libcurl has no option for it and reads no settings of OpenSSL's, so they are handed to the OpenSSL in pycurl's
    wheel. A pycurl that was built on the system's OpenSSL keeps the system's policy.
    """
    import ctypes

    package = Path(pycurl.__file__).parent
    for library in [*package.parent.glob("pycurl.libs/libcrypto*"), *package.glob(".dylibs/libcrypto*")]:
        settings = os.fsencode(Path(__file__).with_name("openssl.txt"))
        ctypes.CDLL(str(library)).CONF_modules_load_file(settings, None, ctypes.c_ulong(0))


@cache
def _joined(roots: str, ca_pem: str) -> IO[bytes]:
    # A file without a name is not left behind by a killed process, nor removed under a living one.
    create = tempfile.TemporaryFile if os.path.isdir("/proc/self/fd") else tempfile.NamedTemporaryFile
    content = Path(roots).read_bytes() + b"\n" + ca_pem.removeprefix("\ufeff").encode()
    file: IO[bytes] = create()
    file.write(content)
    file.flush()
    return file
