"""Keeping forgotten addresses out of the context of other rows."""

import re

from crawler.export.source import Source

MARK = "[forgotten]"

_LOCAL = re.compile(r"[a-z0-9à-ɏ_.+&'-]+")
_DOMAIN = re.compile(r"@[a-z0-9à-ɏ.-]*[a-z0-9à-ɏ]")


class Forgotten:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._by_middle: dict[str, list[str]] = {}
        for email in source.db.column("SELECT email FROM forgotten"):
            at = email.find("@")
            self._by_middle.setdefault(email[at - 1 : at + 2], []).append(email)

    def blanked(self, context: str) -> str:
        if not self._by_middle:
            return context
        # Lowering must not move any character.
        lowered, at = context.replace("İ", "i").lower().replace("’", "'"), len(context)
        while (at := lowered.rfind("@", 0, at)) > 0:
            for email in self._by_middle.get(lowered[at - 1 : at + 2], ()):
                start = at - email.index("@")
                # A context may start or end in the middle of an address.
                left, right = max(start, 0), min(start + len(email), len(lowered))
                if lowered[left:right] == email[left - start : right - start] and not self._is_other(lowered, at):
                    context = context[:left] + MARK + context[right:]
                    break
        return context

    def _is_other(self, text: str, at: int) -> bool:
        """Whether a longer address stands here, as diana@example.org does where ana@example.org matches."""
        before, after = _LOCAL.match(text[:at][::-1]), _DOMAIN.match(text, at)
        whole = before[0][::-1] + after[0] if before and after else ""
        sql = "SELECT 1 FROM emails WHERE crawl_id = ? AND email = ? LIMIT 1"
        return self._source.db.row(sql, self._source.crawl.id, whole) is not None
