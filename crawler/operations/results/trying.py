"""Trying rules, or a spider's callback, on one page."""

import subprocess
import tempfile
from collections.abc import Iterable
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from crawler.commands import Seeds
from crawler.errors import CrawlerError, UsageError
from crawler.inputs.options import parse_options
from crawler.inputs.seeds import parse_seed
from crawler.messages import Content, CrawlRef, ExtractionConfig, ResponseHead, Seed
from crawler.operations.crawling import running
from crawler.operations.crawling.seeding import fields_named
from crawler.operations.monitoring.why import why
from crawler.options import CrawlOptions
from crawler.parse.extractors.pipeline import Extractor
from crawler.parse.items.scraper import check_rules
from crawler.parse.response import read_page
from crawler.request import PLAIN, url_of
from crawler.settings import MAX_PAGE_BYTES, Settings
from crawler.store import open_store
from crawler.store.database import Database
from crawler.store.queries import crawls, inbox
from crawler.store.queries.pages import PageWriter
from crawler.store.queries.requests import RequestTable
from crawler.store.queries.source import Source
from crawler.store.queries.urls import read_entry
from crawler.store.shards import ALL_SHARDS

_FETCH_LIMIT_S = 120.0
_HOW_TO_FETCH = ("rate", "timeout", "max_size", "ignore_robots", "render", "ca_pem", "allow_network", "typed_endpoints")


class Trial(Struct):
    """What rules or a callback make of one page."""

    url: str
    """Where any redirects ended."""
    stored: bool
    """The page was the crawl's own copy, and nothing was fetched."""
    rows: list[dict[str, Any]] = []
    """Its items; or with no item rule, one row of its fields."""
    requests: list[str] = []
    """What the spider would follow: method, URL and callback."""
    problems: list[str] = []


def try_rules(
    db: Database,
    settings: Settings,
    name: str,
    url: str,
    options: dict[str, Any] | None = None,
    *,
    reset: Iterable[str] = (),
    fresh: bool = False,
    stored_only: bool = False,
) -> Trial:
    """The rows that rules give for a page: the crawl's stored copy, or else one fetched now. Nothing is kept.

    `options` are as for starting a crawl, such as `{"item": "css:.card", "field": ["name=css:h2"]}`, and add to the
    crawl's own. With `stored_only`, nothing is ever fetched.
    """
    changes = parse_options(options or {}, folder=None)
    return try_page(db, settings, name, url, changes | {"spider": ""}, reset, fresh=fresh, stored_only=stored_only)


def try_page(
    db: Database | None,
    settings: Settings,
    name: str,
    url: str,
    changes: dict[str, Any],
    reset: Iterable[str] = (),
    *,
    callback: str | None = None,
    fresh: bool = False,
    stored_only: bool = False,
) -> Trial:
    """For a user on this machine, who may name a spider's file, and may have no store."""
    if (seed := parse_seed(url)).url is None:
        raise UsageError(f"{seed.text!r} is not a URL: {seed.problem}")
    crawl = crawls.find_crawl(db, name) if db else None
    changes = settings.crawl | changes
    proxies = tuple(changes.pop("proxies", ()))
    options = (crawl.options if crawl else CrawlOptions()).changed(changes, fields_named(reset))
    if not (options.item or options.fields or options.spider):
        raise UsageError("give a rule to try, with --item or --field, or a --spider")
    extractor = _extractor(options, settings)
    tag = url.strip().removeprefix(url_of(url.strip()))
    stored = _stored_page(db, crawl, seed.url + tag) if db and crawl and not fresh else None
    if stored_only and not stored:
        raise UsageError(f"the crawl {name!r} holds no page at {url[:200]}")
    page, body = stored or _fetched_page(db, settings, name, seed, options, proxies)
    page.request = (
        replace(page.request or PLAIN, **{"callback": callback} if callback else {}) if options.spider else None
    )
    content = read_page(page, body, extractor)
    if not isinstance(content, Content):
        raise CrawlerError(f"{page.url} is no page that rules can read")
    rows = [msgspec.json.decode(fields) for _, fields in content.findings.get("items", ())]
    problems = [": ".join(filter(None, each)) for each in content.findings.get("problems", ())]
    if options.item and not rows:
        problems.append(f"--item {options.item} matched nothing")
    elif options.fields:
        rows = rows if options.item or options.spider else [content.fields]
        values = rows if options.item else [content.fields]
        empty = [each for each in options.fields if all(row.get(each) is None for row in values)]
        problems += [f"--field {each} gave no value" for each in empty]
    requests = [f"{each.method} {target} ({each.callback or 'parse'})" for target, each in content.requests]
    return Trial(page.url, stored is not None, rows, requests, problems)


def _extractor(options: CrawlOptions, settings: Settings) -> Extractor:
    check_rules(options.fields, options.item)
    wanted = {name: getattr(options, name) for name in ("item", "fields", "spider", "spider_args", "spider_file")}
    extractor = Extractor(config := ExtractionConfig(**wanted))
    if options.spider:
        from crawler.parse.spiders.loading import spider_of

        extractor.spider = spider_of(config, settings.code_folder, embedded=True)
    return extractor


def _stored_page(db: Database, crawl: crawls.CrawlRecord, url: str) -> tuple[ResponseHead, bytes] | None:
    entry = read_entry(db, crawl.id, Source(db, crawl).landing(url).url)
    if entry is None or not entry.is_page:
        return None
    ref = CrawlRef(crawl.name, crawl.key, crawl.round, crawl.recipe)
    page, body = PageWriter(db, crawl.id).stored(entry.id, ref, MAX_PAGE_BYTES)
    if asked := RequestTable(db, crawl.id, ALL_SHARDS).get(entry.id):
        page.request = asked.details
    return page, body


def _fetched_page(
    db: Database | None, settings: Settings, name: str, seed: Seed, options: CrawlOptions, proxies: tuple[str, ...]
) -> tuple[ResponseHead, bytes]:
    """By a crawl of one page in a store of its own, so that robots.txt, the guard, logins and proxies all hold."""
    # Any `json:` rule lets a JSON response through.
    changes = {each: getattr(options, each) for each in _HOW_TO_FETCH} | {"depth": 0, "retries": 0, "item": "json:`[]`"}
    with tempfile.TemporaryDirectory(prefix="crawler-try-") as folder:
        scratch = replace(settings, data=folder, store=None, crawl={}, plugins=())
        with open_store(scratch, create=True) as own:
            if db:
                with own.transaction():
                    crawls.save_steering(own, crawls.load_steering(db))
            inbox.post(own, [Seeds(name, [seed], changes, proxies=proxies)])
            _run(scratch, name)
            crawl = crawls.get_crawl(own, name)
            assert seed.url is not None
            if (found := _stored_page(own, crawl, seed.url)) is None:
                landing = Source(own, crawl).landing(seed.url).url
                raise CrawlerError(f"{landing} gave no page: {why(own, name, landing).summary}")
            return found


def _run(settings: Settings, name: str) -> None:
    with running.start_in_background(settings, name) as process:
        try:
            process.wait(_FETCH_LIMIT_S)
        except subprocess.TimeoutExpired:
            process.terminate()
            process.wait()
        if process.returncode > 0 and process.stdout:
            raise CrawlerError(
                process.stdout.read().decode(errors="replace").strip() or "the page could not be fetched"
            )
