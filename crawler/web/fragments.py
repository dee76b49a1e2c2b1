"""Which fragments name a place in a page, by the HTML standard's "scroll to the fragment"."""

from collections.abc import Container
from urllib.parse import unquote

_NOT_IN_A_URL = str.maketrans("", "", "\t\n\r")


def anchor_in(href: str) -> str:
    """A link's fragment, unless it is for a script to read, or only asks that some text be marked."""
    fragment = href.partition("#")[2].partition(":~:")[0].rstrip()
    if not fragment.isprintable():
        fragment = fragment.translate(_NOT_IN_A_URL)
    return "" if fragment[:1] in "!/?" or "=" in fragment else fragment


def leads_somewhere(anchor: str, names: Container[str]) -> bool:
    return anchor in names or (decoded := unquote(anchor)) in names or decoded.lower() == "top"
