"""The rivals' whole job: one JSON line a page, with its URL, text, links, emails and word counts."""

import json
import re
import sys
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any, TextIO
from urllib.parse import urljoin

from lxml import etree

PER_HOST = 8

_EMAIL = re.compile(r"[\w.+-]+@[\w-]+(?:\.[\w-]+)+")
_HREFS: Any = etree.XPath("//a/@href", smart_strings=False)
_TEXTS: Any = etree.XPath("//text()", smart_strings=False)


class Job:
    def __init__(self, out: TextIO, words: str, seeds: list[str]) -> None:
        self.seeds = seeds
        self._out = out
        self._seen = set(seeds)
        # Only the seeds' own hosts are ever asked for anything.
        self._origins = tuple(urljoin(seed, "/") for seed in seeds)
        self._split: Callable[[str], Iterable[str]] = re.compile(r"\w+").findall
        if words == "jieba":
            import jieba  # type: ignore[import-untyped]

            self._split = jieba.cut

    def record(self, url: str, root: Any) -> list[str]:
        """Write a page's line from its lxml tree, and return the links that are new and in scope."""
        base = root.find(".//base[@href]")
        base_url = url if base is None else urljoin(url, base.get("href"))
        links = set()
        for href in {href.partition("#")[0].strip() for href in _HREFS(root)}:
            with suppress(ValueError):
                links.add(urljoin(base_url, href))
        etree.strip_elements(root, "script", "style", with_tail=False)
        pieces = " ".join(_TEXTS(root)).split()
        text = " ".join(pieces)
        with_at = " ".join(piece for piece in (*pieces, *links) if "@" in piece)
        line = {
            "url": url,
            "text": text,
            "links": list(links),
            "emails": list(set(_EMAIL.findall(with_at))),
            "words": Counter(self._split(text.lower())),
        }
        self._out.write(json.dumps(line, ensure_ascii=False) + "\n")
        new = [link for link in links - self._seen if link.startswith(self._origins)]
        self._seen.update(new)
        return new


def run(crawl: Callable[[Job], None]) -> None:
    path, words, *seeds = sys.argv[1:]
    with open(path, "w", encoding="utf-8") as out:
        crawl(Job(out, words, seeds))
