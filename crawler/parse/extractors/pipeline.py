"""The table of built-in extractors, and running them over a document with the user's rules and plug-ins."""

import dataclasses
import hashlib
import json
from collections.abc import Callable, Sequence
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import msgspec

from crawler.messages import Content, ExtractionConfig
from crawler.parse.document import Document
from crawler.parse.extractors.links import links_of
from crawler.parse.plugins import ParserBase, describe
from crawler.parse.text.visible import plain_text

if TYPE_CHECKING:
    from crawler.parse.spiders.runner import SpiderRunner

MAX_FIELD_BYTES = 2**20
"""A page's result has to fit in one broker message."""

T = TypeVar("T")


class BuiltIn(NamedTuple):
    """An extractor: `make(config)` in the module of its name gives a function from a `Document` to a value."""

    name: str
    fills: str
    """The field of `Content` that takes the value, or else the table among its `findings`."""
    when: Callable[[ExtractionConfig], object] = lambda _: True
    """Otherwise its module is not even imported."""
    counts: bool = False
    """Under `--text main` it sees only the main text."""


BUILT_INS = [
    BuiltIn("words", "words", lambda config: not config.checks_links, counts=True),
    BuiltIn("focus", "preferred", lambda config: config.focus == "contacts" or (config.focus and config.keywords)),
    BuiltIn("emails", "emails", lambda config: not config.checks_links),
    BuiltIn("contacts", "clues", lambda config: config.focus == "contacts"),
    BuiltIn("not_found", "not_found"),
    BuiltIn("keywords", "keywords", lambda config: config.keywords, counts=True),
    BuiltIn("assets", "assets", lambda config: config.assets),
    BuiltIn("anchors", "anchors", lambda config: config.checks_links),
]


class Extractor:
    """Finds all that one crawl asks for. A part that raises loses its own value on that page, and leaves a note."""

    def __init__(self, config: ExtractionConfig, plugins: Sequence[ParserBase] = ()) -> None:
        self._main_text = None
        if config.text == "main":
            from crawler.parse.extractors.main_text import main_text_finder

            self._main_text = main_text_finder(config.content)
        self.checks_links = config.checks_links
        wanted = [each for each in BUILT_INS if each.when(config)]
        self._built_ins = [(each, import_module(f"{__package__}.{each.name}").make(config)) for each in wanted]
        # A crawl's own rule beats a plug-in of the same name, which whoever wrote the rule may not know of.
        self._plugins = [each for each in plugins if config.item or each.name not in config.fields]
        self._rules = None
        if config.item or config.fields:
            from crawler.parse.items.scraper import RuleScraper

            self._rules = RuleScraper(config.item, config.fields)
        self.spider: SpiderRunner | None = None

    def extract(self, document: Document, head: str = "") -> Content:
        links = links_of(document)
        notes: list[str] = []
        attempt = partial(_attempt, notes)
        counted = document
        if self._main_text:
            main_text = attempt("main text", self._main_text, document)
            counted = dataclasses.replace(document, text=plain_text(main_text or ""))
        digest = hashlib.sha256(document.text.encode()).digest()
        content = Content(document.title, document.text, digest, "\n".join(links), follow=not document.nofollow)
        content.follow |= self.checks_links  # A site under test often says nofollow on every page.
        for built_in, find in self._built_ins:
            if value := attempt(built_in.name, find, counted if built_in.counts else document):
                if hasattr(content, built_in.fills):
                    setattr(content, built_in.fills, value)
                else:
                    content.findings[built_in.fills] = value
        for plugin in self._plugins:
            content.fields[plugin.name] = attempt(plugin.name, _plugin_value, plugin, document)
        if self._rules:
            columns = self._rules.scrape(document, head, content)
            content.fields |= {name: attempt(name, _column_value, value) for name, value in columns.items()}
        content.note = "; ".join(filter(None, [document.note, *notes, content.note]))
        return content


def _attempt(notes: list[str], name: str, job: Callable[..., T], *arguments: Any) -> T | None:
    try:
        return job(*arguments)
    except (Exception, SystemExit) as error:
        notes.append(f"{name} failed: {describe(error)}")
        return None


def _plugin_value(plugin: ParserBase, document: Document) -> Any:
    return _column_value(plugin.parse(document))


def _column_value(value: Any) -> Any:
    """A copy in plain JSON types, so that a value that cannot travel or be stored fails here and alone."""
    encoded = json.dumps(value, ensure_ascii=False, allow_nan=False).encode()
    if len(encoded) > MAX_FIELD_BYTES:
        raise ValueError(f"the value is over {MAX_FIELD_BYTES // 2**20} MiB")
    value = json.loads(encoded)
    msgspec.msgpack.encode(value)  # Refuses integers past 64 bits.
    return value
