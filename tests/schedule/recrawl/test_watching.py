"""Finding what is new and what changed, with few requests and no loss."""

from datetime import UTC, datetime

import pytest

from crawler.commands import Recrawl, RepeatEvery, Seeds
from crawler.errors import UsageError
from crawler.inputs.cron import seconds_to_next
from crawler.operations.results.changes import left_alone
from crawler.store.queries.crawls import get_crawl
from tests.support.rig import MovedTo
from tests.support.site import linking

HOME = "http://news.test"
MENU = linking("/", "/notices/", "/jobs/")


def recrawl(rig, visit="all", **options):
    """The paths that it asks for."""
    rig.fetched.clear()
    rig.work(messages=[Seeds("default", changes=options), Recrawl("default", visit)])
    return {url.removeprefix(HOME) for url in rig.fetched} - {"/robots.txt"}


def changes(rig, table="changes"):
    return {row["url"].removeprefix(HOME): row["change"] for row in rig.rows(table)}


def publish(rig, count):
    """Ten notices a page, the latest first. Each links to the one before it."""
    notices = [f"/notice/{number}" for number in reversed(range(count))]
    rig.web |= {HOME + "/": MENU + linking(*notices[:3]), HOME + "/jobs/": MENU}
    for at, path in enumerate(notices):
        rig.web[HOME + path] = MENU + linking(*notices[at + 1 : at + 2], says=f"All about {path}. " * 30)
    for at in range(0, count, 10):
        older = [f"/notices/?from={at + 10}"] * (at + 10 < count)
        rig.web[f"{HOME}/notices/{f'?from={at}' * bool(at)}"] = MENU + linking(*notices[at : at + 10], *older)


def test_new_only_asks_for_lists_and_leaves_articles_alone(rig):
    publish(rig, 27)
    rig.crawl(HOME)
    publish(rig, 29)
    rig.web |= {HOME + "/jobs/": MENU + linking("/job/1"), HOME + "/job/1": "The first job"}
    lists, new = {"/", "/jobs/", "/notices/", "/notices/?from=10", "/notices/?from=20"}, {"/notice/27", "/notice/28"}
    assert recrawl(rig, "new") == lists | new | {"/job/1"}
    assert {path for path, change in changes(rig).items() if change == "new"} == new | {"/job/1"}
    assert left_alone(rig.db, "default") == 27


def test_new_only_finds_a_short_list_deep_in_a_site_and_a_menu_that_redirects(rig):
    publish(rig, 12)
    rig.web[HOME + "/notice/4"] += linking("/team/")
    rig.web |= {HOME + "/team/": MENU + linking("/people/ann"), HOME + "/people/ann": MENU}
    rig.web |= {HOME + "/jobs/": MovedTo("/careers"), HOME + "/careers": MENU}
    rig.crawl(HOME)
    assert {"/team/", "/careers"} <= recrawl(rig, "new")


def test_a_new_page_that_could_not_be_had_is_still_new(rig):
    rig.web = {HOME + "/": linking("/late", "/never"), HOME + "/late": 500}
    rig.crawl(HOME)
    rig.web[HOME + "/late"] = "Here at last"
    assert recrawl(rig, "new") >= {"/", "/late"}
    assert changes(rig) == {"/late": "new"}


def test_a_budget_lets_new_pages_past_the_page_limit_and_loses_none(rig):
    old = [f"/old/{number}" for number in range(10)]
    new = [f"/new/{number}" for number in range(5)]
    rig.web = {HOME + path: path for path in old + new} | {HOME + "/": linking(*old)}
    rig.crawl(HOME, max_pages=4)
    rig.web[HOME + "/"] = linking(*new, *old)
    found = []
    for _ in range(3):
        recrawl(rig, "new", max_new_pages=3)
        found.append([path for path, change in changes(rig).items() if change == "new"])
    assert [len(each) for each in found] == [3, 2, 0]
    assert sorted(found[0] + found[1]) == new
    assert [row["reason"] for row in rig.rows("urls") if row["reason"]] == ["page limit"] * 7


def test_a_page_that_goes_does_not_add_to_the_budget(rig):
    rig.web = {HOME + "/": linking("/a"), HOME + "/a": "a", HOME + "/b": "b", HOME + "/c": "c"}
    rig.crawl(HOME)
    rig.web |= {HOME + "/": linking("/b", "/c"), HOME + "/a": 404}
    recrawl(rig, max_new_pages=1)
    assert sorted(changes(rig).values()) == ["changed", "gone", "new"]


@pytest.mark.parametrize(
    ("before", "after", "shown"),
    [
        ("<title>Open</title>x", "<title>Shut</title>x", {"old_title": "Open", "new_title": "Shut"}),
        ('<a href="mailto:a@example.org">x</a>', '<a href="">x</a>', {"emails_removed": ["a@example.org"]}),
        ('<a href="//a.test">x</a>', '<a href="//b.test">x</a>', {"links_added": ["http://b.test/"]}),
        ('<i title="9">x</i>', '<i title="8">x</i>', {"fields_changed": {"price": {"old": "9", "new": "8"}}}),
    ],
)
def test_what_counts_as_a_change(rig, before, after, shown):
    rig.web[HOME + "/"] = before
    rig.crawl(HOME, fields={"price": "xpath:string(//i/@title)"})
    rig.web[HOME + "/"] = after
    recrawl(rig)
    (row,) = rig.rows("changes")
    assert row == row | shown | {"change": "changed", "diff": ""}


def test_an_item_is_watched_though_the_text_stays(rig):
    rig.web[HOME + "/"] = '<p id="tea" title="9"></p><p id="pot" title="30"></p>'
    rig.crawl(HOME, item="css:p", fields={"name": "xpath:@id", "price": "xpath:@title"})
    rig.web[HOME + "/"] = '<p id="pot" title="30"></p><p id="tea" title="8"></p>'
    recrawl(rig)
    (row,) = rig.rows("changes")
    assert (row["items_removed"], row["items_added"]) == (
        [{"name": "tea", "price": "9"}],
        [{"name": "tea", "price": "8"}],
    )


def test_markup_and_the_order_of_links_are_no_change(rig):
    rig.web[HOME + "/"] = linking("//a.test", "//b.test")
    rig.crawl(HOME)
    rig.web[HOME + "/"] = f"<div>{linking('//b.test', '//a.test')}</div>"
    recrawl(rig)
    assert changes(rig) == {}


def test_rounds_that_found_changes_are_kept_each_with_its_own_difference(rig):
    rig.web[HOME + "/"] = "zero"
    rig.crawl(HOME, keep_rounds=2)
    for text in ("one", "two", "three", "three", "three", "four"):
        rig.web[HOME + "/"] = text
        recrawl(rig)
    history = [(row["round"], row["diff"]) for row in rig.rows("history")]
    assert history == [(6, "-three\n+four"), (3, "-two\n+three"), (2, "-one\n+two")]
    assert [row["diff"] for row in rig.rows("changes")] == ["-three\n+four"]
    assert len(rig.rows("history", host="news.test")) == 3


def test_trying_the_failed_again_adds_to_the_changes(rig):
    rig.web = {HOME + "/": linking("/a"), HOME + "/a": 404}
    rig.crawl(HOME)
    rig.web[HOME + "/"] += "more"
    recrawl(rig)
    rig.web[HOME + "/a"] = "mended"
    assert "/a" in recrawl(rig, "failed")
    assert changes(rig) == {"/": "changed", "/a": "new"}


class Mapped:
    """A site of 40 pages and their sitemap."""

    def __init__(self, rig):
        self.rig, self.versions, self.dates = rig, {}, {}
        rig.web[HOME + "/"] = "Home"
        for number in range(40):
            self.edit(f"/{number}")
        rig.crawl(HOME, sitemaps=True)

    def edit(self, path, *, dated=True):
        version = self.versions[path] = self.versions.get(path, 0) + 1
        self.rig.web[HOME + path] = f"{path}, version {version}"
        if dated:
            self.dates[path] = f"2020-01-{version:02}"
        self.write()

    def write(self):
        entries = (f"<url><lastmod>{day}</lastmod><loc>{HOME}{path}</loc></url>" for path, day in self.dates.items())
        self.rig.web[HOME + "/sitemap.xml"] = f"<urlset>{''.join(entries)}</urlset>"

    def prove_honest(self):
        self.edit("/0")
        assert len(recrawl(self.rig)) == 42
        return self


def test_an_honest_sitemap_spares_requests_and_hides_no_change(rig):
    site = Mapped(rig).prove_honest()
    site.edit("/7")
    rig.web[HOME + "/9"] = 404
    del site.dates["/9"]
    site.write()
    assert len(recrawl(rig)) < 15
    assert changes(rig) == {"/7": "changed", "/9": "gone"}
    assert left_alone(rig.db, "default") > 25
    assert len(recrawl(rig, ignore_lastmod=True)) == 42


def test_dates_that_were_never_put_to_the_test_are_not_believed(rig):
    Mapped(rig)
    assert [len(recrawl(rig)) for _ in range(2)] == [42, 42]


def test_one_change_without_a_new_date_ends_the_trust_for_good(rig):
    site = Mapped(rig)
    site.edit("/1", dated=False)
    site.prove_honest().prove_honest().prove_honest()


def test_a_sitemap_that_starts_to_lie_is_caught_and_the_round_made_whole(rig):
    site = Mapped(rig).prove_honest()
    for path in site.dates:
        site.edit(path, dated=False)
    recrawl(rig)
    assert len(changes(rig)) == 40


def test_every_page_is_seen_within_eight_rounds(rig):
    Mapped(rig).prove_honest()
    assert len(set().union(*(recrawl(rig) for _ in range(8)))) == 42


@pytest.mark.parametrize("answer", [404, "<p>Back soon</p>"])
def test_without_its_sitemap_every_page_is_visited(rig, answer):
    Mapped(rig).prove_honest()
    rig.web[HOME + "/sitemap.xml"] = answer
    assert len(recrawl(rig)) == 42


def test_a_second_change_within_one_dated_day_is_found(rig):
    site = Mapped(rig).prove_honest()
    site.dates["/3"] = datetime.fromtimestamp(get_crawl(rig.db, "default").round_at, UTC).strftime("%Y-%m-%d")
    for _ in range(2):
        site.edit("/3", dated=False)
        recrawl(rig)
        assert changes(rig) == {"/3": "changed"}


def test_cron_sets_when_each_round_is_due_and_the_kind_of_visit_is_kept(rig):
    rig.web[HOME + "/"] = "Home"
    rig.crawl(HOME).work(messages=[RepeatEvery("default", None, "CRON_TZ=UTC 0 8 * * *", "new")])
    for _ in range(2):
        crawl = get_crawl(rig.db, "default")
        assert (round(crawl.round_at + crawl.every_s) % 86400, crawl.repeat_visit) == (8 * 3600, "new")
        recrawl(rig)


@pytest.mark.parametrize(
    ("expression", "hours"),
    [("CRON_TZ=UTC @daily", 24), ("CRON_TZ=Asia/Shanghai 0 9 * * *", 1), ("CRON_TZ=UTC 0 8 * * Mon-Fri", 56)],
)
def test_the_wait_from_midnight_on_a_saturday(expression, hours):
    assert seconds_to_next(expression, datetime(2027, 1, 2, tzinfo=UTC).timestamp()) == hours * 3600


@pytest.mark.parametrize("expression", ["* * *", "61 * * * *", "0 0 30 2 *", "CRON_TZ=Mars/Base @daily", "@often"])
def test_a_bad_cron_expression_is_named(expression):
    with pytest.raises(UsageError, match="--every cannot be"):
        seconds_to_next(expression, 0)
