"""Full-width letters, digits and signs, which a Chinese or Japanese keyboard types for the usual ones."""

import re

_OFFSET = ord("Ａ") - ord("A")
_WIDE_IN_ADDRESS = re.compile("[０-９Ａ-Ｚａ-ｚ＠．＿－＋]")
_WIDE = re.compile("[！-～]")
_NEAR_CHARS = 40


def narrow(text: str) -> str:
    """Each character stays in its place."""
    return _WIDE.sub(_narrowed, text)


def narrow_addresses(text: str) -> str:
    """The same for the characters of e-mail addresses. Text with no such address costs only a search for `@`."""
    if text.isascii():
        return text
    at, is_wide = -1, "＠" in text
    while not is_wide and (at := text.find("@", at + 1)) >= 0:
        is_wide = _WIDE_IN_ADDRESS.search(text, max(at - _NEAR_CHARS, 0), at + _NEAR_CHARS) is not None
    return _WIDE_IN_ADDRESS.sub(_narrowed, text) if is_wide else text


def _narrowed(wide: re.Match[str]) -> str:
    return chr(ord(wide[0]) - _OFFSET)
