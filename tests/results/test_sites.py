import re
import shlex
from pathlib import Path

import openpyxl
import pytest
from msgspec.structs import replace

from crawler.inputs.seeds import parse_seed
from crawler.reasons import Fault
from tests.support.rig import MovedTo
from tests.support.site import Answer, linking


def page(owner, *links):
    return linking(*links, says=f"Write to {owner}@example.org")


def owners(rig, **more):
    return [" ".join(email.partition("@")[0] for email in row["emails"]) for row in rig.rows("sites", **more)]


def test_each_line_has_a_row_in_the_files_order_with_addresses_or_a_reason(rig):
    rig.web = {
        "http://z.example/": page("zoe", "/more"),
        "http://z.example/more": page("abe"),
        "http://quiet.example/": "<p>Nothing here",
        "http://down.example/": Fault.DNS,
        "http://loop.example/": MovedTo("/again"),
        "http://loop.example/again": MovedTo("/"),
    }
    names = ["z", "quiet", "gone", "down", "loop"]
    rig.crawl(*(f"http://{name}.example" for name in names), "not a url")
    rows = rig.rows("sites")
    assert [row["seed"] for row in rows] == [*(f"http://{name}.example" for name in names), "not a url"]
    assert [(row["page_count"], row["emails"], row["reason"]) for row in rows] == [
        (2, ["abe@example.org", "zoe@example.org"], None),
        (1, [], "no address found"),
        (0, [], "http 404"),
        (0, [], "host not found"),
        (0, [], "redirect loop"),
        (0, [], parse_seed("not a url").problem),
    ]
    assert owners(rig, host="z.example") == ["abe zoe"]


def test_a_seed_that_waits_says_so(rig):
    rig.crawl("http://a.example/", steps=1)
    assert rig.rows("sites")[0]["reason"] == "not fetched yet"


def test_the_files_columns_are_kept_even_where_their_names_are_ours(rig):
    first = replace(parse_seed("http://a.example/"), columns={"Emails": "old", "input_Emails": "older", "公司": "甲"})
    second = replace(parse_seed("http://a.example/"), columns={"公司": "乙", "seed": "wheat"})
    rig.web = {"http://a.example/": page("ana")}
    one, two = rig.crawl(first, second).rows("sites")
    assert list(one)[:5] == ["seed", "input_input_Emails", "input_Emails", "公司", "input_seed"]
    assert list(one.values())[:5] == ["http://a.example/", "old", "older", "甲", None]
    assert (two["公司"], two["input_seed"], two["emails"]) == ("乙", "wheat", ["ana@example.org"])


CASES = {
    "a bare seed falls back to http, and its twin is its own": (
        ["a.example"],
        {
            "https://a.example/": Fault.CONNECT,
            "http://a.example/": page("ana", "http://www.a.example/team"),
            "http://www.a.example/team": page("bo"),
        },
        ["ana bo"],
    ),
    "a seed alone on its site has all of it": (
        ["http://a.example/en/start"],
        {"http://a.example/en/start": page("ana", "/contact"), "http://a.example/contact": page("bo")},
        ["ana bo"],
    ),
    "a seed that moved, beside a seed for its new home": (
        ["http://old.example/", "http://new.example/"],
        {
            "http://old.example/": MovedTo("http://www.new.example/"),
            "http://www.new.example/": page("ana", "/contact"),
            "http://new.example/": page("ana"),
            "http://www.new.example/contact": page("bo"),
        },
        ["ana bo", "ana bo"],
    ),
    "folders of one host": (
        ["http://u.example/ana/", "http://u.example/anabel", "http://u.example/ana/lab/index.html"],
        {
            "http://u.example/ana/": page("ana", "cv", "/"),
            "http://u.example/ana/cv": page("cv"),
            "http://u.example/anabel": page("anabel"),
            "http://u.example/ana/lab/index.html": page("lab", "staff"),
            "http://u.example/ana/lab/staff": page("staff"),
            "http://u.example/": page("webmaster"),
        },
        ["ana cv", "anabel", "lab staff"],
    ),
    "files of one folder": (
        ["http://d.example/firm.php?id=1", "http://d.example/firm.php?id=2", "http://d.example/x/about.html"],
        {
            "http://d.example/firm.php?id=1": page("one", "?id=3"),
            "http://d.example/firm.php?id=2": page("two"),
            "http://d.example/firm.php?id=3": page("three"),
            "http://d.example/x/about.html": page("about", "contact.html"),
            "http://d.example/x/contact.html": page("contact"),
        },
        ["one", "two", "about contact"],
    ),
    "profiles that seeds redirect to": (
        ["http://a.example/", "http://b.example/", "http://c.example/", "http://d.example/"],
        {
            "http://a.example/": MovedTo("http://social.example/al"),
            "http://b.example/": MovedTo("http://social.example/bakery/"),
            "http://c.example/": MovedTo("http://social.example/profile.php?id=7"),
            "http://d.example/": MovedTo("http://social.example/profile.php?id=8"),
            "http://social.example/al": page("al", "/bakery/", "/stranger"),
            "http://social.example/bakery/": page("bakery", "about"),
            "http://social.example/bakery/about": page("baker"),
            "http://social.example/profile.php?id=7": page("seven"),
            "http://social.example/profile.php?id=8": page("eight"),
            "http://social.example/stranger": page("stranger"),
        },
        ["al", "baker bakery", "seven", "eight"],
    ),
    "one profile on a host that a dead seed names too": (
        ["http://a.example/", "http://social.example/gone"],
        {"http://a.example/": MovedTo("http://social.example/ana"), "http://social.example/ana": page("ana")},
        ["ana", ""],
    ),
    "short links": (
        ["http://s.example/?to=1", "http://s.example/?to=2"],
        {
            "http://s.example/?to=1": MovedTo("/ana/"),
            "http://s.example/?to=2": MovedTo("/bo/"),
            "http://s.example/ana/": page("ana"),
            "http://s.example/bo/": page("bo"),
        },
        ["ana", "bo"],
    ),
    "ports": (
        ["http://a.example:81/", "http://a.example:82/"],
        {"http://a.example:81/": page("ana"), "http://a.example:82/": page("bo")},
        ["ana", "bo"],
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_a_seed_gets_its_own_addresses_only(new_rig, case):
    rig = new_rig()
    seeds, rig.web, expected = CASES[case]
    assert owners(rig.crawl(*seeds)) == expected


@pytest.mark.parametrize(("scope", "expected"), [("host", "ana"), ("domain", "ana shop"), ("any", "ana")])
def test_subdomains_count_when_the_scope_is_the_domain(new_rig, scope, expected):
    rig = new_rig()
    rig.web = {
        "http://example.org/": page("ana", "http://shop.example.org/", "http://example.net/"),
        "http://shop.example.org/": page("shop"),
        "http://example.net/": page("stranger"),
    }
    assert owners(rig.crawl("http://example.org/", scope=scope)) == [expected]


def test_the_manuals_contact_sheet(cli, new_site):
    manual = (Path(__file__).parents[2] / "docs/guides/contacts.md").read_text()
    crawl, export = re.search(r"## What the command does.*?```sh\n(.*?)\n```", manual, re.DOTALL)[1].splitlines()
    bakery, closed = new_site(), new_site()
    bakery["/"] = linking(*(f"/bread{number}" for number in range(40))) + '<a href="/z">联系我们</a>'
    bakery["/z"] = page("info")
    bakery.fallback = Answer("<p>Bread")
    book = openpyxl.Workbook()
    for row in ("company", "website"), ("Bakery", bakery.url), ("Closed", closed.url):
        book.active.append(row)
    book.save(cli.folder / "suppliers.xlsx")
    cli.run(*shlex.split(crawl)[1:], "--allow-network", "127.0.0.0/8", "--rate", "unlimited")
    cli.run(*shlex.split(export)[1:])
    header, *cells = openpyxl.load_workbook(cli.folder / "sheet.xlsx").active.values
    wanted = [header.index(name) for name in ("company", "page_count", "best_email", "reason")]
    rows = [tuple(row[at] for at in wanted) for row in cells]
    assert rows == [("Bakery", 2, "info@example.org", None), ("Closed", 0, None, "http 404")]
