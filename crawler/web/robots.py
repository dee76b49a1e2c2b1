"""robots.txt, to RFC 9309. Protego matches the rules; this module decides which lines it sees."""

import re
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from typing import TYPE_CHECKING
from urllib.parse import quote

if TYPE_CHECKING:
    from protego import Protego

PRODUCT_TOKEN = "rabbit-crawler"
MAX_ROBOTS_HOPS = 5
MAX_ROBOTS_BYTES = 512 * 1024

_AGENT_LINE = re.compile(r"user[- ]?agent\b[\s:]*(\*(?!\S)|\*?[\w-]*)", re.IGNORECASE)
_is_rule = re.compile(r"allow|di[as]+l+[oa]w", re.IGNORECASE).match
_is_sitemap_line = re.compile(r"site-?map", re.IGNORECASE).match
_DELAY_LINE = re.compile(r"crawl[- ]delay[\s:]*(\d{1,9}(?:[.,]\d+)?|\.\d+)\s*(ms\b|milli|m\b|min)?", re.IGNORECASE)
_UNITS_S = {"": 1, "ms": 0.001, "milli": 0.001, "m": 60, "min": 60}
_HIGH_ESCAPE = re.compile(r"%([89a-fA-F][0-9a-fA-F])")
_BEFORE_A_LINE = re.compile("^[ \t\ufeff\udc80-\udcff]+")
_NOT_UTF8 = re.compile("[\udc80-\udcff]")
_ASCII = bytes(range(128))
# RFC 9309 has three line ends, where `str.splitlines` has eleven.
_FALSE_LINE_END = re.compile("[\v\f\x1c-\x1e\x85\u2028\u2029]")
_US, _OTHERS = "us", "others"


class Robots:
    """One origin's rules for one crawler. A body that fills MAX_ROBOTS_BYTES is taken to be cut there."""

    __slots__ = ("_rules", "crawl_delay_s", "sitemaps")

    def __init__(self, body: bytes, token: str = PRODUCT_TOKEN) -> None:
        self._rules: Protego | None = None
        self.crawl_delay_s = 0.0
        self.sitemaps: list[str] = []
        if body:
            import protego

            lines, self.crawl_delay_s = _lines_for(token, _text_of(body))
            self._rules = protego.Protego.parse(lines)
            self.sitemaps = list(dict.fromkeys(self._rules.sitemaps))

    def allows(self, url: str) -> bool:
        return self._rules is None or self._rules.can_fetch(
            _told_apart(url) if "%" in url or not url.isascii() else url, _US
        )


def _text_of(body: bytes) -> str:
    is_utf16 = body.startswith((BOM_UTF16_LE, BOM_UTF16_BE))
    text = body[:MAX_ROBOTS_BYTES].decode(*(("utf-16", "replace") if is_utf16 else ("utf-8", "surrogateescape")))
    if len(body) >= MAX_ROBOTS_BYTES:
        # Half a rule is another rule: "Allow: /public" would become "Allow: /".
        text = text[: max(text.rfind("\n"), text.rfind("\r")) + 1]
    return _FALSE_LINE_END.sub(" ", text)


def _told_apart(text: str) -> str:
    """Protego reads escapes as UTF-8, and makes one character of all that are not. So each byte becomes its own."""
    escaped = quote(text, _ASCII, errors="surrogateescape")
    return _HIGH_ESCAPE.sub(lambda byte: quote(chr(int(byte[1], 16))), escaped)


def _lines_for(token: str, text: str) -> tuple[str, float]:
    """The file with each group named as ours, everyone's or another's, and with nothing but rules; and our delay.

    Protego would let "rabbit" match "rabbit-crawler", and let any other line split a group. A delay is for the
    agents that stand directly above it, or above its rules.
    """
    names = {token.lower(): _US, "*": "*"}
    lines: list[str] = []
    agents: set[str] = set()
    delays: dict[str, float] = {}
    named, is_listing_agents = set(), False
    for written in text.splitlines():
        line = _BEFORE_A_LINE.sub("", written.partition("#")[0])
        if agent := _AGENT_LINE.match(line):
            name = names.get(agent[1].lower().lstrip("*") or agent[1], _OTHERS)
            agents, is_listing_agents = (agents if is_listing_agents else set()) | {name}, True
            named.add(name)
            lines.append(f"user-agent: {name}")
        elif delay := _DELAY_LINE.match(line):
            is_listing_agents = False
            delays |= dict.fromkeys(agents, float(delay[1].replace(",", ".")) * _UNITS_S[(delay[2] or "").lower()])
        elif _is_rule(line):
            is_listing_agents = False
            lines.append(_told_apart(line.rstrip()))
        elif _is_sitemap_line(line):
            lines.append(_NOT_UTF8.sub(lambda byte: quote(byte[0], errors="surrogateescape"), line))
    return "\n".join(lines), delays.get(_US if _US in named else "*", 0.0)
