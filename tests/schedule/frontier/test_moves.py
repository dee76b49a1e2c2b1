import pytest

from crawler.commands import Recrawl
from tests.schedule.model import Resource, Web, star
from tests.schedule.world import World

A, B, C = "http://a.test/", "http://b.test/", "http://c.test/"


@pytest.mark.parametrize("schedulers", [1, 3])
@pytest.mark.parametrize("other_seed_stays", [False, True])
def test_a_seed_s_move_does_not_outlast_itself(tmp_path, schedulers, other_seed_stays):
    by_way_of = "http://hop.test/"
    moves = {A: Resource(302, location=by_way_of), by_way_of: Resource(302, location=B), C: Resource(302, location=B)}
    world = World(tmp_path, Web(star(B, 3) | moves), schedulers=schedulers)

    def pages_after_recrawl():
        world.command(Recrawl("default"))
        world.finish()
        return {row["url"] for row in world.rows("pages")}

    world.seed(A, *[C] * other_seed_stays, rate=None)
    world.finish()
    assert pages_after_recrawl() == star(B, 3).keys()
    world.web.resources |= star(A, 2)
    kept = star(B, 3).keys() if other_seed_stays else set()
    assert pages_after_recrawl() == star(A, 2).keys() | kept
    world.requests.clear()
    assert pages_after_recrawl() == star(A, 2).keys() | kept
    assert {each.host for each in world.requests} == {"a.test", *["b.test", "c.test"] * other_seed_stays}
    world.web.resources |= {A: Resource(302, location=B)}
    assert pages_after_recrawl() >= star(B, 3).keys()
    world.close()
