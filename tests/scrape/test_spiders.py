import json
from random import Random
from urllib.parse import parse_qs

import pytest

from crawler.commands import Delete, Recrawl
from crawler.errors import UsageError
from crawler.operations.crawling import control
from crawler.operations.maintenance.forgetting import forget
from crawler.operations.monitoring.why import why
from crawler.reasons import Fault
from crawler.store.queries import outages
from crawler.store.queries.crawls import get_crawl
from tests.scrape.rig import SHOP, SpiderRig, as_json
from tests.support.site import Answer, linking, redirect, text

STOCK = """
class Shop(crawler.Spider):
    def parse(self, page):
        for link in page.css("a.tea"):
            yield page.follow(link, self.tea, meta={"name": link.text})

    def tea(self, page):
        yield page.follow("/stock", self.stock, json={"sku": page.css("p::text").get()}, meta=page.meta)

    def stock(self, page):
        yield {"name": page.meta["name"], "left": page.json()["left"]}
"""


def stocked(shop):
    shop.web["/"] = "".join(f'<a class=tea href="/{n}">Tea {n}</a>' for n in range(3)) + '<a href="/about">About</a>'
    shop.web |= {f"/{n}": f"<p>{n}" for n in range(3)}
    shop.web["/stock"] = lambda sent: as_json({"left": 2 * int(json.loads(sent.body)["sku"])})
    return shop


def following(*requests, callbacks=""):
    """A spider whose first page yields these, and whose `show` tells what it was given."""
    yields = "".join(f"        yield {each}\n" for each in requests)
    return f"""
class Shop(crawler.Spider):
    def parse(self, page):
{yields}
    def show(self, page):
        yield {{"at": page.url, "status": page.status, "reason": page.reason, "n": page.meta.get("n")}}
{callbacks}"""


def test_only_what_is_yielded_is_followed_and_why_knows_each_request(shop):
    stocked(shop).crawl(STOCK, SHOP)
    assert shop.items("name", "left", "url") == [(f"Tea {n}", 2 * n, SHOP + "/stock") for n in range(3)]
    assert shop.paths == ["/", "/0", "/1", "/2", "/stock", "/stock", "/stock"]
    assert "the spider did not ask for it" in why(shop.db, "default", SHOP + "/about").summary
    posted = why(shop.db, "default", SHOP + "/stock")
    assert (posted.state, posted.depth, len(posted.path)) == ("fetched", 2, 3) and "2 more" in posted.summary
    assert why(shop.db, "default", posted.url).path == posted.path
    assert (shop.summary.items, shop.problems) == (3, "")


def test_scope_robots_filters_and_depth_hold(shop):
    shop.web |= {"/": "<p>", "/robots.txt": text("User-agent: *\nDisallow: /private$"), "/a.pdf": Answer(b"%PDF-\0")}
    targets = [
        '"https://other.example/"',
        '"/private", json={}',
        '"/out", json=1',
        '"/a.pdf", self.show',
        '"mailto:a@b"',
    ]
    shop.crawl(following(*(f"page.follow({each})" for each in targets)), SHOP, exclude="/out$")
    assert shop.paths == ["/", "/a.pdf"] and shop.items("at") == [SHOP + "/a.pdf"]
    assert {row["reason"] for row in shop.rows("urls")} == {None, "disallowed by robots.txt", "excluded"}
    assert (
        "out of scope" in shop.problems and "https://other.example/" in shop.problems and "mailto:a@b" in shop.problems
    )


def test_a_raised_limit_goes_on_with_the_requests_as_they_were_given(shop):
    assert stocked(shop).crawl(STOCK, SHOP, depth=1).rows("items") == []
    assert len(shop.crawl(None, depth=None).items("name", "left")) == 3 and len(shop.sent) == 7


def test_a_callback_that_raises_costs_one_page_and_a_file_that_does_not_load_costs_nothing(shop):
    stocked(shop).crawl(STOCK.replace('page.css("p::text").get()', '1 // int(page.css("p::text").get())'), SHOP)
    (problem,) = shop.summary.problems
    assert problem.problem == "shop.py, line 8, in tea: ZeroDivisionError"
    assert (problem.count, problem.url) == (1, SHOP + "/0") and "line 8" in why(shop.db, "default", problem.url).summary
    with pytest.raises(UsageError, match="SyntaxError"):
        shop.reparse("x = (")
    assert get_crawl(shop.db, "default").finished_at and len(shop.rows("items")) == 2


def test_reparse_runs_a_mended_spider_and_passes_new_meta_down(shop):
    broken = STOCK.replace('yield page.follow("/stock"', "assert b'0' not in page.body; yield page.follow(\"/stock\"")
    assert len(stocked(shop).crawl(broken, SHOP).rows("items")) == 2
    shop.sent.clear()
    shop.reparse(STOCK.replace("link.text", "link.text.upper()").replace("tea(", "item(").replace("f.tea", "f.item"))
    assert shop.items("name", "left") == [(f"TEA {n}", 2 * n) for n in range(3)]
    assert (shop.paths, shop.problems) == (["/stock"], "")


def test_what_an_edited_spider_no_longer_asks_for_gives_no_items_until_it_does(shop):
    stocked(shop).web |= {"/1": redirect("/moved"), "/moved": "<p>1"}
    shop.crawl(STOCK, SHOP).sent.clear()
    shop.reparse(STOCK.replace('("a.tea")', '("a.tea")[2:]'))
    assert shop.items("name") == ["Tea 2"]
    assert [(each.count, "no longer asks" in each.problem) for each in shop.summary.problems] == [(4, True)]
    shop.reparse(STOCK)
    assert (shop.items("left"), shop.problems, shop.paths) == ([0, 2, 4], "", [])


def test_a_page_that_a_recrawl_finds_off_its_list_keeps_its_items(quick):
    stocked(quick).crawl(STOCK, SHOP).web["/"] = '<a class=tea href="/0">Renamed</a>'
    quick.work([Recrawl("default")])
    for _ in range(2):
        quick.reparse()
        assert quick.items("name") == ["Renamed", "Tea 1", "Tea 2"]


def test_an_edited_file_is_noticed_by_the_next_crawl(quick):
    stocked(quick).crawl(STOCK, SHOP).crawl(STOCK.replace('["left"]}', '["left"] + 1}'), SHOP)
    assert quick.items("left") == [1, 3, 5] and len(quick.sent) == 7


def test_a_recrawl_posts_again_and_replaces_the_items(shop):
    stocked(shop).crawl(STOCK, SHOP)
    shop.web["/stock"] = as_json({"left": 9})
    shop.work([Recrawl("default")])
    assert shop.items("left") == [9, 9, 9] and len(shop.sent) == 14


def test_a_second_purpose_for_one_request_is_counted_and_named(shop):
    shop.web |= {"/": "<p>", "/a": "<p>"}
    asks = [f'page.follow("/a", self.show, meta={{"n": {n}}})' for n in (1, 1, 2, 3)]
    shop.crawl(following(*asks), SHOP)
    assert shop.items("n") == [1]
    (problem,) = shop.summary.problems
    assert (problem.count, problem.url, problem.example) == (2, SHOP + "/a", f"for show, from {SHOP}/")
    assert len(shop.rows("problems")) == 2
    shop.reparse(following(*(each[:-1] + ", repeat=True)" for each in asks)))
    assert shop.items("n") == [1, 2, 3] and "dropped" not in shop.problems


@pytest.mark.parametrize(
    ("status", "method", "body"), [(301, "GET", b""), (302, "GET", b""), (303, "GET", b""), (307, "POST", b"q=1")]
)
def test_a_redirect_takes_the_callback_along_and_leaves_secrets_behind(quick, status, method, body):
    away = "https://other.example/result"
    quick.web |= {"/": "<p>", "/ask": redirect(away, status), away: "<p>"}
    asks = (
        f'page.follow("/ask", self.show, form={{"q": {n}}}, meta={{"n": {n}}}, headers={{"X-Key": "k"}})'
        for n in (1, 2)
    )
    quick.crawl(following(*asks), SHOP, scope="any")
    assert quick.items("at", "n") == [(away, 1), (away, 2)]
    arrived = min((each for each in quick.sent if each.url == away), key=lambda each: each.body)
    assert (arrived.method, arrived.body, "X-Key" in arrived.headers) == (method, body, False)


def test_errbacks_are_called_once_for_each_kind_of_failure(shop):
    shop.web |= {"/": "<p>", "/slow": Fault.TIMEOUT, "/robots.txt": text("User-agent: *\nDisallow: /no"), "/ok": "<p>"}
    asks = (f'page.follow("{path}", self.show, errback=self.failed)' for path in ("/gone", "/slow", "/no"))
    failed = (
        "    def failed(self, page):\n        yield from self.show(page)\n        yield page.follow('/ok', self.show)"
    )
    shop.crawl(following(*asks, callbacks=failed), SHOP)
    expected = [(0, "disallowed by robots.txt"), (0, "timeout"), (200, ""), (404, "http 404")]
    assert shop.items("status", "reason") == expected
    shop.reparse()
    shop.work([Recrawl("default")])
    assert shop.items("status", "reason") == expected
    shop.web["/gone"] = "<p>back"
    shop.work([Recrawl("default")])
    assert shop.items("status") == [0, 0, 200, 200]


def test_a_callback_may_take_an_error_status_after_the_retries(quick):
    quick.web |= {"/": "<p>", "/busy": Answer("<p>busy", 500)}
    asks = (f'page.follow("{path}", self.show, statuses=[404, 500])' for path in ("/gone", "/busy"))
    assert quick.crawl(following(*asks), SHOP, retries=1).items("status") == [404, 500]
    assert quick.paths == ["/", "/busy", "/busy", "/gone"]


def test_a_form_is_sent_with_its_hidden_fields_its_encoding_and_the_sites_cookie(quick):
    form = '<form action="/find" method=post><input type=hidden name=token value=t1><input name=q value=old></form>'
    headers = {"Set-Cookie": "id=7", "Content-Type": "text/html; charset=gbk"}
    quick.web |= {"/": Answer(form + "<form id=g action='/get?x=1'><input name=a value=b></form>", headers=headers)}
    quick.crawl(following('page.submit("form", {"q": "茶"}, self.show)', 'page.submit("#g")'), SHOP)
    (posted,) = (each for each in quick.sent if each.method == "POST")
    assert parse_qs(posted.body.decode(), encoding="gbk") == {"token": ["t1"], "q": ["茶"]}
    assert posted.headers["jar"] == "id=7" and "/get?a=b" in quick.paths


@pytest.mark.parametrize(
    ("yielded", "words"),
    [
        ('page.follow("/a", lambda page: None)', "must be a method of the spider"),
        ('page.follow("/a", meta={"x": "y" * 40_000})', "over 32 KiB"),
        ('page.follow("/a", meta={"x": page})', "meta must be JSON"),
        ('page.follow("/a", body=b"x" * 2**21)', "over 1 MiB"),
        ('page.follow("/a", headers={"X": "a\\r\\nY: b"})', "no header may hold"),
        ('page.follow("/a", headers={"Host": "x"})', "the crawler's own"),
        ('page.follow("/a", method="CONNECT")', "is not one of"),
        ("page.follow(None)", "needs a URL"),
        ('{"x": page.css("p")}', "TypeError"),
        ('"/a"', "dictionaries and requests, not str"),
        ("exit(3)", "SystemExit"),
    ],
)
def test_a_mistake_is_reported_with_its_line_and_keeps_what_came_before(quick, yielded, words):
    quick.web["/"] = "<p>"
    quick.crawl(following('{"kept": 1}', yielded), SHOP)
    assert words in quick.problems and "shop.py, line 5, in parse" in quick.problems
    assert quick.items("kept") == [1] and quick.paths == ["/"]


def test_start_requests_arguments_and_kept_state(quick):
    quick.web["/api"] = lambda sent: as_json(json.loads(sent.body))
    quick.crawl(
        """
        class Shop(crawler.Spider):
            seen = []

            def start(self):
                self.suffix = "!"
                for n in (1, 2, 2):
                    yield self.request("https://shop.example/api", self.echo, json={"q": self.word * n})

            async def echo(self, page):
                self.seen.append(1)
                return {"q": page.json()["q"] + self.suffix, "url": "mine"}
        """,
        spider_arg="word=ab",
    )
    assert quick.items("q", "url", "page_url") == [("ab!", "mine", SHOP + "/api"), ("abab!", "mine", SHOP + "/api")]
    assert "keeps self.seen between pages" in quick.notices[0] and "keeps self.seen" in quick.problems


def test_a_file_with_several_spiders_must_say_which(quick):
    code = "class A(crawler.Spider): pass\nclass B(crawler.Spider):\n    def parse(self, page): return [{'by': 'B'}]"
    with pytest.raises(UsageError, match=r"holds A, B: name one"):
        quick.crawl(code, SHOP)
    quick.web["/"] = "<p>"
    assert quick.crawl(code, SHOP, spider=f"{quick.file}:B").items("by") == ["B"]


def test_under_assets_a_callback_gets_what_it_asked_for_and_nothing_else(quick):
    picture = Answer(b"\x89PNG\0", headers={"Content-Type": "image/png"})
    quick.web |= {"/": '<img src="/a.png"><img src="/odd">', "/a.png": picture, "/b.png": picture}
    quick.web["/odd"] = Answer(b"\0\1\2", headers={"Content-Type": "application/x-odd"})
    quick.crawl(following('{"at": "home"}', 'page.follow("/b.png", self.show)'), SHOP, assets=True)
    assert quick.items("at") == ["home", SHOP + "/b.png"] and "/a.png" in quick.paths


def test_many_like_answers_are_no_trap_and_no_outage(quick):
    quick.web = {"/": "<p>", "/stock": as_json({"left": 0})} | {f"/api?id={n}": as_json([]) for n in range(400)}
    asks = 'from (page.follow("/stock", self.show, json=n) for n in range(400))'
    quick.crawl(following(asks, 'from (page.follow(f"/api?id={n}", self.show) for n in range(400))'), SHOP)
    assert len(quick.rows("items")) == 800 and quick.paths.count("/stock") == 400


def test_large_bodies_are_spread_over_leases(quick):
    quick.web |= {"/": "<p>", "/a": lambda sent: as_json(len(sent.body))}
    asks = (f'page.follow("/a", self.show, body="{n}" * 900_000)' for n in range(9))
    assert len(quick.crawl(following(*asks), SHOP).rows("items")) == 9


def test_without_its_spider_a_crawl_follows_links_again(quick):
    stocked(quick).crawl(STOCK, SHOP).reparse(reset=["spider"])
    assert quick.rows("items") == [] and "/about" in quick.paths


def test_a_forgotten_address_leaves_meta_and_items(shop):
    stocked(shop).web["/"] = '<a class=tea href="/0">Ask ann@example.org</a>'
    shop.crawl(STOCK, SHOP)
    forget(shop.db, shop.settings, ["ann@example.org"])
    assert "ann@" not in str([shop.rows("items"), shop.db.rows("SELECT meta FROM requests")])
    shop.reparse()
    (name,) = shop.items("name")
    assert name.startswith("Ask ") and "ann@" not in name


def test_a_deleted_crawl_leaves_no_request_behind(shop):
    shop.web["/"] = "<p>"
    asks = (f'page.follow("/a", errback=self.show, meta={{"n": {n}}})' for n in (1, 2))
    shop.crawl(following(*asks, "1"), SHOP)
    tables = ("items", "problems", "requests", "dropped_requests", "errbacks")
    assert all(shop.db.value(f"SELECT count(*) FROM {table}") for table in tables)
    control.submit(shop.db, shop.settings, [Delete("default")])
    assert not any(shop.db.value(f"SELECT count(*) FROM {table}") for table in tables)


TRAIL = """
class Shop(crawler.Spider):
    def parse(self, page):
        trail = page.meta.get("trail", "") + " " + page.url.rpartition("/")[2]
        yield {"trail": trail}
        for link in page.css("a"):
            yield page.follow(link, meta={"trail": trail}, errback=self.failed)

    def failed(self, page):
        yield {"trail": page.meta["trail"] + " lost"}
"""


@pytest.mark.parametrize("seed", range(12))
def test_neither_order_nor_crashes_change_the_items(new_rig, tmp_path, seed):
    """Many pages ask for each URL, each with other meta, which is then passed on."""
    chance, paths = Random(seed), ["/", *(f"/{n}" for n in range(24))]
    web = {path: linking(*chance.sample(paths, 3)) for path in paths[:-2]}
    web |= {path: redirect(chance.choice(paths[:12])) for path in paths[-5:-2]}
    found = []
    for disorder in (None, chance):
        shop = SpiderRig(new_rig(), tmp_path)
        shop.web, shop.chance = web, disorder
        found.append(shop.crawl(TRAIL, SHOP).rows("items"))
        assert "was dropped" in shop.problems
        shop.reparse()
        assert shop.rows("items") == found[-1]
    assert found[0] == found[1] and len({row["url"] for row in found[0]}) == len(found[0]) > 3


def test_a_forgotten_address_leaves_the_bodies_and_headers_of_requests(shop):
    shop.web |= {"/": "<p>ann@example.org", "/a": "<p>done"}
    ways = ['json={"to": [ann]}', 'form={"to": ann}', 'headers={"From": ann}']
    asks = (f'page.follow("/a", self.show, {way.replace("ann", "page.css(TAG).text")})' for way in ways)
    shop.crawl(following(*asks, callbacks='TAG = "p"'), SHOP)
    assert len(shop.db.rows("SELECT 1 FROM requests")) == 3 and "ann" in str(shop.db.rows("SELECT * FROM requests"))
    forget(shop.db, shop.settings, ["ann@example.org"])
    assert "ann" not in str(shop.db.rows("SELECT meta, asked FROM requests"))
    del shop.sent[:]
    shop.work([Recrawl("default")])
    assert "ann" not in str([shop.sent, shop.db.rows("SELECT meta, asked FROM requests")])


@pytest.mark.parametrize("wall", [redirect("/verify", 302), "<p>Please show that you are human"], ids=["302", "200"])
@pytest.mark.parametrize("first", [1, 5, 9, 15, 19])
def test_a_wall_among_posts_costs_no_item(shop, wall, first):
    """The keys of the POSTs sort before every page that could be asked for as a probe."""
    pages = {"/teas": "".join(f'<a class=tea href="/tea/{n}">Tea {n}</a>' for n in range(30))}
    pages |= {f"/tea/{n}": f"<p>{n}" for n in range(30)}

    def answer(sent):
        if 0 <= len(shop.sent) - 24 - first < 12:
            return wall
        return pages.get(sent.url.removeprefix(SHOP)) or as_json({"left": json.loads(sent.body)["sku"]})

    shop.web |= dict.fromkeys([*pages, "/stock"], answer)
    shop.crawl(STOCK, SHOP + "/teas")
    assert (set(shop.items("name")), shop.problems) == ({f"Tea {n}" for n in range(30)}, "")


def test_posts_that_are_really_refused_are_sent_twice_at_most(shop):
    stocked(shop).web["/"] = "".join(f'<a class=tea href="/{n}">Tea {n}</a>' for n in range(20))
    shop.web |= {f"/{n}": f"<p>{n}" for n in range(20)} | {"/stock": Answer(status=403)}
    shop.crawl(STOCK, SHOP)
    assert [row["reason"] for row in shop.rows("urls") if row["state"] == "failed"] == ["http 403"] * 20
    assert shop.paths.count("/stock") <= 40


def test_no_post_is_offered_as_a_probe(shop):
    stocked(shop).crawl(STOCK, SHOP)
    pages = outages.pages_of(shop.db, get_crawl(shop.db, "default").id, SHOP, 100, 100)
    assert [url.removeprefix(SHOP) for url, *_ in pages] == ["/", "/0", "/1", "/2"]
