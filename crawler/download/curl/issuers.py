"""Completing a site's chain of certificates as a browser does, from the `caIssuers` URLs in them (RFC 5280, 4.2.2.1).

What is fetched is no authority. It is used only if it leads from the site's certificate to a trusted root.
"""

import re
import warnings
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import lru_cache
from ipaddress import ip_address
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding, pkcs7
from cryptography.x509 import verification

from crawler.download.fetcher import Failure, Response
from crawler.download.transfer import FetchError
from crawler.messages import REDIRECT_STATUSES
from crawler.reasons import Fault
from crawler.web.urls import normalize

MAX_FETCHES = 5

_PEM = re.compile(rb"-----BEGIN CERTIFICATE-----.*?-----END CERTIFICATE-----", re.S)
_UNREADABLE = (ValueError, x509.InvalidVersion, x509.DuplicateExtension, x509.UnsupportedGeneralNameType)


async def complete_chain(
    host: str, presented: bytes, bundle_path: str, fetch: Callable[[str], Awaitable[Response | Failure]]
) -> bytes:
    """The certificates above the site's own, as PEM, or nothing. Raises `FetchError` if a later try may do better."""
    if not (certificates := _read(presented)):
        return b""
    urls = [url for each in certificates for url in _issuer_urls(each)]
    asked: set[str] = set()
    trouble = ""
    while not (chain := _verified(host, certificates, bundle_path)) and urls and len(asked) < MAX_FETCHES:
        # Only http, as in browsers: https would need a chain of its own.
        url = normalize(urls.pop(0))
        if url is None or url in asked or not url.startswith("http:"):
            continue
        asked.add(url)
        answer = await fetch(url)
        if isinstance(answer, Failure):
            trouble = str(answer.fault) if answer.fault.transient else trouble
        elif answer.status in REDIRECT_STATUSES:
            urls += [value for name, value in answer.headers() if name.lower() == "location"]
        elif answer.status >= 500 or answer.status == 429:
            trouble = f"http {answer.status}"
        else:
            found = _read(answer.body.take())
            certificates += found
            urls += [url for each in found for url in _issuer_urls(each)]
    if trouble and not chain:
        raise FetchError(Fault.CONNECT, f"it sends no intermediate certificate, and fetching that failed: {trouble}")
    return b"".join(each.public_bytes(Encoding.PEM) for each in chain[1:])


def _verified(host: str, certificates: list[x509.Certificate], bundle_path: str) -> list[x509.Certificate]:
    # libcurl checks the site's own certificate again, by the same rules as for any site.
    own = verification.ExtensionPolicy.permit_all().require_present(
        x509.SubjectAlternativeName, verification.Criticality.AGNOSTIC, None
    )
    authorities = verification.ExtensionPolicy.webpki_defaults_ca()
    try:
        policy = verification.PolicyBuilder().store(_roots(bundle_path))
        policy = policy.extension_policies(ca_policy=authorities, ee_policy=own)
        return policy.build_server_verifier(_subject(host)).verify(certificates[0], certificates[1:])
    except (verification.VerificationError, OSError, *_UNREADABLE):
        return []


def _subject(host: str) -> x509.DNSName | x509.IPAddress:
    try:
        return x509.IPAddress(ip_address(host))
    except ValueError:
        return x509.DNSName(host.removesuffix("."))


@lru_cache(maxsize=16)
def _roots(bundle_path: str) -> verification.Store:
    return verification.Store(_read(Path(bundle_path).read_bytes()))


def _read(data: bytes) -> list[x509.Certificate]:
    """Authorities publish DER, PKCS #7 or PEM."""
    found: list[x509.Certificate] = []
    with warnings.catch_warnings(action="ignore"):  # Some roots have a serial number that is no longer allowed.
        for pem in _PEM.findall(data):
            with suppress(*_UNREADABLE):
                found.append(x509.load_pem_x509_certificate(pem))
        with suppress(*_UNREADABLE):
            return found or [x509.load_der_x509_certificate(data)]
        with suppress(Exception):
            return pkcs7.load_der_pkcs7_certificates(data)
    return []


def _issuer_urls(certificate: x509.Certificate) -> list[str]:
    try:
        access = certificate.extensions.get_extension_for_class(x509.AuthorityInformationAccess).value
    except (x509.ExtensionNotFound, *_UNREADABLE):
        return []
    return [
        each.access_location.value
        for each in access
        if each.access_method == x509.oid.AuthorityInformationAccessOID.CA_ISSUERS
        and isinstance(each.access_location, x509.UniformResourceIdentifier)
    ]
