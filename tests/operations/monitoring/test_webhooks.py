import json
import math
import time

import pytest

from crawler.commands import Cancel, Recrawl
from crawler.errors import UsageError
from crawler.inputs.options import parse_options
from crawler.operations.monitoring import webhooks
from crawler.store.queries.webhooks import due_events
from tests.support.command import FLAT_OUT
from tests.support.parts import wait_for
from tests.support.site import Answer, redirect

HOME = "http://shop.test/"
LOOPBACK = "127.0.0.0/8"


@pytest.fixture
def listener(new_site):
    site = new_site()
    site["/hook/hunter2"], site.hook = Answer(status=204), site.url + "/hook/hunter2"
    return site


def heard(listener):
    return [json.loads(visit.body) for visit in listener.visits]


def crawl(rig, listener, **options):
    rig.web[HOME] = "<p>9 yuan</p>"
    return rig.crawl(HOME, **{"webhook": listener.hook, "allow_network": [LOOPBACK]} | options)


def test_it_hears_of_a_finish_of_changes_and_of_a_stop(rig, listener):
    crawl(rig, listener)
    rig.web[HOME] = "<p>8 yuan</p>"
    for commands in ([Recrawl("default")], [Recrawl("default")], [Recrawl("default"), Cancel("default")]):
        rig.work(messages=commands)
    webhooks.deliver(rig.db)
    events = heard(listener)
    assert [each["event"] for each in events] == ["finished", "changed", "finished", "finished", "stopped"]
    assert events[1]["counts"] == {"new": 0, "changed": 1, "gone": 0}
    assert [(each["url"], each["diff"]) for each in events[1]["changes"]] == [(HOME, "-9 yuan\n+8 yuan")]
    assert due_events(rig.db, math.inf) == []


@pytest.mark.parametrize("refusal", [Answer(status=500), redirect("/elsewhere", 307)])
def test_an_event_is_kept_until_it_is_taken_and_stays_the_same(rig, listener, refusal, caplog):
    crawl(rig, listener)
    listener["/hook/hunter2"] = refusal
    webhooks.deliver(rig.db)
    rig.work(messages=[Cancel("default")])
    listener["/hook/hunter2"] = Answer()
    webhooks.deliver(rig.db, now=math.inf)
    first, second, *_ = listener.visits
    assert (first.body, first.headers["webhook-id"]) == (second.body, second.headers["webhook-id"])
    assert due_events(rig.db, math.inf) == []
    assert f"http {refusal.status}" in caplog.text and "hunter2" not in caplog.text


def test_an_event_is_given_up_in_the_end_and_that_is_said(rig, listener, caplog, monkeypatch):
    crawl(rig, listener)
    listener["/hook/hunter2"] = Answer(status=410)
    monkeypatch.setattr(webhooks, "MAX_TRIES", 1)
    webhooks.deliver(rig.db)
    assert "given up" in caplog.text and due_events(rig.db, math.inf) == []


def test_a_private_address_must_be_allowed(rig, listener, caplog):
    crawl(rig, listener, allow_network=[])
    webhooks.deliver(rig.db)
    assert not listener.visits and "--allow-network" in caplog.text


def test_it_is_signed_and_logs_in(rig, listener):
    crawl(rig, listener, webhook=listener.hook.replace("//", "//ann:a%40b@"), webhook_secret="sesame")
    webhooks.deliver(rig.db)
    (visit,) = listener.visits
    event_id, timestamp = visit.headers["webhook-id"], visit.headers["webhook-timestamp"]
    assert visit.headers["webhook-signature"] == webhooks.signature("sesame", event_id, timestamp, visit.body)
    assert visit.headers["authorization"] == "Basic YW5uOmFAYg=="


def test_a_command_goes_by_the_proxy_that_the_environment_names(rig, listener, monkeypatch):
    monkeypatch.setenv("http_proxy", listener.url)
    monkeypatch.setenv("no_proxy", "")
    listener["http://hooks.test/x"] = Answer()
    crawl(rig, listener, webhook="http://hooks.test/x")
    webhooks.deliver_before_exit(rig.db, "default")
    assert listener.paths == ["http://hooks.test/x"]


def test_the_signature_of_the_standards_own_example():
    key, event_id = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw", "msg_p5jXN8AQM9LWM0D4loKWxJek"
    signed = webhooks.signature(key, event_id, "1614265330", b'{"test": 2432232314}')
    assert signed == "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE="


@pytest.mark.parametrize("given", [{"webhook": "hooks.example/hunter2"}, {"webhook_secret": "whsec_hunter2é"}])
def test_a_bad_value_is_not_repeated(given):
    with pytest.raises(UsageError, match="must be") as raised:
        parse_options(given)
    assert "hunter2" not in str(raised.value)


def test_a_command_tries_again_before_it_ends_and_tells_of_an_interruption(cli, site, listener):
    answers = iter([Answer(status=503)])
    listener["/hook/hunter2"] = lambda _: next(answers, Answer())
    site.grow(3)
    done = cli.run("crawl", site.url, "--webhook", listener.hook, "--allow-network", LOOPBACK, *FLAT_OUT)
    assert [(each["event"], each["status"]["fetched"]) for each in heard(listener)] == [("finished", 3)] * 2
    assert "hunter2" not in done.stderr + json.dumps(cli.status())

    site.visits.clear()
    site["/slow"] = Answer(delay_s=30)
    process = cli.start("crawl", site.url + "/slow")
    wait_for(lambda: site.page_visits)
    process.terminate()
    assert process.wait() == 130
    wait_for(lambda: heard(listener)[-1]["event"] == "stopped")


def test_the_service_sends_what_was_left_when_it_stopped(cli, site, listener, broker_url):
    listener["/hook/hunter2"] = Answer(status=503)
    scheduler, *_ = map(cli.start, ("scheduler", "downloader", "parser"))
    cli.run("seed", site.grow(3).url, "--webhook", listener.hook, "--allow-network", LOOPBACK, *FLAT_OUT)
    wait_for(lambda: "http 503" in cli.log, timeout_s=90)
    scheduler.kill()
    scheduler.wait()
    killed_at = time.monotonic()
    cli.start("scheduler")
    wait_for(lambda: listener.visits[-1].at > killed_at, timeout_s=90)
    assert (heard(listener)[-1]["event"], heard(listener)[-1]["status"]["pages"]) == ("finished", 3)
    assert "hunter2" not in cli.log
