"""Keeping forgotten addresses out of the text that other rows quote."""

import re
from collections.abc import Container

from crawler.messages import MAX_ADDRESS_CHARS
from crawler.store.queries.forgotten_phones import blank_phones
from crawler.store.queries.source import Source
from crawler.web.widths import narrow

MARK = "[forgotten]"

_LOCAL = re.compile(r"[a-z0-9à-ɏ_.+&'-]+")
_DOMAIN = re.compile(r"@[a-z0-9à-ɏ.-]*[a-z0-9à-ɏ]")


class Forgotten:
    """The forgotten addresses, and the blanking of them."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._by_middle: dict[str, list[str]] = {}
        self.emails: set[str] = set(source.db.column("SELECT email FROM forgotten"))
        self._phones = frozenset(each for each in self.emails if "@" not in each)
        self.emails -= self._phones
        for email in sorted(self.emails, key=lambda email: (-len(email), email)):
            at = email.find("@")
            self._by_middle.setdefault(email[at - 1 : at + 2], []).append(email)

    def blanked(self, context: str, others: Container[str] = ()) -> str:
        """`others` are addresses that the text may hold though the crawl no longer does."""
        context = blank_phones(context, self._phones, MARK)
        if not self._by_middle:
            return context
        # Lowering must not move any character.
        lowered, at = narrow(context).replace("İ", "i").lower().replace("’", "'"), len(context)
        pieces, end = [], len(context)
        while (at := lowered.rfind("@", 0, at)) > 0:
            for email in self._by_middle.get(lowered[at - 1 : at + 2], ()):
                start = at - email.index("@")
                # A context may start or end in the middle of an address.
                left, right = max(start, 0), min(start + len(email), len(lowered))
                if lowered[left:right] == email[left - start : right - start]:
                    if not self._is_other(lowered, at, others):
                        pieces += [context[right:end], MARK]
                        end = left
                    break
        return context[:end] + "".join(reversed(pieces))

    def _is_other(self, text: str, at: int, others: Container[str]) -> bool:
        """Whether a longer address stands here, as diana@example.org does where ana@example.org matches."""
        before, after = _LOCAL.match(text[max(at - MAX_ADDRESS_CHARS, 0) : at][::-1]), _DOMAIN.match(text, at)
        whole = before[0][::-1] + after[0] if before and after else ""
        sql = "SELECT 1 FROM emails WHERE crawl_id = ? AND email = ? LIMIT 1"
        return whole in others or self._source.db.row(sql, self._source.crawl.id, whole) is not None
