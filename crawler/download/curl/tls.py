"""The authorities that the crawler trusts: the usual roots, and the crawl's own."""

import os
import tempfile
from functools import cache
from pathlib import Path
from typing import IO

import certifi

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
def _joined(roots: str, ca_pem: str) -> IO[bytes]:
    # A file without a name is not left behind by a killed process, nor removed under a living one.
    create = tempfile.TemporaryFile if os.path.isdir("/proc/self/fd") else tempfile.NamedTemporaryFile
    content = Path(roots).read_bytes() + b"\n" + ca_pem.removeprefix("\ufeff").encode()
    file: IO[bytes] = create()
    file.write(content)
    file.flush()
    return file
