"""Writes the generated parts of docs/reference/ from the declarations in the code: python docs/generate.py

A page asks for a part with `<!-- generated: NAME -->`, and the part runs to the next `<!-- end -->`.
"""

import inspect
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from crawler.cli import cli
from crawler.options import BY_NAME, OPTIONS, CrawlOptions, Option
from crawler.reasons import REASONS, ReasonCode
from crawler.results import TABLES, declaration
from crawler.settings import Settings
from crawler.store import open_store
from crawler.store.queries.crawls import create_crawl
from crawler.store.queries.source import Source

REFERENCE = Path(__file__).with_name("reference")


def table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    def line(cells: Sequence[str]) -> str:
        return ("| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |").replace("|  |", "| |")

    return "\n".join([line(head), "|---" * len(head) + "|", *map(line, rows)])


def meaning(text: str, repeats: bool) -> str:
    return text.replace("*", r"\*") + (" Repeatable." if repeats else "")


def commands_below(parent: click.Context) -> Iterator[click.Context]:
    for name, command in getattr(parent.command, "commands", {}).items():
        if not command.hidden:
            yield (context := click.Context(command, parent, name))
            yield from commands_below(context)


def crawl_options_in(command: click.Command) -> list[Option]:
    names = [each.name for each in command.params]
    return [option for option in OPTIONS if option.name in names] if "reset" in names else []


def flag_rows(context: click.Context) -> list[tuple[str, str]]:
    apart = {"version", *(option.name for option in crawl_options_in(context.command))}
    return [
        (f"`{record[0]}`", meaning(record[1], each.multiple))
        for each in context.command.params
        if isinstance(each, click.Option) and each.name not in apart and (record := each.get_help_record(context))
    ]


def commands() -> str:
    root = click.Context(cli, info_name="crawler")
    shared = flag_rows(root)
    parts = [table(("Option", "Meaning"), shared)]
    for context in commands_below(root):
        usage = " ".join([context.command_path, *context.command.collect_usage_pieces(context)]).strip()
        parts += [f"## {context.command_path}", f"`{usage}`", inspect.cleandoc(context.command.help or "")]
        if crawl_options_in(context.command):
            parts.append("It also takes [options of a crawl](options.md).")
        if own := [row for row in flag_rows(context) if row not in shared]:
            parts.append(table(("Option", "Meaning"), own))
    return "\n\n".join(parts).replace("\b\n", "")


def options() -> str:
    def row(option: Option) -> tuple[str, ...]:
        usage = f"{option.flag} {option.kind.metavar or ''}".strip()
        others = "".join(f" Also `{name}`." for name, each in BY_NAME.items() if each is option and name != each.name)
        takers = ", ".join(f"`{name}`" for name in option.commands if name not in ("crawl", "seed"))
        takers += "" if "crawl" in option.commands else " only"
        return f"`{usage}`", option.default, meaning(option.help[0], option.repeats) + others, takers

    return table(("Option", "Default", "Meaning", "Also of"), map(row, OPTIONS))


def reasons() -> str:
    def row(reason: ReasonCode) -> tuple[str, ...]:
        return f"`{reason}`", reason.state + (", after retries" if reason.transient else ""), reason.advice[0]

    return table(("Reason", "State", "Advice"), map(row, REASONS.values()))


def tables() -> str:
    """Some tables ask the crawl for their columns, so an empty one is made."""
    with TemporaryDirectory() as data, open_store(Settings(data=data), create=True) as db:
        with db.transaction():
            source = Source(db, create_crawl(db, "empty", CrawlOptions(), 0))
        columns = {name: ", ".join(f"`{each}`" for each in declaration(name).read(source).columns) for name in TABLES}
    return table(
        ("Table", "Rows", "Columns"), [(f"`{name}`", declaration(name).about, columns[name]) for name in TABLES]
    )


PARTS = {"commands": commands, "options": options, "reasons": reasons, "tables": tables}


def filled(page: str) -> str:
    part = re.compile(r"(<!-- generated: (\w+) -->\n).*?(<!-- end -->)", re.S)
    return part.sub(lambda found: f"{found[1]}\n{PARTS[found[2]]()}\n\n{found[3]}", page)


if __name__ == "__main__":
    for path in REFERENCE.glob("*.md"):
        path.write_text(filled(path.read_text(encoding="utf-8")), encoding="utf-8")
