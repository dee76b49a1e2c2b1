"""vCards (RFC 6350, and version 2.1), as the lines that a visiting card would show."""

import quopri
import re
from contextlib import suppress

from w3lib.encoding import html_to_unicode

from crawler.parse.document import Document
from crawler.parse.text.visible import plain_text
from crawler.web.sitemaps import safe_to_sniff

_FOLD = re.compile(r"\r?\n[ \t]")
_PROPERTY = re.compile(
    r"^(?:[\w-]+\.)?(?P<name>FN|ORG|TITLE|ROLE|ADR|NOTE|EMAIL|TEL|URL|X-SOCIALPROFILE)(?P<parameters>;[^:\n]*)?:"
    r"(?P<value>(?:(?<==)\r?\n(?=[=a-z0-9 ])(?![A-Z]{2,}[;:])|[^\r\n])*)",
    re.IGNORECASE | re.MULTILINE,
)
_CHARSET = re.compile(r"CHARSET=([\w-]+)")
_ESCAPE_OR_SEPARATOR = re.compile(r"\\(.)|;")


def read(url: str, data: bytes, content_type: str) -> Document:
    encoding, source = html_to_unicode(content_type, safe_to_sniff(data), url=url)
    document, lines = Document(url, encoding, base=url), []
    for found in _PROPERTY.finditer(_FOLD.sub("", source)):
        name, parameters = found["name"].upper(), (found["parameters"] or "").upper()
        value = _decoded(found["value"], parameters)
        if name == "TEL":
            is_fax = "FAX" in parameters and "VOICE" not in parameters
            value = f"{'Fax' if is_fax else 'Tel'}: {value.removeprefix('tel:')}"
        elif name in ("URL", "X-SOCIALPROFILE"):
            document.hrefs.append(value)
        elif name == "FN":
            document.title = document.title or value
        lines.append(value)
    document.text = plain_text("\n".join(lines))
    return document


def _decoded(value: str, parameters: str) -> str:
    if "QUOTED-PRINTABLE" in parameters:
        charset = _CHARSET.search(parameters)
        with suppress(LookupError):
            value = quopri.decodestring(value.encode()).decode(charset[1] if charset else "utf-8", "replace")
    return _ESCAPE_OR_SEPARATOR.sub(lambda found: " " if found[1] in (None, "n", "N") else found[1], value).strip()
