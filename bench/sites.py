"""The pages of each benchmark, by file name. Every site starts at index.html."""

import gzip
import os
import re
import textwrap
from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from random import Random

from bench.processes import BenchError

Pages = dict[str, bytes]

_MANUAL = Path("/usr/share/doc/postgresql-doc-15/html")
_SYLLABLES = [first + second for first in "bdklmnrst" for second in "aeiou"]
_HEAD = re.compile(rb"<head(?:\s[^>]*)?>", re.I)
_BASE = re.compile(rb"<base\s[^>]*>", re.I)
_BODY = re.compile(rb"<body(?:\s[^>]*)?>", re.I)


def manual() -> Pages:
    return _read(_MANUAL, "*.html", "install postgresql-doc-15")


def manual_files() -> Pages:
    """Its style sheet and pictures."""
    return _read(_MANUAL, "*.[cs][sv][sg]", "install postgresql-doc-15")


def manual_excerpt(count: int) -> Pages:
    return _under_one_index(islice(manual().values(), count))


def chinese() -> Pages:
    pages = _read(Path("/usr/share/debian-reference"), "*.zh-cn.html", "install debian-reference-zh-cn")
    # Links between the chapters are kept; the index is only a way in.
    return pages | {"index.html": _index(["index.zh-cn.html"])}


def news() -> Pages:
    folder = Path(os.environ.get("RABBIT_CRAWLER_TEST_DATA", "."), "news-pages", "html")
    packed = _read(folder, "*.html.gz", "set RABBIT_CRAWLER_TEST_DATA to the folder that holds news-pages")
    return _under_one_index(map(gzip.decompress, packed.values()))


def documents(count: int, prefix: str = "") -> Pages:
    """As many PDF as Word files. The index links to them as if their names started with `prefix`."""
    from tests.support.documents import docx, pdf

    chance, files = Random(1), {}
    for number in range(count):
        pages = [_prose(chance, 300) for _ in range(10)]
        files[f"{number}.pdf"] = pdf(*(textwrap.fill(page, 80) for page in pages))
        files[f"{number}.docx"] = docx(*pages)
    return files | {"index.html": _index(prefix + name for name in files)}


def company() -> Pages:
    """A small firm's site, with its numbers in the footer and its address on the contact page."""
    chance = Random(1)
    names = {"index.html": "Home", "about.html": "About us", "products.html": "Products", "contact.html": "Contact"}
    menu = "".join(f'<li class="item"><a href="{name}">{label}</a>' for name, label in names.items())
    foot = 'Tel. +44 20 7946 0958, fax +44 20 7946 0959. <a href="https://www.linkedin.com/company/heron">LinkedIn</a>'
    site = {}
    for name, label in names.items():
        main = "".join(f'<div class="row"><h2>{label}</h2><p>{_prose(chance, 60)}</div>' for _ in range(20))
        main += '<a href="mailto:info@heron.example">info@heron.example</a>' * (label == "Contact")
        head = f"<head><title>{label} | Heron</title></head>"
        site[name] = f"<html>{head}<body><ul>{menu}</ul><main>{main}</main><footer>{foot}</footer>".encode()
    return site


def _prose(chance: Random, words: int) -> str:
    return " ".join("".join(chance.choices(_SYLLABLES, k=chance.randint(1, 3))) for _ in range(words)) + "."


def marked(page: bytes, host: str) -> bytes:
    """A page whose text differs from that of its copies on other hosts."""
    if page.startswith((b"%PDF", b"PK")):
        return page
    head_end = page.lower().find(b"</head>")
    return _insert(page, _BODY, f"<p>Served by {host}</p>".encode(), max(head_end, 0))


def _under_one_index(pages: Iterable[bytes]) -> Pages:
    """Pages from elsewhere. A base makes their relative links foreign: all resolve them, and none fetches a 404."""
    base = b'<base href="https://elsewhere.invalid/">'
    site = {f"{number}.html": _insert(_BASE.sub(b"", page), _HEAD, base) for number, page in enumerate(pages)}
    return site | {"index.html": _index(site)}


def _index(names: Iterable[str]) -> bytes:
    links = "".join(f'<li><a href="{name}">{name}</a>' for name in names)
    return f"<html><head><title>Index</title></head><body><ul>{links}</ul></body></html>".encode()


def _insert(page: bytes, after: re.Pattern[bytes], markup: bytes, start: int = 0) -> bytes:
    # A tag in a conditional comment is no tag. Blanking keeps the offsets.
    visible = re.sub(rb"<!--.*?-->", lambda comment: b" " * len(comment[0]), page, flags=re.S)
    at = tag.end() if (tag := after.search(visible, start)) else start
    return page[:at] + markup + page[at:]


def _read(folder: Path, pattern: str, remedy: str) -> Pages:
    if pages := {path.name: path.read_bytes() for path in sorted(folder.glob(pattern))}:
        return pages
    raise BenchError(f"no pages in {folder}: {remedy}")
