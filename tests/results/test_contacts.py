"""The contact sheet, from a crawl's first request to its rows."""

import pytest

from crawler.errors import UsageError
from crawler.operations.maintenance.forgetting import forget
from crawler.operations.maintenance.stored import start_reparse
from crawler.operations.results.contacts import Shortfall, contact_counts
from crawler.reasons import Fault
from tests.support.rig import MovedTo
from tests.support.site import linking

HOME, REACH = "http://mill.example/", "http://mill.example/reach"
TO_REACH = '<p>We bake bread. <a href="/reach">Contact</a>'
PHONE, OTHER_PHONE = "+442079460958", "+442079460959"
MANY = linking(*(f"/{number}" for number in range(20)))
MANY_PAGES = {f"{HOME}{number}": f"<p>Loaf {number}" for number in range(20)}


def row_of(rig, seed=HOME, **options):
    (row,) = rig.crawl(seed, **{"focus": "contacts"} | options).rows("sites")
    return row


@pytest.mark.parametrize("focus", ["contacts", None])
def test_a_row_says_how_to_reach_the_firm_with_or_without_the_focus(rig, focus):
    rig.web = {
        HOME: TO_REACH + f'<a href="https://x.com/mill">x</a><p>{OTHER_PHONE}<p>Site by info@studio.example',
        REACH: MovedTo("/reach/"),
        REACH + "/": "<p>dpo@mill.example, ana@mill.example<p>Tel. +44 20 7946 0958",
    }
    row = row_of(rig, focus=focus)
    assert (row["best_email"], row["phones"], row["reason"]) == ("ana@mill.example", [PHONE, OTHER_PHONE], None)
    assert (row["social"], row["contact_page"]) == (["https://x.com/mill"], REACH + "/")
    assert row["emails"] == ["ana@mill.example", "dpo@mill.example", "info@studio.example"]


EMPTY_ROWS = {
    "address hidden from robots": {HOME: TO_REACH, REACH: "<p>info [at] mill.example"},
    "contact form only": {HOME: TO_REACH, REACH: "<form><input name=email><textarea></textarea></form>"},
    "needs a browser": {HOME: TO_REACH, REACH: "<div id=app></div><script src=a.js></script>"},
    "parked domain": {HOME: "<p>This domain is for sale: info@broker.example, +44 20 7946 0958"},
    "no address to write to": {HOME: "<p>Site by info@studio.example"},
    "contact page not read: too large": {HOME: TO_REACH, REACH: Fault.TOO_LARGE},
    "contact page out of scope": {HOME: '<a href="http://group.example/reach">Contact</a>'},
    "host page limit": {HOME: MANY, **MANY_PAGES},
    "no address found": {HOME: MANY + TO_REACH, REACH: "<p>Come by", **MANY_PAGES},
}


@pytest.mark.parametrize("reason", EMPTY_ROWS)
def test_an_empty_row_has_its_true_reason(rig, reason):
    rig.web = EMPTY_ROWS[reason]
    row = row_of(rig, max_pages_per_host=3)
    assert (row["best_email"], row["phones"], row["reason"]) == (None, [], reason)


def test_a_limit_that_kept_us_from_the_contact_page_is_the_reason(rig):
    rig.web = {HOME: TO_REACH}
    row = row_of(rig, depth=0)
    assert (row["contact_page"], row["reason"]) == (REACH, "depth limit")


def test_a_dead_contact_page_is_no_place_to_go(rig):
    rig.web = {HOME: TO_REACH}
    assert row_of(rig)["contact_page"] is None


def test_pages_about_the_firm_do_not_crowd_out_its_contact_page(rig):
    rig.web = {f"{HOME}about-us/{number}": "<p>History" for number in range(9)}
    rig.web |= {HOME: linking(*rig.web) + TO_REACH, REACH: "info@mill.example"}
    assert row_of(rig, max_pages_per_host=2)["best_email"] == "info@mill.example"


def test_a_contact_page_that_fails_once_keeps_its_place_under_the_limit(rig):
    class Flaky(dict):
        def get(self, url, default):
            return Fault.DROPPED if url == REACH and rig.fetched.count(REACH) == 1 else super().get(url, default)

    rig.web = Flaky({HOME: MANY + TO_REACH, REACH: "info@mill.example", **MANY_PAGES})
    assert row_of(rig, max_pages_per_host=3, retries=1, until_address=True)["best_email"] == "info@mill.example"


@pytest.mark.parametrize(
    ("seed", "used", "fallback"),
    [
        ("mill.example", "http://www.mill.example/", "www twin"),
        ("http://www.tea.example/", "http://tea.example/", "www twin"),
        ("http://tea.example/old/index.php", "http://tea.example/", "home page"),
        ("http://www.tea.example/old", "http://tea.example/", "www twin, home page"),
    ],
)
def test_a_seed_that_leads_nowhere_falls_back_and_says_so(rig, seed, used, fallback):
    rig.web = dict.fromkeys(
        ["https://mill.example/", "http://www.tea.example/", "http://www.tea.example/old"], Fault.DNS
    )
    rig.web |= {"https://www.mill.example/": Fault.CONNECT, used: TO_REACH, used + "reach": "ana@gmail.com"}
    row = row_of(rig, seed)
    assert (row["best_email"], row["final_url"], row["fallback"]) == ("ana@gmail.com", used, fallback)


def test_a_deep_link_to_a_page_that_says_not_found_falls_back_too(rig):
    rig.web = {HOME + "old": "<h1>Page not found</h1>", HOME: "info@mill.example"}
    row = row_of(rig, HOME + "old")
    assert (row["best_email"], row["fallback"]) == ("info@mill.example", "home page")


def test_names_that_both_fail_are_not_found_and_get_another_chance(rig):
    rig.web = dict.fromkeys([HOME, "http://www.mill.example/"], Fault.DNS)
    assert row_of(rig)["reason"] == "host not found"
    rig.web[HOME] = "info@mill.example"
    assert row_of(rig)["best_email"] == "info@mill.example"


def test_a_list_with_both_dead_names_has_no_loop(rig):
    rig.web = dict.fromkeys([HOME, "http://www.mill.example/"], Fault.DNS)
    assert [row["reason"] for row in rig.crawl(*rig.web, focus="contacts").rows("sites")] == ["host not found"] * 2


def test_no_fallback_without_the_focus_or_to_a_shared_sites_home_page(rig):
    rig.web = {HOME: "info@mill.example", HOME + "bo/": "bo@mill.example"}
    assert row_of(rig, HOME + "ana/", focus=None)["reason"] == "http 404"
    rows = rig.crawl(HOME + "ana/", HOME + "bo/", name="shared", focus="contacts").rows("sites", "shared")
    assert [row["reason"] for row in rows] == ["http 404", None]


@pytest.mark.parametrize(
    ("home", "fetched"),
    [
        (f"info@mill.example {PHONE}", [HOME]),
        ("info@mill.example", [HOME, REACH]),
        ("Site by info@studio.example", [HOME, REACH, HOME + "0", HOME + "1"]),
    ],
)
def test_a_site_is_left_once_it_has_given_what_was_wanted(rig, home, fetched):
    rig.web = {**MANY_PAGES, HOME: f"{MANY}{TO_REACH}<p>{home}", REACH: "<p>Come by", HOME + "1": "ana@mill.example"}
    row_of(rig, until_address=True)
    assert rig.fetched == fetched
    assert {row["reason"] for row in rig.rows("urls") if row["url"] not in fetched} == {"address already found"}


def test_one_seeds_address_does_not_stop_its_neighbour(rig):
    rig.web = {
        HOME + "ana/": f"info@mill.example {PHONE}",
        HOME + "bo/": linking("x"),
        HOME + "bo/x": "bo@mill.example",
    }
    rows = rig.crawl(HOME + "ana/", HOME + "bo/", focus="contacts", until_address=True).rows("sites")
    assert [row["best_email"] for row in rows] == ["info@mill.example", "bo@mill.example"]


def test_the_counts_add_up_to_the_rows(rig):
    rig.web = {HOME: f"info@mill.example {PHONE}", "http://c.example/": "<p>Tea"}
    rig.crawl(HOME, "http://c.example/", "http://a.example/", "http://b.example/", focus="contacts")
    counts = contact_counts(rig.db, "default")
    assert (counts.rows, counts.with_address, counts.with_phone) == (4, 1, 1)
    assert counts.shortfalls == [
        Shortfall("http 404", 2, "http://a.example/"),
        Shortfall("no address found", 1, "http://c.example/"),
    ]


def test_a_forgotten_phone_stays_out_however_it_is_written(rig):
    rig.web = {HOME: "<html lang=en-GB>(020) 7946 0958, ＋４４ ２０ ７９４６ ０９５８ info@mill.example 020 7946 0959"}
    row_of(rig)
    assert forget(rig.db, rig.settings, ["0044 20 7946-0958"]) == {PHONE: 1}
    for _ in range(2):
        assert rig.rows("sites")[0]["phones"] == [OTHER_PHONE]
        assert rig.rows("emails")[0]["context"] == "[forgotten], [forgotten] info@mill.example 020 7946 0959"
        assert not rig.db.rows("SELECT 1 FROM clues WHERE value = ?", PHONE)
        start_reparse(rig.db, rig.settings, "default", {})
        rig.work()
    assert rig.crawl(HOME, name="plain").rows("sites", "plain")[0]["phones"] == [OTHER_PHONE]


def test_a_phone_to_forget_needs_its_country(rig):
    with pytest.raises(UsageError, match="country code"):
        forget(rig.db, rig.settings, ["020 7946 0958"])
