"""One spelling for each URL: the WHATWG one, less the parts that name a visitor rather than a page.

A normalised URL is http(s), ASCII and free of white space, and has a path but no credentials or fragment.
Nothing is re-ordered or re-escaped, since a server may tell such spellings apart.
"""

import re
from urllib.parse import quote_from_bytes

from ada_url import join_url

MAX_HOST_CHARS = 253  # RFC 1035, 2.3.4.

_SHORT_URL_CHARS = 2000
"""The host of such a URL fits the store's indexes, and so need not be measured."""
_TRACKING_NAME = (
    r"(?:utm_\w+|gclid|gclsrc|dclid|gbraid|wbraid|gad_source|gad_campaignid|srsltid|_ga|_gl|fbclid|igshid|msclkid"
    r"|twclid|ttclid|yclid|li_fat_id|mc_cid|mc_eid|mkt_tok|_hsenc|_hsmi|__hstc|__hssc|__hsfp|hsCtaTracking)"
)
_SESSION_NAME = r"(?:PHPSESSID|phpsessid|JSESSIONID|jsessionid|ASPSESSIONID\w*|osCsid|zenid|CFID|CFTOKEN)"
_has_tracking = re.compile(rf"[?&](?:{_TRACKING_NAME}|{_SESSION_NAME})").search
# Some servers split at ";" too, so a value that holds one may hide a real parameter.
_is_tracking = re.compile(rf"(?:{_TRACKING_NAME}|{_SESSION_NAME})(?:=[^;]*)?").fullmatch

# A short `sid` may well be the number of a story or a section.
_SESSION_PARAMETER = re.compile(r";(?:(?:jsessionid|phpsessid|sessionid|sessid)=|sid=[\w-]{16})[^/;]*", re.IGNORECASE)
ASP_SESSION_SEGMENT = re.compile(r"/\((?:[ASF]\([\w-]{16,}\))+\)(?=/)")

NO_BASE = "about:blank"
"""The base for a URL that has to be absolute."""
PLAIN_PATH = r"(?:[A-Za-z0-9_~-][A-Za-z0-9_.~-]*+/?)*+"
"""No rule changes it: it has no dot segment, no parameter and nothing to escape."""
_is_normal = re.compile(rf"https?://(?:(?!xn--)[a-z0-9-]++\.)*+[a-z]++/{PLAIN_PATH}").fullmatch

_SURROGATE = re.compile("[\ud800-\udfff]")
_NON_ASCII_RUN = re.compile("[^\0-\x7f]+")
_ASCII = bytes(range(128))
_SAFE_IN_QUERY = bytes(byte for byte in range(0x21, 0x7F) if byte not in b"\"#<>'")
_QUERY_STAYS_UTF8 = frozenset({"utf-8", "utf-16-le", "utf-16-be", "replacement", "x-user-defined"})


def normalize(url: str) -> str | None:
    """The normal spelling of an absolute URL, or None unless it is a valid http(s) one."""
    return resolve(NO_BASE, url)


def resolve(base: str, href: str, encoding: str = "utf-8") -> str | None:
    """Where a link leads, normalised. `encoding` is the Python codec of the page that holds it."""
    if len(href) <= _SHORT_URL_CHARS and _is_normal(href):
        return href
    if not href.isascii():
        href = _SURROGATE.sub("\ufffd", href)
        if encoding not in _QUERY_STAYS_UTF8:
            href = _with_query_in(encoding, href)
    try:
        url = join_url(base, href)
    except ValueError:
        return None
    if not url.startswith(("https://", "http://")):
        return None
    if "#" in url:
        url = url[: url.index("#")]
    if "@" in url:
        url = _without_credentials(url)
    if len(url) > _SHORT_URL_CHARS and len(host_of(url)) > MAX_HOST_CHARS:
        return None
    if "?" in url and _has_tracking(url):
        url = _without_tracking(url)
    if ";" in url or "(" in url:
        return _without_session(url)
    return url


def absolute(base: str, href: str, encoding: str = "utf-8") -> str | None:
    """Where a link leads, as a value for a table: of any scheme, and with nothing taken out."""
    href = _SURROGATE.sub("\ufffd", href)
    try:
        return join_url(base, href if encoding in _QUERY_STAYS_UTF8 else _with_query_in(encoding, href))
    except ValueError:
        return None


def redirect_target(base: str, location: bytes) -> str | None:
    """Where a Location header leads. Browsers escape its raw bytes one by one, whatever their encoding."""
    return resolve(base, quote_from_bytes(location, _ASCII))


def origin_of(url: str) -> str:
    return url[: url.index("/", 8)]


def host_of(url: str) -> str:
    """The host without its port, and an IPv6 address without its brackets."""
    authority = url.split("/", 3)[2]
    if authority[0] == "[":
        return authority[1 : authority.index("]")]
    return authority.partition(":")[0]


def port_of(url: str) -> int:
    _, colon, port = url.split("/", 3)[2].rpartition(":")
    if colon and port[-1] != "]":
        return int(port)
    return 443 if url[4] == "s" else 80


def path_of(url: str) -> str:
    return url[url.index("/", 8) :].partition("?")[0]


def _with_query_in(encoding: str, href: str) -> str:
    def escape(run: re.Match[str]) -> str:
        text, escaped = run[0], []
        for piece in (text,) if _can_encode(text, encoding) else text:
            if _can_encode(piece, encoding):
                escaped.append(quote_from_bytes(piece.encode(encoding), _SAFE_IN_QUERY))
            else:
                escaped.append(f"%26%23{ord(piece)}%3B")  # "&#N;", as the URL standard asks
        return "".join(escaped)

    path, mark, query = href.partition("?")
    return path + mark + _NON_ASCII_RUN.sub(escape, query)


def _can_encode(text: str, encoding: str) -> bool:
    try:
        text.encode(encoding)
    except UnicodeError:
        return False
    return True


def _without_credentials(url: str) -> str:
    scheme, _, authority, rest = url.split("/", 3)
    return f"{scheme}//{authority.rpartition('@')[2]}/{rest}"


def _without_tracking(url: str) -> str:
    page, _, query = url.partition("?")
    parameters = query.split("&")
    kept = [parameter for parameter in parameters if not _is_tracking(parameter)]
    if len(kept) == len(parameters):
        return url
    return f"{page}?{'&'.join(kept)}" if any(kept) else page


def _without_session(url: str) -> str | None:
    origin, path = origin_of(url), path_of(url)
    bare_path = ASP_SESSION_SEGMENT.sub("", _SESSION_PARAMETER.sub("", path))
    if bare_path == path:
        return url
    # What is left may be a dot segment, as in "/..;jsessionid=1".
    return normalize(origin + bare_path + url[len(origin) + len(path) :])
