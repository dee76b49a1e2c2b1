"""Judging links, in a plain crawl and in a link check."""

import pytest

from crawler.commands import Recrawl
from crawler.operations.results import link_screens
from crawler.operations.results.browse import browse
from crawler.reasons import Fault
from crawler.results import link_scan
from crawler.results.link_scan import is_dead_end
from crawler.store.queries import link_checks
from crawler.store.queries.source import Landing
from tests.support.rig import MovedForGood, MovedTo
from tests.support.site import linking

A, B = "http://a.test", "http://b.test"


def found(rig, table="broken", *columns):
    rows = (tuple(row[name] for name in ("url", "target", *columns)) for row in rig.rows(table))
    return [tuple(value.removeprefix(A) if isinstance(value, str) else value for value in row) for row in rows]


@pytest.mark.parametrize("most_suspects", [0, 100])
def test_a_broken_link_comes_with_every_page_that_holds_it(rig, most_suspects, monkeypatch):
    monkeypatch.setattr(link_scan, "MAX_SUSPECTS", most_suspects)
    rig.web = {
        f"{A}/": linking("/gone", "/ok", "/old", "/slow", "/huge", f"{B}/unchecked"),
        f"{A}/ok": '<a href="/gone#x"><img alt="A map"></a>' + linking("/moved", "/loop"),
        f"{A}/old": MovedTo("/older"),
        f"{A}/older": MovedTo("/gone"),
        f"{A}/moved": MovedForGood("/ok"),
        f"{A}/loop": MovedTo("/loop"),
        f"{A}/slow": Fault.BAD_RESPONSE,
        f"{A}/huge": Fault.TOO_LARGE,
    }
    assert found(rig.crawl(A), "broken", "status", "reason", "final_url", "text") == [
        ("/", "/gone", 404, "http 404", None, "on"),
        ("/", "/old", 404, "http 404", "/gone", "on"),
        ("/", "/slow", None, "not an http response", None, "on"),
        ("/ok", "/gone", 404, "http 404", None, "A map"),
        ("/ok", "/loop", 302, "redirect loop", None, "on"),
    ]
    assert found(rig, "link_warnings", "verdict", "final_url") == [
        ("/", "/huge", "not judged", None),
        ("/ok", "/moved", "moved", "/ok"),
    ]


def test_a_broken_seed_has_a_row(rig):
    rig.web[f"{A}/start"] = MovedTo("/void")
    assert found(rig.crawl(f"{A}/start"), "broken", "final_url") == [("/start", "/start", "/void")]


def test_the_screen_is_the_export_and_both_drop_a_link_that_went(rig, monkeypatch):
    monkeypatch.setattr(link_screens, "_WORK_S", 0)
    monkeypatch.setattr(link_checks, "_BATCH", 2)

    def screen(**chosen):
        while (listing := browse(rig.db, "default", "broken", **chosen)).reading:
            pass
        return listing

    rig.web = {
        f"{A}/": linking("/a", "/b", "/没有"),
        f"{A}/a": linking("/x", "/y"),
        f"{A}/b": linking("/x"),
        f"{A}/y": 410,
    }
    exported = rig.crawl(A).rows("broken")
    assert browse(rig.db, "default", "broken").reading
    assert (screen().rows, screen(limit=1).total) == (exported, 4)
    assert screen(containing="没").rows == exported[:1]
    assert screen(reason="http 410").rows == screen(sort="status", descending=True, limit=1).rows == exported[2:3]
    rig.web[f"{A}/a"] = "Mended"
    rig.work(messages=[Recrawl("default")])
    assert screen().rows == rig.rows("broken") == [exported[0], exported[3]]


@pytest.mark.parametrize(
    ("reason", "on_own_site", "elsewhere"),
    [
        ("http 404", True, True),
        ("http 500", True, True),
        ("http 403", True, False),
        ("http 503", True, False),
        ("http 429", False, False),
        ("http 999", False, False),
        ("blocked", False, False),
        ("proxy failed", False, False),
        ("tls certificate not trusted", True, True),
        ("robots.txt unreachable: host not found", True, True),
        ("robots.txt unreachable", False, False),
    ],
)
def test_what_is_broken(reason, on_own_site, elsewhere):
    end = Landing(A, "failed", int(reason[5:]) if reason.startswith("http") else None, reason)
    assert (is_dead_end(end, True), is_dead_end(end, False)) == (on_own_site, elsewhere)


@pytest.mark.parametrize(
    "markup",
    [
        '<img src="/x">',
        '<img srcset="/ 1x, /x 2x">',
        '<picture><source srcset="/x"></picture>',
        '<script src="/x"></script>',
        '<link rel="canonical" href="/x">',
        '<video><source src="/x"></video>',
        '<video poster="/x"></video>',
        '<audio><track src="/x"></audio>',
        '<form action="/x"></form><form action="/y" method="POST"><button formaction="/y"></button></form>',
        '<object data="/x"></object>',
        '<iframe src="/x"></iframe>',
        '<map><area href="/x"></map>',
        '<svg><use href="/x#icon"/></svg>',
        '<meta property="og:image" content="/x">',
        '<meta name="robots" content="nofollow"><a href="/x"></a>',
        '<p style="background: URL(/x)">',
        "<style>@import '/x'; /* url(/old) */</style>",
        '<link rel="preconnect" href="/y"><link rev="made" href="/y">'
        '<template><img src="/y"></template><img src="data:,"><embed src="/x">',
    ],
)
def test_a_check_follows_every_kind_of_reference(rig, markup):
    rig.web[f"{A}/"] = markup
    assert found(rig.crawl(A, check_links="all")) == [("/", "/x")]


def test_fragments_are_judged_as_a_browser_does(rig):
    fine = ["#", "#TOP", "#own", "/a#id", "/a#name", "/a#%E8%8C%B6", "/a#茶", "/a#id:~:text=x", "/a#!/route", "/old#id"]
    wrong = ["#none", "/a#ID", "/a#input", "/old#none"]
    rig.web = {
        f"{A}/": '<script>f()</script><p id="own">' + linking(*fine, *wrong, "/gone#x", "/a#ignored", f"{B}/#anything"),
        f"{A}/a": '<p id="id"><a name="name"></a><input name="input"><p id="茶">',
        f"{A}/old": MovedTo("/a"),
        f"{B}/": "Another site",
    }
    rig.crawl(A, check_links="all", exclude=["#ignored"])
    assert [target for _, target in found(rig)] == ["/gone", "/#none", *wrong[1:]]


def test_links_that_are_no_url(rig):
    wrong = ["http://exa mple.org/", "http://", "file:///C:/a.html", r"C:\site\a.html", "mailto:nobody"]
    wrong += ["htp://a.test/", "mailto:a@@a.test"]
    rig.web[f"{A}/"] = linking(*wrong, "tel:1", "javascript:;", "mailto:a@a.test", "mailto:?subject=x", "ssh://x")
    assert found(rig.crawl(A, check_links="all"), "broken", "text") == [("/", each, "on") for each in wrong]


def test_what_is_out_of_reach_is_asked_once_and_not_read(rig):
    rig.web = {
        f"{A}/": linking("/a", f"{B}/", f"{B}/skipped", f"{B}/gone"),
        f"{A}/a": linking("/deep", "/deep-gone", f"{B}/"),
        **dict.fromkeys([f"{A}/deep", f"{B}/"], linking("/never")),
    }
    rig.crawl(A, check_links="all", depth=1, exclude=["skipped"])
    assert found(rig) == [("/", f"{B}/gone"), ("/a", "/deep-gone")]
    assert rig.fetched.count(f"{B}/") == 1
    assert not [url for url in rig.fetched if url.endswith(("never", "skipped"))]
    assert found(rig, "link_warnings") == []


def test_a_site_that_challenges_every_link_is_soon_left_alone(rig):
    guarded = [f"{B}/{number}" for number in range(40)]
    rig.web = {f"{A}/": linking(*guarded), **dict.fromkeys(guarded, Fault.BLOCKED)}
    rig.crawl(A, check_links="all", retries=2, rate=1)
    assert found(rig, "link_warnings", "reason") == [("/", url, "blocked") for url in guarded]
    assert [rig.fetched.count(url) for url in guarded] == [1] * 3 + [0] * 37


def test_a_page_that_was_only_asked_for_is_read_once_it_comes_within_reach(rig):
    rig.web = {f"{A}/": linking("/a"), f"{A}/a": linking("/gone")}
    assert found(rig.crawl(A, check_links="site", depth=0)) == []
    assert found(rig.crawl(A, depth=1)) == [("/a", "/gone")]


def test_a_page_whose_links_may_be_unseen_is_named_and_its_anchors_are_not_judged(rig):
    rig.web = {f"{A}/": linking("/app#made-by-script", says="Home"), f"{A}/app": "<script>start()</script>"}
    assert found(rig.crawl(A, check_links="all")) == []
    assert found(rig, "link_warnings", "reason") == [("/app", "/app", "needs a browser")]
