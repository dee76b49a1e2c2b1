"""A link check's findings as text, as Markdown and as JUnit XML."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from html import escape
from typing import NamedTuple

MAX_LISTED_WARNINGS = 200
"""Of each kind. The table `link_warnings` has them all."""

_NOT_TEXT = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
_BACKTICKS = re.compile("`+")


class ReportedLink(NamedTuple):
    """A link in words that are ready to be shown."""

    target: str
    reason: str
    text: str = ""
    final_url: str | None = None


@dataclass
class LinkReport:
    """Broken links by the page that holds them. The others come once each, with their first page and a count."""

    pages: int
    is_partial: bool = False
    """The site itself stopped answering before all its URLs were asked for."""
    broken: dict[str, list[ReportedLink]] = field(default_factory=dict)
    not_judged: dict[ReportedLink, tuple[str, int]] = field(default_factory=dict)
    moved: dict[ReportedLink, tuple[str, int]] = field(default_factory=dict)

    @property
    def summary(self) -> str:
        broken = _counted(sum(map(len, self.broken.values())), "broken link")
        others = f"{len(self.not_judged):,} not judged, {len(self.moved):,} moved"
        return f"Checked {_counted(self.pages, 'page')}: {broken}, {others}."

    def sections(self, quote: Callable[[str], str]) -> Iterator[tuple[str, list[str]]]:
        """Headings with their lines. All that came from the site goes through `quote`."""
        for page, links in self.broken.items():
            yield f"Broken on {quote(page)}", [_line(link, quote) for link in links]
        for heading, found in (("Could not be judged", self.not_judged), ("Moved for good", self.moved)):
            lines = [
                f"{_line(link, quote)}; on {quote(page)}" + (f" and {count - 1:,} more" if count > 1 else "")
                for link, (page, count) in list(found.items())[:MAX_LISTED_WARNINGS]
            ]
            if len(found) > len(lines):
                lines.append(f"and {len(found) - len(lines):,} more, in the table link_warnings")
            if lines:
                yield heading, lines


def as_text(report: LinkReport) -> str:
    return "".join("\n  ".join([heading, *lines]) + "\n\n" for heading, lines in report.sections(_plain))


def as_markdown(report: LinkReport) -> str:
    parts = ("\n- ".join([f"### {heading}\n", *lines]) for heading, lines in report.sections(_code))
    return "\n\n".join(["## Link check", report.summary, *parts]) + "\n"


def as_junit(report: LinkReport) -> str:
    """A case for each broken link and for each that was not judged, and one for the check itself."""
    cases = [
        _case(page, link.target, "failure", link.reason, _line(link, _plain))
        for page, links in report.broken.items()
        for link in links
    ]
    if not report.pages:
        cases.append(_case("links", "the site", "failure", "no page could be fetched", ""))
    failures = len(cases)
    cases += [_case(page, link.target, "skipped", link.reason, "") for link, (page, _) in report.not_judged.items()]
    if report.pages:
        cases.append(
            f'<testcase classname="links" name="the site"><system-out>{report.summary}</system-out></testcase>'
        )
    counts = f'tests="{len(cases)}" failures="{failures}" errors="0" skipped="{len(report.not_judged)}"'
    head = ['<?xml version="1.0" encoding="UTF-8"?>', f"<testsuites {counts}>", f'<testsuite name="links" {counts}>']
    moved = "\n".join(f"Moved for good: {_line(link, _plain)}" for link in report.moved)
    return "\n".join([*head, *cases, f"<system-out>{escape(moved)}</system-out>", "</testsuite>", "</testsuites>", ""])


FORMATS = {"text": as_text, "markdown": as_markdown, "junit": as_junit}


def _case(page: str, target: str, outcome: str, message: str, detail: str) -> str:
    result = f'<{outcome} message="{escape(_plain(message))}">{escape(detail)}</{outcome}>'
    return f'<testcase classname="{escape(_plain(page))}" name="{escape(_plain(target))}">{result}</testcase>'


def _line(link: ReportedLink, quote: Callable[[str], str]) -> str:
    text = f" ({quote(link.text)})" if link.text else ""
    way = f" -> {quote(link.final_url)}" if link.final_url else ""
    return f"{quote(link.target)}{text}{way}: {link.reason}"


def _plain(text: str) -> str:
    return _NOT_TEXT.sub("?", text)


def _code(text: str) -> str:
    """A code span, in which nothing is markup."""
    fence = "`" * (1 + max(map(len, _BACKTICKS.findall(text)), default=0))
    return f"{fence} {_plain(text)} {fence}" if "`" in text else f"`{_plain(text)}`"


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
