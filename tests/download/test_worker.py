"""A downloader on the local bus, with the test as its scheduler."""

import asyncio

from crawler.bus.base import Queue
from crawler.bus.codec import Opener, seal
from crawler.bus.local.bus import LocalHub
from crawler.download.worker import Downloader
from crawler.messages import CrawlRef, Lease, Report, Task
from crawler.reasons import Fault
from crawler.settings import Settings
from tests.support.wire import loopback_rules, reply


def lease(number, host, port, **more):
    task = Task(f"http://{host}:{port}/{number}", 1000)
    return Lease(number, CrawlRef("c", 1, 0, 0), host, [task], 0, 0.5, 1, loopback_rules(), 1000, **more)


def last_reports(*leases):
    """By lease."""

    async def work():
        hub, stop, reports = LocalHub(), asyncio.get_running_loop().create_future(), {}

        def take(delivery):
            delivery.ack()
            if not (report := Opener(Report)(delivery.envelope)).open:
                reports[report.lease] = report
            if reports.keys() == {each.id for each in leases} and not stop.done():
                stop.set_result(None)

        hub.consume(Queue.REPORTS, take, 10)
        for each in leases:
            hub.send(Queue.LEASES, seal(each))
        await Downloader(hub, Settings()).run(stop)
        await hub.close()
        return reports

    return asyncio.run(work())


def test_a_look_up_brings_the_address_and_sends_nothing(serve, dns):
    site = serve(reply())
    dns["site.test"] = ["::1", "127.0.0.2", "127.0.0.1"]
    asking = {"look_up": True, "address_gap_s": 0.05}
    reports = last_reports(lease(1, "site.test", site.port, **asking), lease(2, "missing.test", site.port, **asking))
    assert (reports[1].address, reports[1].outcomes, reports[1].idle_s, site.accepted) == ("127.0.0.1", [], None, 0)
    assert (reports[2].address, [each.fault for each in reports[2].outcomes]) == ("", [Fault.DNS])


def test_a_lease_that_comes_twice_runs_once(serve):
    site = serve(reply())
    first, second = (lease(number, "127.0.0.1", site.port) for number in (1, 2))
    last_reports(first, first, second)
    assert sorted(heard.target for heard in site.heard) == ["/1", "/2"]
