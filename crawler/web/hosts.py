"""Host names: patterns, twins and registrable domains."""

from collections.abc import Mapping
from functools import cache
from typing import TYPE_CHECKING

from crawler.errors import UsageError
from crawler.web.urls import host_of, normalize

if TYPE_CHECKING:
    from publicsuffixlist import PublicSuffixList

_DOMAIN_MARKETS = (
    *(".sedo.com", ".dan.com", ".afternic.com", ".hugedomains.com", ".buydomains.com", ".domainmarket.com"),
    *(".forsale.godaddy.com", ".domains.atom.com", ".4.cn"),
)


def parse_pattern(text: str) -> str:
    """`*`, `*.example.org` or one host, in the spelling that URLs have. A URL stands for its host."""
    text = text.strip()
    if text == "*":
        return text
    prefix, name = ("*.", text.partition(".")[2]) if text.startswith(("*.", ".")) else ("", text)
    if "://" not in name:
        name = f"http://[{name}]" if name.count(":") > 1 and "[" not in name else f"http://{name}"
    url = normalize(name)
    if url is None or any(char in host_of(url) for char in "*,;"):
        raise UsageError(f"{text!r} is not a host name or a pattern such as *.example.org")
    return prefix + host_of(url)


def best_pattern(rules: Mapping[str, object], host: str) -> str | None:
    """The most specific of the rules' patterns that covers the host. `*.example.org` covers `example.org` too."""
    if not rules:
        return None
    if host in rules:
        return host
    while host:
        if f"*.{host}" in rules:
            return f"*.{host}"
        host = host.partition(".")[2]
    return "*" if "*" in rules else None


def without_www(host: str) -> str:
    return host.removeprefix("www.")


def site_of(url: str) -> str:
    """The host and any port, which both schemes and the `www.` twin share."""
    return without_www(url.split("/", 3)[2])


def twin_of(host: str) -> str:
    """The same site's other name: with `www.`, or without."""
    return without_www(host) if host.startswith("www.") else f"www.{host}"


def is_address(host: str) -> bool:
    """For a host from a normalised URL, where only an address can end in a number."""
    return ":" in host or host.rpartition(".")[2].isdigit()


def registrable_domain(host: str) -> str:
    """`example.co.uk` for `shop.example.co.uk`; the host itself where it has no such domain."""
    return host if is_address(host) else _suffixes(host).privatesuffix(host) or host


def has_known_suffix(host: str) -> bool:
    """Whether the host ends in a real top-level domain."""
    return _suffixes(host).publicsuffix(host, accept_unknown=False) is not None


def is_public_suffix(name: str) -> bool:
    """Whether the Public Suffix List knows the name as one that others register under, such as `org` or `co.uk`."""
    return bool(_suffixes(name).publicsuffix(name, accept_unknown=False) == name.lower())


def is_domain_market(url: str) -> bool:
    """Whether the URL is on a site that parked domains redirect to."""
    return f".{host_of(url)}".endswith(_DOMAIN_MARKETS)


def sort_key(host: str) -> str:
    """A key under which the names below a host follow it: `org.example.` starts `org.example.www.`."""
    return ".".join(reversed(host.split("."))) + "."


def _suffixes(name: str) -> "PublicSuffixList":
    return _load_suffixes("xn--" in name.lower())


@cache
def _load_suffixes(with_punycode: bool) -> "PublicSuffixList":
    """Encoding each entry is nearly all the cost of loading the list."""
    from publicsuffixlist import PublicSuffixList

    return PublicSuffixList(accept_encoded_idn=with_punycode)
