"""URLs that are not worth a request, judged by their spelling alone.

Every rule is a pure function of the URL, so the order in which pages arrive changes no verdict. Each sits behind a
test that costs one scan, which is all that an ordinary URL pays.
"""

from collections import Counter
from collections.abc import Container

from crawler.reasons import Reason
from crawler.web.urls import path_of

MAX_URL_CHARS = 8000
MAX_PATH_SEGMENTS = 40
MAX_REPEATS = 5
"""Path segments, or whole query parameters, that copy an earlier one."""
MAX_REPEATS_WITH_NUMBERS = 9
"""Dates, versions and sharded folders repeat numbers honestly: /2001/01/01/01/01."""
MAX_PARAMETERS = 200
MAX_VALUES_OF_A_PARAMETER = 20
MAX_NESTED_QUERIES = 5
MAX_RUN_CHARS = 128

_ESCAPED_FIVE_TIMES = "%25252525"
_RUN_PROBES = 16
_RUN_PROBE_CHARS = 16


# Endings that also close the names of pages (Node.js, index.ts, example.com) are left out.
_MEDIA = """
    apng avif bmp gif heic heif ico jfif jpeg jpg jxl png psd svg svgz tif tiff webp
    aac aif aiff flac m4a mid midi mp3 oga ogg opus wav wma
    3gp avi flv m4v mkv mov mp4 mpeg mpg ogv rmvb swf webm wmv
    7z bz2 cab gz lz lzma rar tar tbz2 tgz txz xz zip zst
    apk bin deb dll dmg exe img ipa iso jar msi rpm whl
    eot otf ttf woff woff2
    doc docx epub mobi odp ods odt pdf pps ppt pptx xls xlsx
"""
_MEDIA_EXTENSIONS = frozenset(_MEDIA.split())


def trap_reason(url: str) -> str | None:
    """Why a normalised URL looks like one of an endless series, if it does."""
    if len(url) > MAX_URL_CHARS:
        return Reason.URL_TOO_LONG
    page, _, query = url.partition("?")
    if page.count("/") > MAX_REPEATS + 3 and (reason := _path_trap(page.split("/")[3:])):
        return reason
    if query and _query_grows(query):
        return Reason.GROWING_QUERY
    if "%" in url and _ESCAPED_FIVE_TIMES in url:
        return Reason.NESTED_URL
    if len(url) > MAX_RUN_CHARS and _has_long_run(url):
        return Reason.GROWING_QUERY if query and not _has_long_run(page) else Reason.REPEATING_PATH
    return None


def is_media(url: str, endings_read: Container[str] = ()) -> bool:
    """Whether a normalised URL plainly names a picture, a recording, an archive or another binary file."""
    ending = url.partition("?")[0].rpartition(".")[2].lower()
    if ending not in _MEDIA_EXTENSIONS or ending in endings_read:
        return False
    name = path_of(url).rpartition("/")[2].lower()
    is_wiki_page = ":" in name  # File:Map.png
    is_sitemap = name.endswith(".gz") and ("sitemap" in name or name.endswith(".xml.gz"))
    return not (is_wiki_page or is_sitemap)


def _repeats(items: list[str]) -> int:
    return len(items) - len(set(items))


def _path_trap(segments: list[str]) -> str | None:
    # Counting copies wherever they stand also ends /a/b/b/a/…, which two relative links make.
    repeats = _repeats(segments)
    if repeats > MAX_REPEATS_WITH_NUMBERS or (
        repeats > MAX_REPEATS and _repeats([segment for segment in segments if not segment.isdigit()]) > MAX_REPEATS
    ):
        return Reason.REPEATING_PATH
    return Reason.PATH_TOO_DEEP if len(segments) > MAX_PATH_SEGMENTS else None


def _query_grows(query: str) -> bool:
    if "?" in query and query.count("?") > MAX_NESTED_QUERIES:
        return True
    if query.count("&") <= MAX_REPEATS:
        return False
    parameters = query.split("&")
    if len(parameters) > MAX_PARAMETERS:
        return True
    # A name such as `op[]` declares a list, whose items may well be many and alike.
    single = [parameter for parameter in parameters if "[]=" not in parameter and "%5D=" not in parameter]
    if _repeats(single) > MAX_REPEATS:
        return True
    if len(single) <= MAX_VALUES_OF_A_PARAMETER:
        return False
    return max(Counter(parameter.partition("=")[0] for parameter in single).values()) > MAX_VALUES_OF_A_PARAMETER


def _has_long_run(text: str) -> bool:
    """Whether some piece is copied end to end, more than MAX_REPEATS times and over more than MAX_RUN_CHARS.

    A run that grows comes to cover one of a few evenly spread probes, so a few searches find it.
    """
    step = max(len(text) // _RUN_PROBES, 2 * _RUN_PROBE_CHARS)
    for start in range(0, len(text) - MAX_RUN_CHARS, step):
        again = text.find(text[start : start + _RUN_PROBE_CHARS], start + 1)
        if again > 0:
            length = max(MAX_RUN_CHARS, (MAX_REPEATS + 1) * (again - start))
            if text.startswith(text[start : start + length], again):
                return True
    return False
