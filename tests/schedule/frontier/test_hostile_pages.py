"""Whatever the parser makes of a page, both stores must take: a result that raises would come again for ever."""

import itertools
import random
from types import SimpleNamespace

from crawler.commands import Recrawl, Seeds
from crawler.download.fetcher import Response
from crawler.download.responses import read_response
from crawler.messages import Report, Result, Results, Seed
from crawler.operations.monitoring.status import status
from crawler.options import CrawlOptions
from crawler.parse.extractors.pipeline import Extractor
from crawler.parse.response import read_page
from crawler.schedule.command_handler import extraction_config
from crawler.schedule.core import Scheduler
from crawler.settings import Settings
from crawler.store import open_store

SITE = "http://site.test/"
# It does not compress, so it is too long for an index of PostgreSQL's.
LONG = "".join(random.Random(0).choices("abcdefghijklmnopqrstuvwxyz", k=6000))
OPTIONS = {"rate": None, "keywords": ["heron", LONG[:500]], "fields": {"name": "css:p"}, "sitemaps": True}
TEXT = f"heron\0 a\0b &#0; &#xD800; one\0@example.org two@example.org\0 {LONG}@example.org a@{LONG}.org {LONG}"
LINKS = f"<a href=/{LONG}></a><a href=http://{LONG}.test/></a><a href='/a\0b'></a>"
JSON_LD = r'<script type="application/ld+json">{"email": "\u0000 \ud800 three@example.org \u0000"}</script>'
PAGES = {
    "html": ("200 OK\0", "text/html;\0", f"<title>{TEXT}</title><p>{TEXT}</p>{LINKS}".encode()),
    "data": ("200 OK", "text/html", JSON_LD.encode()),
    "cookie": (f"200 OK\r\nSet-Cookie: a=b; Max-Age={'9' * 4300}\r\nSet-Cookie: \0=\0; Path=/\0", "text/html", b"hi"),
    "wide": ("200 OK", "text/html; charset=utf-16le", f"<title>{TEXT}</title>{TEXT}".encode("utf-16le")),
    "text": ("200 OK", "text/plain", f"{'heron ' * 1000}{TEXT}".encode()),
    "packed": ("200 OK\r\nContent-Encoding: a\0b", "text/html", b"<p>heron"),
    "moved": (f"302 Found\r\nLocation: /{LONG}x\r\nSet-Cookie: a=\0", "text/html", b""),
    "busy": ("503 Busy\r\nRetry-After: \0", "text/html", b""),
    "robots.txt": ("200 OK", "text/plain", f"Sitemap: /{LONG}y\nSitemap: /sitemap.xml\nDisallow: /\0".encode()),
    "sitemap.xml": ("200 OK", "text/xml", f"<urlset><url><loc>{SITE}{LONG}z</loc></url><url><loc>\0".encode()),
}


def respond(url):
    start, content_type, body = PAGES.get(url.removeprefix(SITE), ("404 Not Found", "text/html", b""))
    head = f"HTTP/1.1 {start}\r\nContent-Type: {content_type}\r\n\r\n".encode()
    return Response(int(start[:3]), head, SimpleNamespace(take=lambda: body))


def test_nul_bytes_and_long_words_stop_no_crawl(store_url, tmp_path):
    extractor, clock = Extractor(extraction_config(CrawlOptions().changed(OPTIONS))), itertools.count(1000.0)
    seeds = [Seed(path, SITE + path) for path in PAGES if "." not in path]
    with open_store(Settings(data=str(tmp_path), store=store_url), create=True) as db:
        scheduler = Scheduler(db, Settings(), next(clock))
        for command in (Seeds("default", seeds, OPTIONS), Recrawl("default")):
            messages = [command]
            for _ in range(100):
                leases, messages = scheduler.step(messages, next(clock)).leases, []
                for lease in leases:
                    answers = [read_response(lease, task, respond(task.url)) for task in lease.tasks]
                    parsed = [published for outcome, published in answers if outcome.parsing]
                    results = [Result(page, read_page(page, body, extractor), 1, body) for page, body in parsed]
                    messages += [Report(lease.id, [outcome for outcome, _ in answers], [], 0.0), Results(results)]
            assert status(db, "default").finished
            assert status(db, "default").pages >= 5
        assert "three@example.org" in db.column("SELECT email FROM emails")
