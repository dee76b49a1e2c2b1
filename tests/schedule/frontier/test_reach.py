"""Seeds that move without a redirect, links that act, pages that say "not found" and sessions in the path."""

import pytest

from crawler.commands import Recrawl, Seeds
from crawler.reasons import Reason
from tests.support.rig import MovedTo

SITE, HOME = "http://old.example/", "http://new.example/"
NOT_FOUND = "<h1>Sorry, page not found</h1><a href=deeper/>more</a>"


def reasons(rig):
    return {row["url"]: row["reason"] for row in rig.rows("urls") if row["reason"]}


@pytest.mark.parametrize(
    ("markup", "moves"),
    [
        (f'<meta http-equiv=refresh content="5; url={HOME}">', True),
        (f'<script>location.replace("{HOME}")</script>', True),
        (f'<meta http-equiv=refresh content="1800; url={HOME}">', False),
        (f"<p onclick=\"location='{HOME}'\">Our partner", False),
    ],
)
def test_a_seed_that_leaves_at_once_has_moved(rig, markup, moves):
    rig.web = {SITE: markup, HOME: "<a href=a>a</a>", HOME + "a": "<p>jo@example.org"}
    rig.crawl(SITE)
    (site,) = rig.rows("sites")
    assert (site["final_url"], site["emails"]) == ((HOME, ["jo@example.org"]) if moves else (SITE, []))


def test_seeds_that_move_to_each_other_end(rig):
    rig.web = {url: f'<meta http-equiv=refresh content="0; url={to}">' for url, to in [(SITE, HOME), (HOME, SITE)]}
    assert len(rig.crawl(SITE).rows("sites")) == 1
    assert rig.fetched == [SITE, HOME]


def test_a_link_that_acts_is_skipped_until_it_is_included(rig):
    rig.web = {SITE: "<a href=logout>out</a>", SITE + "logout": "<p>Bye"}
    assert reasons(rig.crawl(SITE)) == {SITE + "logout": Reason.ACTS}
    rig.work(messages=[Seeds("default", [], {"include": ["/logout"]})])
    assert rig.fetched == [SITE, SITE + "logout"]


def test_a_page_that_says_not_found_is_no_content_unless_the_user_says_so(rig):
    rig.web = {SITE: "<a href=a/>a</a>", SITE + "a/": NOT_FOUND}
    assert reasons(rig.crawl(SITE)) == {SITE + "a/": Reason.NOT_FOUND_PAGE}
    assert [row["url"] for row in rig.rows("pages")] == [SITE]
    rig.work(messages=[Seeds("default", [], {"not_a_trap": ["/a/$"]})])
    assert [row["url"] for row in rig.rows("pages")] == [SITE, SITE + "a/"]


def test_a_page_that_comes_to_say_not_found_is_gone(rig):
    rig.web = {SITE: "<a href=a>a</a>", SITE + "a": "<p>Here"}
    rig.crawl(SITE).web[SITE + "a"] = NOT_FOUND
    rig.work(messages=[Recrawl("default")])
    assert [(row["url"], row["change"]) for row in rig.rows("changes")] == [(SITE + "a", "gone")]


def test_a_session_in_the_path_is_kept_up_and_never_stored(rig):
    inside = SITE + "app/(S(lit3py55t21z5v55vlm25s55))/"
    rig.web = {SITE + f"app/{name}": MovedTo(inside + name) for name in ("a.aspx", "b.aspx")}
    rig.web |= {inside + "a.aspx": "<a href=b.aspx>b</a> <a href=/c>c</a>", inside + "b.aspx": "b", SITE + "c": "c"}
    rig.crawl(SITE + "app/a.aspx")
    assert {row["url"] for row in rig.rows("pages")} == {SITE + "app/a.aspx", SITE + "app/b.aspx", SITE + "c"}
