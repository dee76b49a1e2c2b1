"""Crawl, edit the site, recrawl: the results are those of a fresh crawl. No socket is used."""

import hashlib
import itertools
import tempfile
from types import SimpleNamespace

from hypothesis import given, settings
from hypothesis import strategies as st

from crawler.commands import Recrawl, Seeds
from crawler.download.fetcher import Response
from crawler.download.responses import read_response
from crawler.messages import ExtractionConfig, Report, Result, Results, Seed
from crawler.operations.monitoring.status import status
from crawler.operations.results.reading import table
from crawler.parse.extractors.pipeline import Extractor
from crawler.parse.response import read_page
from crawler.results.changes import text_difference
from crawler.schedule.core import Scheduler
from crawler.settings import Settings
from crawler.store import open_store

ORIGIN = "http://site.test"
OPTIONS = {"rate": None, "keywords": ["heron", "otter lynx"]}
EXTRACTOR = Extractor(ExtractionConfig(keywords=("heron", "otter lynx")))

paths = st.sampled_from(["/", "/a", "/b", "/c", "/d", "/e"])
phrases = st.lists(st.sampled_from(["heron", "otter", "lynx", "one@example.org", "two@example.org"]), max_size=4)
pages = st.tuples(phrases, st.lists(paths, max_size=3), st.booleans())
# A path stands for a redirect to it, and None for a page that is not there.
edits = st.dictionaries(paths, st.one_of(pages, pages, paths, st.none()))


def respond(site, task):
    page = site.get(task.url.removeprefix(ORIGIN))
    status, lines, body = 404, [], b""
    if isinstance(page, str):
        status, lines = 301, [f"Location: {page}"]
    elif page:
        words, links, has_tag = page
        body = f"<p>{' '.join(words)}</p>{''.join(f'<a href={link} ></a>' for link in links)}".encode()
        tag = hashlib.sha256(body).hexdigest()
        status, lines = 200, ["Content-Type: text/html", *[f"ETag: {tag}"] * has_tag]
        if has_tag and ("If-None-Match", tag) in task.conditions:
            status, body = 304, b""
    head = "\r\n".join([f"HTTP/1.1 {status} X", *lines, "", ""]).encode()
    return Response(status, head, SimpleNamespace(take=lambda: body))


def run(db, scheduler, clock, site, command):
    messages = [command]
    for _ in range(200):
        leases, messages = scheduler.step(messages, next(clock)).leases, []
        for lease in leases:
            answers = [read_response(lease, task, respond(site, task)) for task in lease.tasks]
            parsed = [published for outcome, published in answers if outcome.parsing]
            results = [Result(page, read_page(page, body, EXTRACTOR), 1, body) for page, body in parsed]
            messages += [Report(lease.id, [outcome for outcome, _ in answers], [], 0.0), Results(results)]
        if (now := status(db, "default")).finished:
            return
        if now.waiting:
            clock.send(86400)  # A whole site that has gone is believed only then.
    raise AssertionError("the crawl did not end")


def seconds():
    now = 1000.0
    while True:
        now += (yield now) or 1


def crawled(versions, seeds=("/",)):
    """The tables after each version of the site."""
    found, clock = [], seconds()
    with tempfile.TemporaryDirectory() as data, open_store(Settings(data=data), create=True) as db:
        scheduler = Scheduler(db, Settings(), next(clock))
        first = Seeds("default", [Seed(path, ORIGIN + path) for path in seeds], OPTIONS)
        for number, site in enumerate(versions):
            run(db, scheduler, clock, site, Recrawl("default") if number else first)
            names = ("pages", "words", "keywords", "links", "emails", "changes")
            found.append({name: list(table(db, "default", name).dicts()) for name in names})
    return found


def essence(tables, urls):
    return {
        "texts": {row["url"]: row["text"] for row in tables["pages"] if row["url"] in urls},
        "emails": {(row["email"], url) for row in tables["emails"] for url in row["pages"] if url in urls},
        "keywords": [row for row in tables["keywords"] if row["url"] in urls],
        "links": [row for row in tables["links"] if row["url"] in urls],
    }


@settings(max_examples=60)
@given(st.dictionaries(paths, pages), st.lists(edits, min_size=1, max_size=2))
def test_a_recrawl_equals_a_fresh_crawl(site, later):
    versions = list(itertools.accumulate(later, lambda old, edit: old | edit, initial=site))
    *_, before, after = crawled(versions)
    (fresh,) = crawled(versions[-1:])
    linked = {row["url"] for row in fresh["pages"]}
    assert essence(after, linked) == essence(fresh, linked)

    # Pages that are still served but no longer linked stay, so the totals are those of a crawl seeded with them.
    kept = {row["url"]: row["text"] for row in after["pages"]}
    (whole,) = crawled(versions[-1:], ["/", *(url.removeprefix(ORIGIN) for url in kept)])
    assert (after["words"], essence(after, kept)) == (whole["words"], essence(whole, kept))

    old, kept = (
        {
            page["url"]: (page["text"], {row["target"] for row in each["links"] if row["url"] == page["url"]})
            for page in each["pages"]
        }
        for each in (before, after)
    )
    assert {row["url"]: row["change"] for row in after["changes"]} == {
        url: "new" if url not in old else "gone" if url not in kept else "changed"
        for url in old.keys() | kept.keys()
        if old.get(url) != kept.get(url)
    }


@given(*[st.lists(st.sampled_from("abcd"), max_size=8)] * 2)
def test_a_difference_accounts_for_every_line(old, new):
    lines = text_difference("\n".join(old), "\n".join(new)).split()
    went, came = ([line[1:] for line in lines if line[0] == sign] for sign in "-+")
    assert sorted(old + came) == sorted(new + went)
    assert bool(lines) == (old != new)
