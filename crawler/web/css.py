"""The URLs in CSS: those of `url()`, `@import` and `image-set()`."""

import re

_STRING = r""""(?:[^"\\\n]|\\.)*+"?|'(?:[^'\\\n]|\\.)*+'?"""
# Comments and other strings are matched too, so that nothing inside them is taken for a URL.
_TOKEN = re.compile(
    rf"/\*.*?(?:\*/|\Z)|@namespace[^;]*+"
    rf"|(?:(?<![\w-])url\(|@import|image-set\()\s*+(?P<quoted>{_STRING})"
    rf"|(?<![\w-])url\(\s*+(?P<bare>(?:[^)\\\s]|\\[0-9a-f]{{1,6}}+\s?+|\\.)*+)"
    rf"|(?P<option>{_STRING})(?P<density>\s*+[\d.]++(?:x|dppx)\b)?",
    re.IGNORECASE | re.DOTALL,
)
_ESCAPE = re.compile(r"\\(?:([0-9a-fA-F]{1,6})\s?|\n|(.))")


def urls_in(css: str) -> list[str]:
    """Distinct, and as written but for CSS's escapes."""
    found = []
    for token in _TOKEN.finditer(css):
        quoted = token["quoted"] or (token["density"] and token["option"])
        if written := quoted[1:].removesuffix(quoted[0]) if quoted else token["bare"]:
            found.append(_ESCAPE.sub(_unescaped, written).strip())
    return [url for url in dict.fromkeys(found) if url and not url.startswith("#")]


def _unescaped(escape: re.Match[str]) -> str:
    if escape[1] is None:
        return escape[2] or ""
    code = int(escape[1], 16)
    return chr(code) if 0 < code < 0xD800 or 0xDFFF < code <= 0x10FFFF else "\ufffd"
