"""robots.txt, to RFC 9309. Protego matches the rules; this module decides which lines it sees."""

import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from protego import Protego

PRODUCT_TOKEN = "rabbit-crawler"
MAX_ROBOTS_BYTES = 512 * 1024

_AGENT_LINE = re.compile(r"user[- ]?agent\b[\s:]*(\*(?!\S)|\*?[\w-]*)", re.IGNORECASE)
_is_other_known_line = re.compile(r"allow|di[as]+l+[oa]w|site-?map|crawl[- ]delay", re.IGNORECASE).match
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

            self._rules = protego.Protego.parse(_lines_for(token, _text_of(body)))
            self.crawl_delay_s = self._rules.crawl_delay(_US) or 0.0
            self.sitemaps = list(dict.fromkeys(self._rules.sitemaps))

    def allows(self, url: str) -> bool:
        return self._rules is None or self._rules.can_fetch(url, _US)


def _text_of(body: bytes) -> str:
    from w3lib.encoding import html_to_unicode

    _, text = html_to_unicode("text/plain; charset=utf-8", body[:MAX_ROBOTS_BYTES])
    if len(body) >= MAX_ROBOTS_BYTES:
        # Half a rule is another rule: "Allow: /public" would become "Allow: /".
        text = text[: max(text.rfind("\n"), text.rfind("\r")) + 1]
    return _FALSE_LINE_END.sub(" ", text)


def _lines_for(token: str, text: str) -> str:
    """The file with each group named as ours, everyone's or another's, and without lines that mean nothing.

    Protego would let "rabbit" match "rabbit-crawler", and let an unknown line split a group.
    """
    names = {token.lower(): _US, "*": "*"}
    lines = []
    for written in text.splitlines():
        line = written.partition("#")[0].lstrip(" \t\ufeff\ufffd")
        if agent := _AGENT_LINE.match(line):
            name = agent[1].lower()
            lines.append(f"user-agent: {names.get(name.lstrip('*') or name, _OTHERS)}")
        elif _is_other_known_line(line):
            lines.append(line)
    return "\n".join(lines)
