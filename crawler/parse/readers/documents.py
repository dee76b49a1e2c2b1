"""What the readers of PDF, Word and Excel files share."""

import re
from collections.abc import Iterable, Sequence

from crawler.parse.document import Document
from crawler.parse.text.visible import plain_text, squeeze

MAX_TEXT_CHARS = 3_000_000
"""About 1,000 dense pages."""

_MAX_TITLE_CHARS = 200
_WRITTEN_URL = re.compile(r"https?://[!#-&*-;=?-Z_a-z~]*[\w/=]", re.ASCII)


def as_document(url: str, title: str, text: str, links: Iterable[str], faults: Sequence[str] = ()) -> Document:
    """URLs that the text spells out are links too, as a viewer makes them. With no title, the first line stands in."""
    if len(text) > MAX_TEXT_CHARS:
        text, faults = text[:MAX_TEXT_CHARS], [*faults, f"its text passes {MAX_TEXT_CHARS:,} characters"]
    text = plain_text(text)
    hrefs = list(dict.fromkeys(links))
    # A long URL is often broken over two lines, and then its link has the whole of it.
    linked = "\n".join(hrefs[:1000])
    hrefs += [each for each in dict.fromkeys(_WRITTEN_URL.findall(text)) if each not in linked]
    title = (squeeze(title) or text.partition("\n")[0])[:_MAX_TITLE_CHARS]
    note = f"read only in part: {'; '.join(faults)}" if faults else ""
    return Document(url, "utf-8", title=title, text=text, hrefs=hrefs, base=url, note=note)
