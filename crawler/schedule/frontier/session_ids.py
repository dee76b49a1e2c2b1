"""Learning that a value in a site's URLs names the visitor and not the page, whatever it is called."""

from dataclasses import dataclass, field

from crawler.messages import Content
from crawler.schedule.frontier.novelty import steady_hash
from crawler.web.families import token_slots
from crawler.web.urls import origin_of

MIN_COPIES = 10
MIN_PAGES = 3
"""So many copies, of so many different pages, show a session id, if few pages changed with it."""

_COPIES_FOR_A_CHANGE = 4
_HOPELESS_CHANGES = 10
_MAX_PAGES = 200_000


@dataclass(slots=True)
class _Slot:
    """One parameter, or one place in the path, of one host."""

    texts: dict[int, int] = field(default_factory=dict)
    """By the rest of the URL. Both are hashed."""
    copied_texts: set[int] = field(default_factory=set)
    copies: int = 0
    changes: int = 0

    @property
    def is_idle(self) -> bool:
        enough = max(MIN_COPIES, self.changes * _COPIES_FOR_A_CHANGE)
        return self.copies >= enough and len(self.copied_texts) >= MIN_PAGES

    @property
    def matters(self) -> bool:
        return self.changes >= _HOPELESS_CHANGES + self.copies


class SessionIds:
    """Once one is known, each page is fetched under it once, so the site's real pages are all found."""

    def __init__(self) -> None:
        self._slots: dict[tuple[str, str], _Slot] = {}
        self._hosts: set[str] = set()
        """Those that have shown a session id."""
        self._pages = 0

    def repeats_a_page(self, host: str, url: str, found_on: str) -> str | None:
        """The id's pattern, if the URL is a known page under an id that was handed on from page to page."""
        for name, rest in token_slots(url) if host in self._hosts and found_on else ():
            slot = self._slots.get((host, name))
            if slot and slot.is_idle and hash(rest) in slot.texts and name in dict(token_slots(found_on)):
                return _pattern(url, name)
        return None

    def take_page(self, host: str, url: str, content: Content) -> list[str]:
        """Returns the patterns that have turned out to be no session ids after all."""
        revived = []
        for name, rest in token_slots(url):
            if self._pages >= _MAX_PAGES:
                self._slots, self._hosts, self._pages = {}, set(), 0
            if (slot := self._slots.setdefault((host, name), _Slot())).matters:
                continue
            was_idle, text = slot.is_idle, steady_hash(content.text)
            if (before := slot.texts.get(hash(rest))) is None:
                slot.texts[hash(rest)] = text
                self._pages += 1
            elif before == text:
                slot.copies += 1
                if len(slot.copied_texts) < MIN_PAGES:
                    slot.copied_texts.add(text)
            else:
                slot.changes += 1
            if slot.is_idle:
                self._hosts.add(host)
            elif was_idle:
                revived.append(_pattern(url, name))
        return revived


def _pattern(url: str, name: str) -> str:
    host = origin_of(url).partition("//")[2]
    return host + name if name.startswith("/") else f"{host}/*{name}"
