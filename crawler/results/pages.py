"""The `pages` table."""

from functools import lru_cache

import msgspec

from crawler.export.cells import iso_time
from crawler.results.table import Columns, ResultTable, Rows, Source
from crawler.results.words import TellingWords

PAGE_COLUMNS: Columns = {
    "url": str,
    "status": int,
    "title": str,
    "text": str,
    "fetched_at": str,
    "duplicate_of": str,
    "depth": int,
    "content_type": str,
    "note": str,
    "top_words": list,
}
_READ = ("http_status", "title", "text", "fetched_at", "shared_text_id", "depth", "content_type", "note")


def _columns(source: Source) -> Columns:
    """Ours, the crawl's own rules, then the plug-ins that any parser had, each with the type of all its values."""
    options = source.crawl.options
    seen: dict[str, set[type]] = {name: set() for name in options.fields if not options.item}
    for fields in source.page_fields():
        for name, value in msgspec.json.decode(fields).items():
            seen.setdefault(name, set()).add(type(value))
    return PAGE_COLUMNS | {name: str if types <= {str, type(None)} else object for name, types in seen.items()}


def _rows(source: Source, columns: Columns) -> Rows:
    original_of, telling = lru_cache(maxsize=10_000)(source.of_all_hosts().original_of), TellingWords(source)
    field_names = list(columns)[len(PAGE_COLUMNS) :]
    needs_words = source.is_needed("top_words")  # They cost more than all the other columns together.
    for batch in source.page_batches(*_READ, "fields", "words" if needs_words else "NULL"):
        tops = telling.of(row[-1] for row in batch) if needs_words else [None] * len(batch)
        for row, top_words in zip(batch, tops, strict=True):
            url, status, title, text, fetched_at, shared, *more, fields, _ = row
            original = original_of(shared) if shared else None
            own = msgspec.json.decode(fields) if fields else {}
            start = url, status, title, text, iso_time(fetched_at), None if original == url else original
            yield *start, *more, top_words, *map(own.get, field_names)


TABLE = ResultTable("Pages", "Every page that was fetched and read.", _columns, _rows, searched=["title", "url"])
