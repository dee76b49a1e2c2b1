"""What becomes of a rendered page that did not get all that it asked for."""

from contextlib import closing

import pytest

from crawler.commands import Recrawl
from crawler.web.rendering import Unloaded, route_links, unloaded_in
from tests.schedule.model import Resource, Web
from tests.schedule.world import World

URL = "http://a.test/"
MENU, ARTICLE = "Home About Contact " * 10, "Herons fish at dawn. " * 20
API_DOWN = Unloaded("http://a.test/api", "http 503", is_own=True, transient=True)
API_REFUSES = Unloaded("http://a.test/api", "http 403", is_own=True, transient=False)
TRACKER = Unloaded("http://ads.test/t.js", "disallowed by robots.txt", is_own=False, transient=False)


def head_with(unloaded):
    return "".join(f"{name}: {value}\r\n" for name, value in (each.header for each in unloaded))


@pytest.mark.parametrize(
    ("visits", "stored", "reason", "last_tries"),
    [
        ([("Loading", API_DOWN)], None, "page data not loaded", 4),
        ([("Loading", API_REFUSES)], None, "page data not loaded", 1),
        ([("", TRACKER)], None, "page data not loaded", 1),
        ([("Short", TRACKER)], "Short", None, 1),
        ([(ARTICLE, API_DOWN)], ARTICLE, None, 2),
        ([(MENU + ARTICLE,), (MENU + "Loading", API_DOWN)], MENU + ARTICLE, "page data not loaded", 4),
        ([(MENU + ARTICLE,), (MENU + "Loading", TRACKER)], MENU + ARTICLE, "page data not loaded", 1),
        ([(MENU + ARTICLE, TRACKER), (MENU, TRACKER)], MENU, None, 1),
        ([(MENU,), (ARTICLE, API_REFUSES)], ARTICLE, None, 1),
    ],
    ids=range(9),
)
def test_it_is_stored_only_if_the_loss_does_not_show(tmp_path, visits, stored, reason, last_tries):
    with closing(World(tmp_path, Web({}))) as world:
        for number, (text, *unloaded) in enumerate(visits):
            world.web.resources[URL] = Resource(text=text, headers=head_with(unloaded))
            world.requests.clear()
            world.command(Recrawl("default", "all")) if number else world.seed(URL, render=["*"])
            world.finish()
        assert [row["text"] for row in world.rows("pages")] == [stored] * bool(stored)
        assert [row["reason"] for row in world.rows("urls")] == [reason]
        assert sum(not each.for_robots for each in world.requests) == last_tries


def test_the_headers_are_read_back():
    assert unloaded_in("HTTP/1.1 200 OK\r\n" + head_with([API_DOWN, TRACKER])) == [API_DOWN, TRACKER]


def test_only_routes_are_links():
    hrefs = ["#/a b", "#top", "#", "#/", "#!", "#!/", "/x?utm_id=1#!/b", "#/a b", "mailto:a@a.test#/c", "#/关于"]
    assert route_links(URL, hrefs) == [URL + "#/a%20b", URL + "x#!/b", URL + "#/%E5%85%B3%E4%BA%8E"]
