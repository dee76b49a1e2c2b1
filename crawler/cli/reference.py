"""The command reference, from the commands' own help: python -m crawler.cli.reference > docs/reference/commands.md"""

import inspect
from collections.abc import Iterator

import click

from crawler.cli import cli

_LIKE_CRAWL = ("demo", "seed")
_HEAD = """\
# Commands

<!-- Generated: python -m crawler.cli.reference > docs/reference/commands.md -->

Data goes to standard output; progress and messages go to standard error. The exit status is 0 when the job is done,
even if some URLs failed; 1 when it could not be done; 2 for wrong usage; and 130 when interrupted.

These options may stand before a command's name or after it:"""


def reference() -> str:
    root = click.Context(cli, info_name="crawler")
    shared = _option_rows(root)
    of_crawl = _option_rows(click.Context(cli.commands["crawl"], root))
    parts = [_HEAD, _table(shared)]
    for context in _commands_below(root):
        usage = " ".join([context.command_path, *context.command.collect_usage_pieces(context)]).strip()
        parts += [f"## {context.command_path}", f"`{usage}`", inspect.cleandoc(context.command.help or "")]
        own = [row for row in _option_rows(context) if row not in shared]
        if context.info_name in _LIKE_CRAWL:
            parts.append("It takes the options of [`crawl`](#crawler-crawl).")
            own = [row for row in own if row not in of_crawl]
        if own:
            parts.append(_table(own))
    return "\n\n".join(parts).replace("\b\n", "") + "\n"


def _commands_below(parent: click.Context) -> Iterator[click.Context]:
    for name, command in getattr(parent.command, "commands", {}).items():
        if not command.hidden:
            yield (context := click.Context(command, parent, name))
            yield from _commands_below(context)


def _option_rows(context: click.Context) -> list[tuple[str, str]]:
    options = (each for each in context.command.params if isinstance(each, click.Option) and each.name != "version")
    return [
        (record[0], record[1] + (" Repeatable." if each.multiple else ""))
        for each in options
        if (record := each.get_help_record(context))
    ]


def _table(rows: list[tuple[str, str]]) -> str:
    cells = [(f"`{flag}`", meaning.replace("*", r"\*")) for flag, meaning in rows]
    lines = ["| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |" for row in cells]
    return "\n".join(["| Option | Meaning |", "|---|---|", *lines])


if __name__ == "__main__":
    print(reference(), end="")
