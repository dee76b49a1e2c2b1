"""A lease that the bus delivers twice may run on two downloaders. Its host then rests for the requests too many."""

from collections import OrderedDict

from crawler.messages import Lease, Report
from crawler.schedule.politeness.hosts import HostHeap

_REMEMBERED_LEASES = 20_000


class DuplicateRuns:
    """Knows which run first reported on each recent lease that has a pace."""

    def __init__(self, hosts: HostHeap) -> None:
        self._hosts = hosts
        self._leases: OrderedDict[int, tuple[str, float, int | None]] = OrderedDict()
        """The host, the gap and the run."""

    def expect(self, lease: Lease) -> None:
        self._leases[lease.id] = lease.host, lease.interval_s, None
        if len(self._leases) > _REMEMBERED_LEASES:
            self._leases.popitem(last=False)

    def make_up_for(self, report: Report) -> None:
        """If the report is a second run's, put off the next request to its host."""
        if report.lease not in self._leases:
            return
        name, interval_s, run = self._leases[report.lease]
        if run is None:
            self._leases[report.lease] = name, interval_s, report.run
        elif run != report.run:
            self._hosts.get(name).pace.owed_s += interval_s * len(report.outcomes)
