"""Which hidden elements a reader gets to see all the same: tabs, accordions, and articles that wait for a script."""

import re
from collections.abc import Callable
from functools import cached_property

from crawler.parse.tree import BLOCK_TAGS, Element, Text

MIN_ARTICLE_BYTES = 200
_MOST_BYTES_A_CHAR = 3
_MIN_SHARE_OF_SHOWN = 0.5
_SAME_START_CHARS = 50

_MAYBE_HIDDEN = '[hidden], [style*="none" i], [style*="hidden" i]'
_hides = re.compile(r"(?<![\w-])(?:display\s*:\s*none|visibility\s*:\s*hidden)", re.IGNORECASE).search
# A page that hides its whole body does so until a script has run.
_NEVER_HIDDEN = frozenset({"html", "body"})
_is_streamed_id = re.compile(r"S:[0-9a-f]+").fullmatch

_names_panel = re.compile(
    r"(?<![a-z])(?:tabs?(?![a-z])|tab(?:pan|con|box|item|list|body)|accordion|collapse|faq|answer|spoiler)"
).search
_names_overlay = re.compile(r"modal|dialog|pop-?up|overlay|lightbox|cookie|consent|alert|error|success").search
_HEADINGS = frozenset({"h2", "h3", "h4", "h5", "h6", "dt", "button"})
_CONTROL_ATTRIBUTES = ("aria-controls", "data-target", "data-bs-target", "onclick", "href")
_CONTROLS = ", ".join(f"[{name}]" for name in _CONTROL_ATTRIBUTES[:-1]) + ', a[href^="#"]'
_NAME = re.compile(r"[\w:-]+")
_NUMBER = re.compile(r"\d+")


class HiddenParts:
    """Takes what is hidden for good out of a tree. The blocks in doubt stay until `take_out_doubtful`."""

    def __init__(self, root: Element) -> None:
        self._root = root
        self._doubtful: list[Element] = []
        self._spots: dict[Element, Text] = {}
        self._shown_kinds: dict[object, set[tuple[str, str]]] = {}
        unseen = []
        for element in filter(is_hidden, root.select(_MAYBE_HIDDEN)):
            names = f"{element.attr('id', '')} {element.attr('class', '')} {element.attr('role', '')}".lower()
            if "tabpanel" in names or _is_streamed(element):
                continue
            if not _is_block(element) or _names_overlay(names):
                unseen.append(element)
            elif not ((text := element.text.strip()) and (_names_panel(names) or self._is_opened_by_reader(element))):
                (self._doubtful if len(text) * _MOST_BYTES_A_CHAR >= MIN_ARTICLE_BYTES else unseen).append(element)
        for element in unseen:
            if _is_block(element):
                element.extract()
            else:
                element.replace_with(Element("wbr"))  # It shows nothing, and keeps the texts around a decoy apart.

    def take_out_doubtful(self) -> bool:
        """Return whether there were any."""
        for element in self._doubtful:
            spot = self._spots[element] = Text("")
            element.replace_with(spot)
        return bool(self._doubtful)

    def put_back_articles(self, shown: str, text_of: Callable[[Element], str]) -> bool:
        """A block with much of a scripted page's text is its article, unless it is a menu, data or a copy."""
        found = False
        for element in self._doubtful:
            if len(element.text) * _MOST_BYTES_A_CHAR < (
                least := max(MIN_ARTICLE_BYTES, len(shown) * _MIN_SHARE_OF_SHOWN)
            ):
                continue
            text = text_of(element).strip()
            linked = sum(len(link.text) for link in element.iter_elements(("a", "select")))
            if len(text.encode()) < least or linked * 2 > len(text) or text[0] in "{[<" or not self._has_script:
                continue
            if max(text.split("\n"), key=len).strip()[:_SAME_START_CHARS] in shown:
                continue
            holder: object = element
            # The hidden blocks around it come back with it.
            while isinstance(holder, Element) and (spot := self._spots.pop(holder, None)) is not None:
                outermost = [*spot.ancestors][-1]
                spot.replace_with(holder)
                holder, found = outermost, True
        return found

    def _is_opened_by_reader(self, element: Element) -> bool:
        """Whether a control names it, it is one of a set of which another is in front, or it folds under a heading."""
        parent = element.parent
        if (kinds := _kinds(element)) and parent is not None:
            if parent not in self._shown_kinds:
                shown = (each for each in parent if type(each) is Element and not is_hidden(each))
                self._shown_kinds[parent] = {kind for each in shown for kind in _kinds(each)}
            if not self._shown_kinds[parent].isdisjoint(kinds):
                return True
        before = next((each for each in element.previous_siblings if type(each) is Element), None)
        if before is not None and before.tag in _HEADINGS and (self._has_script or "onclick" in before.attrs):
            return True
        return bool(name := element.attr("id")) and name in self._controlled

    @cached_property
    def _controlled(self) -> set[str]:
        values = (control.attr(name) for control in self._root.select(_CONTROLS) for name in _CONTROL_ATTRIBUTES)
        return {name for value in values if value for name in _NAME.findall(value)}

    @cached_property
    def _has_script(self) -> bool:
        return any(self._root.iter_elements("script"))


def is_hidden(element: Element) -> bool:
    is_marked = element.attr("hidden", "until-found") != "until-found"
    return bool(is_marked or ((style := element.attr("style")) and _hides(style))) and element.tag not in _NEVER_HIDDEN


def _is_streamed(element: Element) -> bool:
    """React sends the late parts of a page under such ids, and a script moves them into place."""
    part = next(element.iter_elements(), element) if element.tag == "table" else element
    return _is_streamed_id(part.attr("id") or "") is not None


def _is_block(element: Element) -> bool:
    """A decoy inside an address or a word is inline."""
    return element.tag in BLOCK_TAGS or "-" in element.tag


def _kinds(element: Element) -> list[tuple[str, str]]:
    """What the members of a set share: their first class, or an id that differs only in its numbers."""
    name, classes = element.attr("id") or "", (element.attr("class") or "").split()
    kinds = [(element.tag, "." + classes[0])] if classes else []
    return [*kinds, (element.tag, _NUMBER.sub("#", name))] if _NUMBER.search(name) else kinds
