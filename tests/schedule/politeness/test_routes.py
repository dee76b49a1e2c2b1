from crawler.commands import AddProxy, ClearRate, RemoveProxy, SetRate, SetRoute
from crawler.messages import Outcome
from crawler.reasons import Fault
from crawler.schedule.politeness.routes import Routes, steer
from crawler.settings import DIRECT, Steering

ONE, TWO = "http://user:secret@one.test:3128", "http://two.test:3128"
URL = "http://a.test/"
BOTH = (AddProxy("pool", ONE), AddProxy("pool", TWO))


def steered(*commands):
    steering = Steering()
    for command in commands:
        steer(steering, command)
    return steering


def takes_the_blame(routes, proxy, outcome, now):
    blamed = routes.is_to_blame("pool", proxy, outcome)
    routes.note(proxy, outcome, now, blamed=blamed)
    return blamed


def test_a_command_applied_twice_does_no_more():
    commands = [*BOTH, SetRate("a.test", 1), SetRate("b.test", 2), ClearRate("a.test"), SetRoute("a.test", "pool")]
    commands += [RemoveProxy("pool", TWO), SetRoute("a.test", None), RemoveProxy("other", None)]
    expected = Steering(rates={"b.test": 2}, pools={"pool": [ONE]})
    assert steered(*commands) == steered(*(each for each in commands for _ in range(2))) == expected


def test_a_new_password_replaces_the_old():
    changed = ONE.replace("secret", "other")
    assert steered(*BOTH, AddProxy("pool", changed)).pools == {"pool": [changed, TWO]}


def test_a_rule_beats_the_crawl_s_own_pool():
    routes = Routes(steered(*BOTH, AddProxy("mine", TWO), SetRoute("a.test", "pool"), SetRoute("b.test", DIRECT)))
    assert [routes.pool_for("mine", host) for host in ("a.test", "b.test", "c.test")] == ["pool", None, "mine"]
    assert routes.pool_for("another", "c.test") is None


def test_an_emptied_pool_does_not_become_a_direct_route():
    routes = Routes(steered(AddProxy("pool", ONE), RemoveProxy("pool", ONE)))
    assert (routes.pool_for("pool", "a.test"), routes.working("pool", 0)) == ("pool", [])


def test_proxies_take_turns_and_a_failed_one_sits_out_a_while():
    routes = Routes(steered(*BOTH))
    assert {routes.next_of("pool", 0) for _ in range(2)} == {ONE, TWO}
    assert takes_the_blame(routes, ONE, Outcome(URL, fault=Fault.PROXY, detail=f"{ONE} refused"), 0)
    assert (routes.working("pool", 1), routes.working("pool", 60)) == ([TWO], [ONE, TWO])
    assert "secret" not in routes.why_none_works("pool") + repr(routes.snapshot())


def test_silence_is_a_proxy_s_fault_only_while_another_answers():
    routes, silence = Routes(steered(*BOTH)), Outcome(URL, fault=Fault.TIMEOUT)
    assert not takes_the_blame(routes, ONE, silence, 0)
    assert not takes_the_blame(routes, TWO, Outcome(URL, 500), 0)
    assert takes_the_blame(routes, ONE, silence, 0)
