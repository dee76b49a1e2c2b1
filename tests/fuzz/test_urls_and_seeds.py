"""URLs as pages write them, and seed files and patterns as people do."""

import io
from contextlib import closing, suppress
from functools import cache
from zipfile import ZipFile

import openpyxl
from hypothesis import given
from hypothesis import strategies as st

from crawler.commands import Seeds
from crawler.errors import UsageError
from crawler.inputs.seeds import read_seeds
from crawler.web import hosts, scope, traps, urls
from crawler.web.robots import Robots
from tests.fuzz.inputs import bounded, damaged, soup
from tests.schedule.model import Web
from tests.schedule.world import World

hrefs = st.builds(
    str.__add__,
    st.sampled_from(["", "/", "//", "http://", "http://a.test/", "https://u:p@[::1]:8/"]),
    soup(
        "",
        "a",
        ".",
        "..",
        "/",
        "?",
        "&",
        "=",
        "#",
        "@",
        ":",
        "%",
        "%2e",
        "\\",
        " ",
        "\0",
        "[",
        "]",
        "www.",
        "xn--",
        "。",
        "0x7f",
        ";jsessionid=1",
        "utm_source=1",
        "/(S(0123456789abcdef))",
    ),
)
ROBOTS = Robots(b"User-agent: *\nDisallow: /*a$\nAllow: /%2e")


@bounded
@given(hrefs, st.sampled_from(["utf-8", "gbk", "iso2022_jp"]))
def test_every_rule_takes_every_normal_url(href, encoding):
    if url := urls.resolve("http://a.test/b/c", href, encoding):
        assert urls.normalize(url) == url
        assert url.isascii() and url.isprintable() and " " not in url
        host = urls.host_of(url)
        assert url.startswith(urls.origin_of(url) + urls.path_of(url))
        assert host and 0 <= urls.port_of(url) < 2**16
        assert hosts.registrable_domain(host) in host
        assert hosts.sort_key(host)
        assert scope.in_folders(url, {scope.folder_of(url)})
        assert scope.in_folders(url, {scope.folder_moved_to(url, "http://b.test/")})
        assert traps.trap_reason(url) != ""
        assert {traps.is_media(url), ROBOTS.allows(url)} <= {True, False}


@bounded
@given(soup("", "a", "/", "*", "$", "?", "[", "]", "!", "-", "^", "é", " ", "(", ")", "{", "+", "."))
def test_a_pattern_matches_its_own_text_or_is_refused(pattern):
    with suppress(UsageError):
        matches = scope.url_matcher([pattern])
        written = "".join(c if "!" <= c <= "~" else "".join(f"%{b:02X}" for b in c.encode()) for c in pattern)
        assert pattern.startswith("re:") or matches("http://a.test/" + written.removesuffix("$"))


@bounded
@given(
    soup(
        "",
        "User-agent:",
        "*",
        "\n",
        "\r",
        "Disallow:",
        "Allow:",
        "/",
        "$",
        "%",
        "Crawl-delay:",
        "-",
        "1e999",
        "nan",
        "1",
        "Sitemap:",
        "http://[",
        "Request-rate:",
        "Visit-time:",
    )
)
def test_any_robots_txt_gives_a_verdict_and_a_usable_delay(text):
    robots = Robots(b"User-agent: *\n" + text.encode())
    assert robots.crawl_delay_s >= 0
    assert robots.allows("http://a.test/a%2F?b") in (True, False)


def check_seeds(data):
    with suppress(UsageError):
        for number, seed in read_seeds(io.BytesIO(data), "seeds"):
            assert number >= 1
            assert bool(seed.url) != bool(seed.problem)
            assert seed.url is None or urls.normalize(seed.url) == seed.url


SEED_LISTS = [
    'name,url\r\n"Ann, Ltd",https://a.test/\r\nBo,b.test\r\n',
    "sep=;\nurl;note\na.test;é\n",
    "# mine\na.test\n\nhttp://u:p@b.test\tx",
]


@bounded
@given(
    damaged(
        st.builds(str.encode, st.sampled_from(SEED_LISTS), st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))
    )
)
def test_a_damaged_seed_list_is_read_or_refused(data):
    check_seeds(data)


def test_a_nul_in_a_seed_is_not_stored_since_postgresql_cannot_hold_it(tmp_path):
    seeds = [seed for _, seed in read_seeds(io.BytesIO("a.test\nb\0.test\n".encode("utf-16")), "seeds")]
    with closing(World(tmp_path, Web({}))) as world:
        world.command(Seeds("default", seeds))
        assert [row["seed"] for row in world.rows("sites")] == ["a.test", "b.test"]


@cache
def workbook_parts():
    book, saved = openpyxl.Workbook(), io.BytesIO()
    for row in (["name", "url"], [1.5, "https://a.test/"], [True, '=HYPERLINK("http://b.test")']):
        book.active.append(row)
    book.save(saved)
    with ZipFile(saved) as archive:
        return {
            name: archive.read(name) for name in archive.namelist() if not name.startswith(("docProps", "xl/theme"))
        }


@bounded
@given(st.data())
def test_a_damaged_workbook_is_read_or_refused(data):
    parts, saved = workbook_parts(), io.BytesIO()
    victim = data.draw(st.sampled_from([None, *parts]))
    with ZipFile(saved, "w") as archive:
        for name, part in parts.items():
            archive.writestr(name, data.draw(damaged(st.just(part))) if name == victim else part)
    check_seeds(saved.getvalue() if victim else data.draw(damaged(st.just(saved.getvalue()))))
