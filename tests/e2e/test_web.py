"""The ordinary web: redirects, encodings, broken transport, sitemaps and traps."""

import gzip
import json
import time
import zlib
from collections import Counter
from contextlib import closing

import brotli
import pytest
import trustme
import zstandard

from tests.e2e.rig import LOOPBACK, fates, rows, stored
from tests.support.command import FLAT_OUT
from tests.support.site import Answer, linking, redirect, text
from tests.support.wire import CLOSE, WireServer, drip, reply

HTML = b"Content-Type: text/html\r\n"
XML = {"Content-Type": "application/xml"}


def behind_cookie(visit):
    return "members only" if "seen=1" in visit.headers.get("cookie", "") else redirect("/stamp")


def test_each_url_has_its_fate_and_why_tells_it(every_way, cli, site, new_site):
    elsewhere = new_site()
    site["/robots.txt"] = text("User-agent: *\nDisallow: /private")
    site["/a"] = "plain"
    site["/moved"] = redirect("/new", 301)
    site["/new"] = linking("/near")
    site["/near"] = linking("/far")
    site["/raw"] = redirect("/caf\xe9")
    site["/caf%E9"] = "raw bytes"
    site["/gate"] = behind_cookie
    site["/stamp"] = redirect("/gate", Set_Cookie="seen=1; Path=/")
    site["/ping"], site["/pong"] = redirect("/pong"), redirect("/ping")
    site["/to-private"] = redirect("/private/b")
    site["/to-elsewhere"] = redirect(elsewhere.url + "/")
    site["/to-file"] = redirect("file:///nothing")
    for hop in range(30):
        site[f"/hop{hop}"] = redirect(f"/hop{hop + 1}")
    site["/refresh"] = Answer("wait", headers={"Refresh": "0; url=/refreshed"})
    site["/refreshed"] = "there"
    site["/shy"] = Answer(linking("/unfollowed"), headers={"X-Robots-Tag": "nofollow"})
    site["/gbk"] = Answer("<meta charset=gb2312><p>中文网页".encode("gbk"), headers={"Content-Type": "text/html"})
    site["/blob"] = Answer(b"%PDF-1.7\0\0", headers={"Content-Type": "application/pdf"})
    trap = "/x/y" * 8
    spellings = ["/a", "/a#top", "/b/../a", "/a?utm_source=x", "/a;jsessionid=0F"]
    others = (
        "/moved /raw /gate /ping /to-private /to-elsewhere /to-file /hop0 /refresh /shy /gbk /blob /gone /private/a"
    )
    site["/"] = linking(*spellings, *others.split(), "/photo.jpg", "/logout", trap, elsewhere.url + "/linked")

    every_way.crawl(site.url, *FLAT_OUT, "--exclude", "/logout", "--depth", 2)

    assert fates(cli, site.url) == {
        **dict.fromkeys("/ /a /new /near /caf%E9 /gate /refresh /refreshed /shy /gbk /blob".split(), 200),  # noqa: SIM905
        **dict.fromkeys(["/raw", "/stamp", "/to-private", "/to-elsewhere", *(f"/hop{n}" for n in range(20))], 302),
        "/moved": 301,
        "/ping": "failed: redirect loop",
        "/pong": "failed: redirect loop",
        "/hop20": "failed: too many redirects",
        "/to-file": "failed: bad redirect",
        "/gone": "failed: http 404",
        "/private/a": "skipped: disallowed by robots.txt",
        "/private/b": "skipped: disallowed by robots.txt",
        "/photo.jpg": "skipped: media file",
        "/logout": "skipped: excluded",
        "/far": "skipped: depth limit",
        trap: "skipped: trap: repeating path",
    }
    assert not elsewhere.visits
    assert {path for path, count in Counter(site.paths).items() if count > 1} <= {"/gate", "/ping", "/pong"}
    assert all("rabbit-crawler/" in visit.headers["user-agent"] for visit in site.visits)
    texts = {row["url"].removeprefix(site.url): row["text"] for row in rows(cli, "pages")}
    assert (texts["/gbk"], texts["/gate"], "/blob" in texts) == ("中文网页", "members only", False)

    told = {
        "/a#top": "stored as a page",
        "/moved": f"redirects to {site.url}/new",
        "/blob": "not a text page",
        "/gone": "failed: http 404",
        "/ping": "redirect loop",
        "/private/a": "robots.txt",
        "/photo.jpg": "--media",
        "/logout": "--exclude",
        "/far": "--depth",
        trap: "trap",
        "/unfollowed": "nofollow",
        "/never": "no page fetched links to it",
    }
    with stored(cli) as crawl:
        for path, words in told.items():
            assert words in crawl.why(site.url + path).summary
        assert crawl.why(elsewhere.url + "/linked").state == "out of scope"
        now = crawl.status()
    assert (now.finished, now.pending, now.discovered) == (True, 0, len(rows(cli, "urls")))
    path = json.loads(cli.run("why", site.url + "/far", "--json").stdout)["path"]
    assert path == [site.url + each for each in ("/", "/moved", "/new", "/near", "/far")]


def packed(coding, body):
    return reply(body, head=HTML + b"Content-Encoding: " + coding + b"\r\n")


def test_transport_faults_have_their_reasons_and_only_passing_ones_are_retried(every_way, cli):
    def page(word):
        """Each is unlike the others, or their run would call for probes of its own."""
        return b"<p>unpacked " + word

    flaky, at_last = iter([reply(status=502)]), reply(page(b"plover"), head=HTML)
    good = {
        "/gzip": packed(b"gzip", gzip.compress(page(b"heron"))),
        "/deflate": packed(b"deflate", zlib.compress(page(b"walrus"))),
        "/raw-deflate": packed(b"deflate", zlib.compress(page(b"otter"), wbits=-15)),
        "/brotli": packed(b"br", brotli.compress(page(b"kingfisher"))),
        "/zstd": packed(b"zstd", zstandard.compress(page(b"badger"))),
        "/unknown-coding": packed(b"utf-8", page(b"lynx")),
        "/long-header": reply(page(b"marmot"), head=HTML + b"X: " + b"a" * 90_000 + b"\r\n"),
        "/no-type": reply(b"<html>" + page(b"ibex")),
    }
    bad = {
        "/cut": [reply(page(b"stoat"), head=HTML)[:-3], CLOSE],
        "/large": reply(b"x" * 200_000, head=HTML),
        "/bomb": packed(b"gzip", gzip.compress(b" " * 5_000_000)),
        "/forbidden": reply(status=403),
    }
    answers = good | bad | {"/": reply(linking(*good, *bad, "/flaky").encode(), head=HTML)}

    def answer(heard):
        return next(flaky, at_last) if heard.target == "/flaky" else answers.get(heard.target, reply(status=404))

    with closing(WireServer(answer)) as server:
        every_way.crawl(server.url, *FLAT_OUT, "--retries", 1, "--max-size", "100KB")
    assert fates(cli, server.url) == {
        **dict.fromkeys(["/", "/flaky", *good], 200),
        "/cut": "failed: body cut short",
        "/large": "failed: too large",
        "/bomb": "failed: too large",
        "/forbidden": "failed: http 403",
    }
    assert sum(row["text"].startswith("unpacked ") for row in rows(cli, "pages")) == len(good) + 1
    asked = Counter(heard.target for heard in server.heard)
    # Before a failure is final, a page that worked may be asked for again, and a refusal with it.
    probed = {"/", "/forbidden", *good}
    assert {target: count for target, count in asked.items() if count > 1 and target not in probed} == {
        "/cut": 2,
        "/flaky": 2,
    }
    assert asked.total() <= len(asked) + 2 + 4


def test_a_dripping_body_meets_the_deadline(either_fetcher, cli):
    with closing(WireServer(lambda _: drip(b"HTTP/1.1 200 OK\r\n" + HTML + b"\r\n"))) as server:
        words = ("--timeout", 0.5, "--retries", 0, "--ignore-robots")
        assert "No page could be fetched" in either_fetcher.crawl(server.url, *words, expect=1).stderr
    assert fates(cli, server.url) == {"/": "failed: timeout"}


def test_sloppy_headers_are_asked_for_again_at_the_pace_and_at_no_cost(cli):
    times = []

    def answer(_):
        times.append(time.monotonic())
        return reply(b"<p>read", head=HTML + b"no colon here\r\n")

    with closing(WireServer(answer)) as server:
        cli.run("crawl", server.url, "--rate", 1, "--retries", 0, "--ignore-robots")
    assert fates(cli, server.url) == {"/": 200}
    assert len(times) == 2
    assert times[1] - times[0] > 0.5


def test_tls_is_verified_until_the_authority_is_named(either_fetcher, cli):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(cli.folder / "ca.pem")
    with closing(WireServer(reply(b"<p>safe", head=HTML), authority.issue_cert("127.0.0.1"))) as server:
        assert "certificate not trusted" in either_fetcher.crawl(server.url, *FLAT_OUT, expect=1).stderr
        assert not server.heard
        either_fetcher.crawl(server.url, "--ca-file", "ca.pem")
    assert fates(cli, server.url) == {"/": 200}


def urlset(site, *paths, padding=""):
    return "<urlset>" + "".join(f"<url><loc>{site.url}{path}</loc></url>{padding}" for path in paths) + "</urlset>"


def test_sitemaps_and_feeds(either_bus, cli, new_site):
    named, guessed, bare, feeds = sites = [new_site() for _ in range(4)]
    for site in sites:
        site.fallback = lambda visit: f"page {visit.path}"
    named["/robots.txt"] = text(f"Sitemap: {named.url}/index.xml")
    maps = "".join(f"<sitemap><loc>{named.url}/{name}</loc></sitemap>" for name in ("a.xml.gz", "b.txt", "huge"))
    named["/index.xml"] = Answer(f"<sitemapindex>{maps}</sitemapindex>", headers=XML)
    named["/a.xml.gz"] = Answer(gzip.compress(urlset(named, "/1?a&b").encode()), headers={"Content-Type": "x/gzip"})
    named["/b.txt"] = text(f"{named.url}/2\r\n{named.url}/3\r\n")
    named["/huge"] = Answer(urlset(named, "/4", "/5", "/6", padding=" " * 6 * 2**20), headers=XML)
    guessed["/sitemap.xml"] = Answer(urlset(guessed, "/7"), headers=XML)
    bare["/sitemap.xml"] = Answer(status=404)
    feeds["/rss"] = Answer(f"<rss><channel><item><link>{feeds.url}/8</link></item></channel></rss>", headers=XML)
    feeds["/atom"] = Answer('<feed><entry><link href="/9"/></entry></feed>', headers=XML)
    feeds["/sitemap.xml"] = Answer(status=404)

    seeds = (named.url, guessed.url, bare.url, feeds.url + "/rss", feeds.url + "/atom")
    either_bus.crawl(*seeds, "--sitemaps", *FLAT_OUT)

    paths = [row["url"].split("/", 3)[3] for row in rows(cli, "pages")]
    assert sorted(paths) == ["", "", "", "1?a&b", *"23456789"]
    assert fates(cli, bare.url) == {"/": 200, "/sitemap.xml": "skipped: no sitemap there"}


def test_traps_end_and_are_reported(cli, new_site):
    paths, queries = new_site(), new_site()
    paths.fallback = linking("more/")
    queries.fallback = lambda visit: linking(visit.path + ("&sort=up" if "?" in visit.path else "?sort=up"))
    cli.run("crawl", paths.url, queries.url, *FLAT_OUT)
    assert Counter(fates(cli, paths.url).values())["skipped: trap: repeating path"] == 1
    assert Counter(fates(cli, queries.url).values())["skipped: trap: ever-growing query"] == 1
    assert len(paths.visits) + len(queries.visits) < 40


@pytest.mark.parametrize("status", [403, 500])
def test_a_robots_txt_that_errs(cli, site, status):
    site.grow(1)["/robots.txt"] = Answer(status=status)
    cli.run("crawl", site.url, *FLAT_OUT, "--retries", 0, expect=0 if status == 403 else 1)
    assert fates(cli, site.url) == {"/": 200 if status == 403 else "failed: robots.txt unreachable"}


def test_only_a_typed_seed_opens_a_private_address(either_fetcher, cli, site, new_site):
    linked, target, listed, other_port = new_site(), new_site(), new_site(), new_site(host=site.host)
    named = new_site(host="127.0.0.1")
    private = [linked, target, listed, other_port, named]
    by_name = named.url.replace("127.0.0.1", "inner.localhost")
    site["/"] = linking(linked.url, other_port.url, by_name, "/away")
    site["/away"] = redirect(target.url)
    done = either_fetcher.crawl(site.url, "--seeds", "-", "--scope", "any", *FLAT_OUT, input=listed.url)
    assert "5 skipped: private address (see --allow-network)" in done.stderr
    assert not any(each.visits for each in private)
    either_fetcher.crawl(*LOOPBACK)
    assert [each.paths for each in private] == [["/"]] * 5
