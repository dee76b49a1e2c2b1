"""A `cookies.txt` as browsers' extensions, curl and wget write it.

The standard library's reader insists on a first line that many leave out, and on whole seconds.
"""

from http.cookiejar import Cookie
from pathlib import Path

from crawler.errors import UsageError
from crawler.inputs.text import read_text

MAX_COOKIE_FILE_BYTES = 16 * 2**20

_HTTP_ONLY = "#HttpOnly_"
_FLAGS = {"TRUE": True, "FALSE": False}


def read_cookies(path: str) -> list[Cookie]:
    """Errors never quote a line, which holds a secret."""
    text = read_text(Path(path), "cookie file", MAX_COOKIE_FILE_BYTES)
    if text.lstrip().startswith(("[", "{")):
        raise UsageError(f"the cookie file {path} is JSON: export it in the Netscape format (cookies.txt)")
    cookies = []
    for number, line in enumerate(text.split("\n"), 1):
        line = line.strip().removeprefix(_HTTP_ONLY)
        if line and not line.startswith("#"):
            try:
                cookies.append(_cookie(line))
            except (ValueError, KeyError, OverflowError):
                raise UsageError(
                    f"{path}, line {number}: not a cookie in the Netscape format, which has seven fields between tabs"
                ) from None
    if not cookies:
        raise UsageError(f"the cookie file {path} holds no cookie")
    return cookies


def _cookie(line: str) -> Cookie:
    # Copying from a terminal turns tabs into spaces, and an editor trims the tab before an empty value.
    domain, below, path, secure, expires, name, *rest = line.split("\t" if "\t" in line else None, 6)
    value = "".join(rest)
    with_subdomains = _FLAGS[below.upper()] or domain.startswith(".")
    domain = domain.lower().lstrip(".")
    if domain.count(":") == 1:
        domain = domain.partition(":")[0]  # wget adds the port.
    return Cookie(
        version=0,
        name=name or value,
        value=value if name else None,
        port=None,
        port_specified=False,
        domain=f".{domain}" if with_subdomains else domain,
        domain_specified=with_subdomains,
        domain_initial_dot=with_subdomains,
        path=path,
        path_specified=True,
        secure=_FLAGS[secure.upper()],
        expires=max(0, int(float(expires or 0))) or None,  # 0 and -1 mark a session cookie.
        discard=False,
        comment=None,
        comment_url=None,
        rest={},
    )
