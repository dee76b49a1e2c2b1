"""Pages as their main text: a column of `pages`, one document, or the contents of a file for each."""

import json
from collections.abc import Iterable, Sequence
from typing import BinaryIO

import msgspec

from crawler.parse.article.markdown import escape
from crawler.results.main_texts import read_parts
from crawler.results.table import Source, Table
from crawler.store.queries.bodies import StoredPage, stored_page

_PART_OF = {"main_text": "text", "text": "text", "markdown": "markdown"}


def with_columns(source: Source, pages: Table, columns: Sequence[str]) -> Table:
    names = [_PART_OF[column] for column in columns]
    done = read_parts(source, ((row, stored_page(source, row[0])) for row in pages.rows), names)
    return Table(pages.columns | dict.fromkeys(columns, str), ((*row, *map(parts.get, names)) for row, parts in done))


def write_document(source: Source, pages: Iterable[StoredPage], format: str, out: BinaryIO) -> int:
    """One page after another, each under its title and URL."""
    count = 0
    for page, parts in read_parts(source, ((page, page) for page in pages), [format]):
        title = page.title or page.url
        if format == "markdown":
            out.write(f"# {escape(title)}\n\n<{page.url}>\n\n{parts[format]}\n\n---\n\n".encode())
        else:
            out.write(f"{title}\n{page.url}\n\n{parts[format]}\n\f\n".encode())
        count += 1
    out.flush()
    return count


def write_files(source: Source, pages: Iterable[StoredPage], format: str, out: BinaryIO) -> int:
    """A line of JSON for each page, with its URL and its file's text. An empty line marks the end."""
    count = 0
    for page, parts in read_parts(source, ((page, page) for page in pages), ["headline", "published", format]):
        # Nothing here may change with each fetch, or a recrawl would rewrite every file.
        about = {"url": page.url, "title": parts["headline"] or page.title, "date": parts.get("published")}
        front_matter = "".join(f"{name}: {_as_yaml(value)}\n" for name, value in about.items())
        out.write(msgspec.json.encode([page.url, f"---\n{front_matter}---\n\n{parts[format]}\n"]) + b"\n")
        count += 1
    out.write(b"\n")
    out.flush()
    return count


def _as_yaml(value: str | None) -> str:
    """JSON is YAML, but for some unprintable characters."""
    written = json.dumps(value, ensure_ascii=False)
    return "".join(char if char.isprintable() or char > "\uffff" else f"\\u{ord(char):04x}" for char in written)
