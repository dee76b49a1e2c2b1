"""Whether two answers say the same thing, in any language. A wall shows every URL one page, but for a ticket number."""

import re
from urllib.parse import urlsplit

from msgspec import Struct

from crawler.messages import Content
from crawler.web.hosts import without_www
from crawler.web.urls import host_of

SAMPLE_CHARS = 4000

_SLACK_CHARS = 80
_SNIPPET_CHARS = 8
_PERMANENT = (301, 308)

_tokens = re.compile(r"[!-~]+|\S").findall
_numbers = re.compile(r"\d+").findall
# A number, a time, an echoed URL, or a run of letters that is no word.
_is_ticket = re.compile(r"\d|/|[a-fA-F]{8}|[a-z][A-Z]\w*[A-Z]|[A-Z]{6}").search
_TICKET_IN_PATH = re.compile(r"[\w%=-]{8,}")


class Sample(Struct, gc=False):
    """Enough of a page to know it again."""

    url: str
    size: int
    text: str
    links: int | None = None
    """Their count. None for a stored text, of which only the words are compared."""
    emails: int = 0
    """A hash of its addresses, or of all its bytes if it is JSON."""


def sample_of(url: str, content: Content) -> Sample:
    emails = hash(tuple(email for email, _ in content.emails)) if content.emails else 0
    return Sample(url, len(content.text), content.text[:SAMPLE_CHARS], content.links.count("\n"), emails)


def alike(one: Sample, other: Sample) -> bool:
    """The cheap tests come first, since every page is compared with the one before."""
    if abs(one.size - other.size) > _SLACK_CHARS + abs(len(one.url) - len(other.url)):
        return False
    if None not in (one.links, other.links) and (one.links != other.links or one.emails != other.emails):
        return False
    if one.text == other.text:
        return True
    if (step := len(one.text) // 8) > 10 * _SNIPPET_CHARS:
        snippets = (one.text[at : at + _SNIPPET_CHARS] for at in range(step, 8 * step, step))
        if sum(map(other.text.__contains__, snippets)) < 5:
            return False
    return _differ_by_tickets(one, other)


def _differ_by_tickets(one: Sample, other: Sample) -> bool:
    ours, theirs = _tokens(one.text), _tokens(other.text)
    if one.size > SAMPLE_CHARS:
        del ours[min(len(ours), len(theirs)) - 1 :]
    elif len(ours) != len(theirs):
        return False
    for first, second in zip(ours, theirs, strict=False):
        if first != second:
            if not (_is_ticket(first) and _is_ticket(second)):
                return False
            if _is_own_number(first, one.url) and _is_own_number(second, other.url):
                return False
    return True


def _is_own_number(token: str, url: str) -> bool:
    """As in "Item 17" at /item/17."""
    found = _numbers(token)
    return len(found) == 1 and "/" not in token and found[0] in _numbers(url[url.index("/", 8) :])


def redirect_likeness(url: str, status: int, target: str) -> str:
    """Equal for redirects that lead to one place, such as a login page that is told where we came from."""
    source, goal = urlsplit(url), urlsplit(target)
    if status not in _PERMANENT and without_www(host_of(url)) != without_www(host_of(target)):
        return goal.netloc
    if source.path.rstrip("/") == goal.path.rstrip("/"):
        return target

    def unless_ticket(token: re.Match[str]) -> str:
        return "" if _is_ticket(token[0]) and not _is_own_number(token[0], url) else token[0]

    return goal.netloc + _TICKET_IN_PATH.sub(unless_ticket, goal.path)
