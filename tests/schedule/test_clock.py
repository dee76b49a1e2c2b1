"""The machine's clock may be set, while a scheduler runs or between two."""

import pytest

from tests.schedule.model import Resource, star

A = "http://a.test/"


@pytest.mark.parametrize("first_answer", [429, 500])
def test_a_clock_that_was_set_back_stalls_no_retry_and_no_rest(world_of, first_answer):
    world = world_of({A: Resource(stumbles=(first_answer,))})
    world.seed(A, rate=None)
    world.run(0.5)
    world.crash(-7200, mail_survives=False)
    world.finish(within_s=10)
    assert world.status().pages == 1


@pytest.mark.parametrize("step_s", [-7200, 7200])
def test_status_stays_true_when_the_clock_is_set(world_of, step_s):
    world = world_of(star(A, 40))
    world.seed(A)
    world.run(3)
    world.leader.hosts.clock.skew_s = step_s
    world.run(3)
    assert world.status(skew_s=step_s).state == "running"
    assert world.status(skew_s=-step_s).state == "stopped"
    world.finish()
    assert world.status().finished_at == pytest.approx(world.now + step_s, abs=3)
