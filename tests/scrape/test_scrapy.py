"""Spiders as Scrapy's users write them."""

import gzip
import json
from urllib.parse import parse_qs

import pytest

from crawler.errors import UsageError
from crawler.reasons import Fault
from crawler.store.queries.crawls import get_crawl
from tests.scrape.rig import SHOP, as_json
from tests.support.site import Answer, linking, redirect, text


def spider(body, base="scrapy.Spider", before=""):
    return f'{before}\nclass Shop({base}):\n    name = "shop"\n    start_urls = ["{SHOP}/"]\n{body}'


def test_items_loaders_and_arguments_cross_from_page_to_page(shop):
    shop.web |= {"/": '<h1> green </h1><a href="/old">x</a>', "/old": redirect("/new"), "/new": "<b>4</b>"}
    before = """
import dataclasses, datetime, decimal
from itemloaders.processors import MapCompose, TakeFirst
from scrapy.loader import ItemLoader

class Tea(scrapy.Item):
    name = scrapy.Field(input_processor=MapCompose(str.strip, lambda text: text + "!"), output_processor=TakeFirst())
    price = scrapy.Field(output_processor=TakeFirst())

@dataclasses.dataclass
class Note:
    name: str
    price: object = None
"""
    body = """
    def __init__(self, unit="g", **more):
        super().__init__(**more)
        self.unit = unit

    def parse(self, response):
        loader = ItemLoader(Tea(), response=response)
        loader.add_css("name", "h1::text")
        meta = {"item": Tea(name="plain"), "loader": loader, "odd": {1: (datetime.date(2026, 3, 4), {"a"})}}
        yield from response.follow_all(css="a", callback=self.price, meta=meta, cb_kwargs={"note": Note("note")})

    async def price(self, response, note):
        item, loader = response.meta["item"], response.meta["loader"]
        assert type(item) is Tea and response.meta["odd"] == {1: (datetime.date(2026, 3, 4), {"a"})}
        assert (response.meta["depth"], response.meta["redirect_urls"]) == (1, ["https://shop.example/old"])
        item["price"] = response.css("b::text").get() + self.unit
        loader.add_value("price", "5")
        note.price = decimal.Decimal("1.5")
        self.crawler.stats.inc_value("teas")
        for each in (item, loader.load_item(), note):
            yield each
"""
    shop.crawl(spider(body, before=before), spider_arg="unit=kg")
    assert (shop.problems, shop.notices) == ("", [])
    assert shop.items("name", "price") == [("green!", "5"), ("note", 1.5), ("plain", "4kg")]


def test_forms_json_headers_and_cookies(quick):
    quick.web["/"] = "<p>"
    quick.web["/in"] = quick.web["/api"] = lambda sent: as_json({"got": sent.body.decode()})
    body = """
    custom_settings = {"DEFAULT_REQUEST_HEADERS": {"Accept-Language": "zh"}}

    def parse(self, response):
        return scrapy.FormRequest(response.urljoin("/in"), formdata={"token": "t", "who": "ana"}, callback=self.inside)

    def inside(self, response):
        asks = scrapy.http.JsonRequest(response.urljoin("/api"), data=[1], callback=self.got, cookies={"a": 1})
        return [self.got(response), asks]

    def got(self, response):
        return {"method": response.request.method, **response.json()}
"""
    quick.crawl(spider(body))
    (_, listed), (method, form) = quick.items("method", "got")
    assert (method, parse_qs(form), json.loads(listed)) == ("POST", {"token": ["t"], "who": ["ana"]}, [1])
    (headers,) = (each.headers for each in quick.sent if each.url.endswith("/api"))
    wanted = {"Cookie": "a=1", "Accept-Language": "zh", "Referer": SHOP + "/in", "Content-Type": "application/json"}
    assert wanted.items() <= headers.items()


def test_a_crawl_spider_within_its_allowed_domains(quick):
    near, far = "https://cdn.shop.example/tea/2", "https://notshop.example/tea/3"
    quick.web |= {"/": linking("/list", "/other"), "/list": linking("/list", "/tea/1", near, far, "/tea/gone")}
    quick.web |= dict.fromkeys(["/tea/1", near, far], linking("/tea/9"))
    before = "from scrapy.spiders import CrawlSpider, Rule\nfrom scrapy.linkextractors import LinkExtractor"
    body = """
    allowed_domains = ["shop.example"]
    rules = [Rule(LinkExtractor("/list")), Rule(LinkExtractor("/tea/"), "tea", {"n": 1}, errback="lost")]

    def parse_start_url(self, response):
        yield {"what": "start"}

    def tea(self, response, n):
        yield {"what": f"{response.meta['link_text']} {n}"}

    def lost(self, failure):
        yield {"what": str(failure.value.response.status)}
"""
    quick.crawl(spider(body, "CrawlSpider", before))
    assert quick.items("what") == ["404", "on 1", "on 1", "start"]
    assert quick.paths == ["/", "/list", "/tea/1", "/tea/gone", near] and far in quick.problems
    quick.reparse(spider(body.replace('"shop.example"', '"shop.example", "notshop.example"'), "CrawlSpider", before))
    assert (len(quick.rows("items")), len(quick.sent), quick.problems) == (5, 6, "")


def test_a_sitemap_spider_from_robots_txt_through_an_index(quick):
    def listing(outer, inner, *paths):
        entries = "".join(f"<{inner}><loc>{SHOP}{path}</loc></{inner}>" for path in paths)
        return f'<?xml version="1.0"?><{outer} xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{entries}</{outer}>'

    quick.web["/robots.txt"] = text(f"Sitemap: {SHOP}/index.xml")
    quick.web["/index.xml"] = Answer(
        listing("sitemapindex", "sitemap", "/a.xml.gz"), headers={"Content-Type": "text/xml"}
    )
    packed = gzip.compress(listing("urlset", "url", "/tea/1", "/news/1").encode())
    quick.web |= {"/a.xml.gz": Answer(packed, headers={"Content-Type": "application/gzip"}), "/tea/1": "<h1>One"}
    body = """
    sitemap_urls = ["https://shop.example/robots.txt"]
    sitemap_rules = [("/tea/", "tea")]
    custom_settings = {"ROBOTSTXT_OBEY": True}

    def tea(self, response):
        yield {"name": response.css("h1::text").get()}
"""
    quick.crawl(spider(body, "scrapy.spiders.SitemapSpider"))
    assert (quick.items("name"), quick.problems, quick.notices) == (["One"], "", [])


@pytest.mark.parametrize(
    ("base", "kind", "feed", "body"),
    [
        (
            "XMLFeedSpider",
            "text/xml",
            "<r><item>a</item><item>b</item></r>",
            "parse_node(self, _, node): return {'n': node.xpath('text()').get()}",
        ),
        ("CSVFeedSpider", "text/csv", "n\na\nb\n", "parse_row(self, _, row): return row"),
    ],
)
def test_feed_spiders(quick, base, kind, feed, body):
    quick.web["/"] = Answer(feed, headers={"Content-Type": kind})
    assert quick.crawl(spider(f"    def {body}", f"scrapy.spiders.{base}")).items("n") == ["a", "b"]


def test_an_errback_gets_the_failure_that_it_checks_for(quick):
    quick.web |= {"/slow": Fault.TIMEOUT, "/nowhere": Fault.DNS, "/odd": Answer("<p>teapot", 418)}
    before = """
from scrapy.spidermiddlewares.httperror import HttpError
from twisted.internet.error import DNSLookupError, TimeoutError
"""
    body = """
    handle_httpstatus_list = [418]

    def start_requests(self):
        for path in ("gone", "slow", "nowhere", "odd"):
            yield scrapy.Request(self.start_urls[0] + path, errback=self.failed, cb_kwargs={"path": path})

    def parse(self, response, path):
        yield {"path": path, "kind": response.css("p::text").get()}

    def failed(self, failure):
        kind = failure.check(HttpError, DNSLookupError, TimeoutError).__name__
        yield {"path": failure.request.cb_kwargs["path"], "kind": kind}
"""
    assert quick.crawl(spider(body, before=before)).items("path", "kind") == [
        ("gone", "HttpError"),
        ("nowhere", "DNSLookupError"),
        ("odd", "teapot"),
        ("slow", "TimeoutError"),
    ]


def test_dont_filter_and_a_start_url_asked_for_again(quick):
    quick.web["/"] = quick.web["/a"] = "<p>"
    body = """
    def parse(self, response):
        yield response.follow("/")
        yield scrapy.Request(response.url, self.note, meta={"n": 0})
        for n in (1, 2):
            yield response.follow("/a", self.note, meta={"n": n}, dont_filter=True)

    def note(self, response):
        yield {"n": response.meta["n"]}
"""
    assert (quick.crawl(spider(body)).items("n"), quick.problems) == ([0, 1, 2], "")


def test_what_is_not_run_is_named_before_the_crawl_starts(quick, tmp_path):
    project = tmp_path / "project"
    (project / "teashop" / "spiders").mkdir(parents=True)
    files = {
        "scrapy.cfg": "[settings]\ndefault = teashop.settings",
        "teashop/__init__.py": "",
        "teashop/spiders/__init__.py": "",
        "teashop/names.py": "GREEN = 'sencha'",
        "teashop/settings.py": "ITEM_PIPELINES = {'teashop.pipelines.Save': 1}\n"
        "DOWNLOAD_DELAY = 2\nMINE = 3\nFEEDS = {'a': {}}",
    }
    for name, content in files.items():
        (project / name).write_text(content)
    quick.file, quick.web["/"] = project / "teashop" / "spiders" / "shop.py", "<p>"
    body = """
    custom_settings = {"DOWNLOADER_MIDDLEWARES": {"x.Rotate": 1, "x.Off": None}, "DEPTH_LIMIT": 4}
    count = 0

    @classmethod
    def from_crawler(cls, crawler):
        spider = super().from_crawler(crawler)
        crawler.signals.connect(spider.idle, scrapy.signals.spider_idle)
        return spider

    def idle(self): pass
    def closed(self, reason): pass

    def parse(self, response):
        self.count += 1
        yield {"name": GREEN, "mine": self.settings.getint("MINE")}
        yield response.follow("/a", meta={"proxy": "http://127.0.0.1:1"})
"""
    quick.crawl(spider(body, before="from ..names import GREEN"))
    said = " ".join(quick.notices)
    for named in ("teashop.pipelines.Save", "x.Rotate", "FEEDS", "idle, closed", "self.count"):
        assert named in said
    assert "x.Off" not in said and "MINE" not in said and "meta['proxy'] is not applied" in quick.problems
    options = get_crawl(quick.db, "default").options
    assert (options.spider, options.depth) == ("teashop.spiders.shop", 4)
    assert quick.items("name", "mine") == [("sencha", 3)]


def test_a_callback_that_waits_and_a_start_that_raises_are_explained(quick):
    with pytest.raises(UsageError, match=r"could not start: shop.py, line \d+, in start: KeyError"):
        quick.crawl(spider("    async def start(self):\n        yield {}['x']"))
    quick.web["/"] = "<p>"
    waits = "    async def parse(self, response):\n        await asyncio.sleep(1)"
    assert "in parse: RuntimeError" in quick.crawl(spider(waits, before="import asyncio")).problems


def test_a_meta_refresh_is_a_redirect(quick):
    quick.web["/"] = '<meta http-equiv="refresh" content="0; url=/new">'
    quick.web["/new"] = '<noscript><meta http-equiv="refresh" content="0; url=/plain"></noscript>'
    body = "    def parse(self, response):\n        yield {'at': response.url}"
    assert quick.crawl(spider(body)).items("at") == [SHOP + "/new"]


def test_a_script_that_starts_scrapy_itself_is_not_run(quick):
    with pytest.raises(UsageError, match="starts Scrapy itself, at line 2"):
        quick.crawl(spider("", before="process = scrapy.crawler.CrawlerProcess()"))
