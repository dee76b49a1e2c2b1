"""Running a recipe's parsers over a document."""

import dataclasses
import hashlib
import json
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeVar

import msgspec

from crawler.messages import Content, ExtractionConfig, pack_words
from crawler.parse.document import Document
from crawler.parse.extractors.emails import EmailParser
from crawler.parse.extractors.fields import FieldParser
from crawler.parse.extractors.focus import FocusParser
from crawler.parse.extractors.keywords import KeywordParser
from crawler.parse.extractors.links import links_of
from crawler.parse.extractors.main_text import main_text, require_main_text
from crawler.parse.extractors.words import WordParser
from crawler.parse.plugins import ParserBase, describe
from crawler.parse.text.visible import plain_text

MAX_FIELD_BYTES = 2**20
"""A page's result has to fit in one broker message."""

T = TypeVar("T")


class Extractor:
    """Finds all that one recipe asks for. A parser that raises loses its own value on that page, and leaves a note."""

    def __init__(self, recipe: ExtractionConfig, plugins: Sequence[ParserBase] = ()) -> None:
        self._main_text_only = recipe.text == "main"
        if self._main_text_only:
            require_main_text()
        self._emails = EmailParser()
        self._words = WordParser(recipe.user_words, recipe.stop_words)
        self._keywords = KeywordParser(recipe.keywords) if recipe.keywords else None
        self._focus = None
        if recipe.focus == "contacts":
            self._focus = FocusParser.on_contacts()
        elif recipe.focus == "keywords" and self._keywords:
            self._focus = FocusParser.on_keywords(self._keywords.occurs_in)
        # A crawl's own rule beats a plug-in of the same name, which whoever wrote the rule may not know of.
        rules = [FieldParser(name, rule) for name, rule in recipe.fields.items()]
        self._columns = {parser.name: parser for parser in [*plugins, *rules]}

    def extract(self, document: Document) -> Content:
        links = links_of(document)  # First, as it may add to the document's note.
        notes = [document.note] if document.note else []
        attempt, run = partial(_attempt, notes), partial(_run, notes)
        counted = document
        if self._main_text_only:
            counted = dataclasses.replace(document, text=plain_text(attempt("main text", main_text, document) or ""))
        words = run(self._words, counted)
        return Content(
            title=document.title,
            text=document.text,
            digest=hashlib.sha256(document.text.encode()).digest(),
            links="\n".join(links),
            follow=not document.nofollow,
            preferred=run(self._focus, document) or [],
            emails=run(self._emails, document) or [],
            keywords=run(self._keywords, counted) or [],
            words=pack_words(words or {}),
            fields={name: attempt(name, _column_value, parser, document) for name, parser in self._columns.items()},
            note="; ".join(notes),
        )


def _attempt(notes: list[str], name: str, job: Callable[..., T], *arguments: Any) -> T | None:
    try:
        return job(*arguments)
    except (Exception, SystemExit) as error:
        notes.append(f"{name} failed: {describe(error)}")
        return None


def _run(notes: list[str], parser: ParserBase | None, document: Document) -> Any:
    return None if parser is None else _attempt(notes, parser.name, parser.parse, document)


def _column_value(parser: ParserBase, document: Document) -> Any:
    """A copy in plain JSON types, so that a value that cannot travel or be stored fails here and alone."""
    encoded = json.dumps(parser.parse(document), ensure_ascii=False, allow_nan=False).encode()
    if len(encoded) > MAX_FIELD_BYTES:
        raise ValueError(f"the value is over {MAX_FIELD_BYTES // 2**20} MiB")
    value = json.loads(encoded)
    msgspec.msgpack.encode(value)  # Refuses integers past 64 bits.
    return value
