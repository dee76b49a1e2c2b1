"""`check`: a preset of `crawl`, and then a report on the links."""

import os
from pathlib import Path
from typing import Any

import click

from crawler.cli import common, crawling
from crawler.cli.common import place_options, say
from crawler.cli.folders import PAGE_LIST, ServedFolder, serving
from crawler.errors import UsageError

_PRESET = {"retries": 2, "patience": "30s"}
_ENDINGS = {".xml": "junit", ".md": "markdown", ".txt": "text"}


@click.command()
@click.argument("urls", metavar="URL...|FOLDER", nargs=-1, required=True)
@click.option("--ignore", metavar="PATTERN", multiple=True, help="Leave out the links that match, as --exclude does.")
@click.option("--offline", is_flag=True, help="Do not ask other sites.")
@click.option("--base-url", metavar="URL", help="Where the folder is published. Links to there are checked in it.")
@click.option("-o", "--output", metavar="FILE", type=Path, help="Write the report there too: .xml, .md or .txt.")
@click.option(
    "--format", "format_name", type=click.Choice(list(_ENDINGS.values())), help="[default: by the file's ending]"
)
@crawling.crawl_options("check")
@common.fetcher_option
@place_options
def check(
    urls: tuple[str, ...],
    ignore: tuple[str, ...],
    offline: bool,
    base_url: str | None,
    output: Path | None,
    format_name: str | None,
    **given: Any,
) -> int:
    """Check the links of a site, or of a folder of HTML. The exit status is 1 if one is broken.

    It checks images, scripts, styles, fragments and links to other sites too. Each run starts afresh, under the crawl
    name `check`.
    """
    from crawler.operations.results.link_check import clear_last_check

    output = None if str(output) == "-" else output
    format_name = _format_for(output, format_name)
    settings, folder = common.settings(), _folder_among(urls, base_url)
    given |= {key: value for key, value in _PRESET.items() if given[key] is None and key not in settings.crawl}
    given |= {"exclude": (*given["exclude"], *ignore), "check_links": "site" if offline else "all"}
    common.default_place("name", lambda: "check")
    given |= {"urls": () if folder else urls, "seeds": (), "seed_column": None}
    if not folder:
        next(crawling.seed_commands_for(settings, **given))  # A mistake is named before the last check is deleted.
    site = _serve(folder, base_url) if folder else None
    clear_last_check(common.store(create=True), settings, common.crawl_name())
    if site:
        given |= _folder_options(site, given["include"])
    codes: list[int] = []
    try:
        return crawling.crawl_here(given, result=lambda: codes.append(_report(site, output, format_name))) or codes[0]
    except SystemExit as stop:
        if stop.code != common.EXIT_PENDING:
            raise
    # Another site that keeps us waiting costs only the verdicts on its own links.
    return _report(site, output, format_name)


def _format_for(output: Path | None, format_name: str | None) -> str:
    if output is None:
        return format_name or "text"
    if output.is_dir() or not output.parent.is_dir():
        raise UsageError(f"cannot write {output}: give a file in a folder that exists")
    if (found := format_name or _ENDINGS.get(output.suffix.lower())) is None:
        raise UsageError(f"the ending of {output} names no format: use .xml, .md or .txt, or give --format")
    return found


def _folder_among(urls: tuple[str, ...], base_url: str | None) -> Path | None:
    for each in urls:
        if os.path.isfile(each):
            raise UsageError(f"{each} is a file: give the folder that is the root of its site")
        if each.startswith(("/", ".", "~")) and not each.startswith("//") and not os.path.isdir(each):
            raise UsageError(f"there is no folder {each}")
    folders = [Path(each) for each in urls if os.path.isdir(each)]
    if folders and len(urls) > 1:
        raise UsageError("give one folder, or any number of URLs")
    if base_url and not folders:
        raise UsageError("--base-url is for a folder")
    return folders[0] if folders else None


def _serve(folder: Path, base_url: str | None) -> ServedFolder:
    from crawler.operations.crawling.seeding import FOLDER_HOST
    from crawler.web.urls import normalize, origin_of, path_of

    if (base := normalize(base_url) if base_url else "") is None:
        raise UsageError("--base-url must be a whole URL, such as https://example.org/docs/")
    prefix, origin = (path_of(base).rstrip("/") + "/", origin_of(base)) if base else ("/", "")
    return click.get_current_context().with_resource(serving(folder, FOLDER_HOST, prefix, origin, robots=False))


def _folder_options(site: ServedFolder, include: tuple[str, ...]) -> dict[str, Any]:
    """Its pages are no seeds, or one that forwards to another site would bring that site into the scope."""
    from crawler.operations.crawling import control
    from crawler.operations.crawling.seeding import FOLDER_HOST

    if not any(site.pages()):
        raise UsageError(f"{site.folder} holds no HTML file")
    common.operations().call(control.set_rate, FOLDER_HOST, "unlimited")
    # A folder has no traps and no links that act, and its 404.html is a page like any other.
    return {"urls": (site.origin + PAGE_LIST,), "not_a_trap": (FOLDER_HOST,), "include": include or (FOLDER_HOST,)}


def _report(site: ServedFolder | None, output: Path | None, format_name: str) -> int:
    """Return the exit status."""
    from crawler.export.files import replacing
    from crawler.export.link_reports import FORMATS, as_text
    from crawler.operations.results.link_check import link_report
    from crawler.web.folding import as_shown

    def as_target(url: str) -> str:
        is_own = site and url.startswith(site.origin + "/")
        return as_shown(url).replace(site.origin, site.published_at, 1) if site and is_own else as_shown(url)

    def as_page(url: str) -> str:
        file = site and site.file_at(url.removeprefix(site.origin).partition("?")[0])
        return str(file) if file else as_shown(url)

    report = link_report(common.store(), common.crawl_name(), as_page, as_target)
    if output:
        with replacing(output) as out:
            out.write(FORMATS[format_name](report).encode())
    click.echo((as_text if output else FORMATS[format_name])(report), nl=False)
    say(report.summary)
    return common.EXIT_FAILED if report.broken else common.EXIT_PENDING if report.is_partial else 0


COMMANDS = (check,)
