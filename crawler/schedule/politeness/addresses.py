"""The pace of a server, whatever its names.

Each lease books a stretch of its address's time, one gap for each request, and starts where the last booking ends.
Hosts that find the address busy wait in line. Several schedulers book in one row of the store, last thing in a step,
and put off their new leases by whatever the others have booked meanwhile.
"""

from msgspec import Struct, field

from crawler.messages import Lease
from crawler.schedule.politeness.hosts import Host, HostHeap
from crawler.schedule.politeness.pace import LOOKAHEAD_S
from crawler.store.database import Database
from crawler.store.queries.addresses import book_time
from crawler.web.hosts import is_address, registrable_domain

_MAX_UNREPORTED_S = 1.0
"""Leases that are held up would all start together, so only this much time is booked for those not yet heard of."""


class AddressPace(Struct, eq=False):
    """How far one address is booked, and who waits for it."""

    name: str
    free_at: float = 0.0
    unreported: dict[int, float] = field(default_factory=dict)
    """The seconds booked for each lease."""
    line: dict[Host, None] = field(default_factory=dict)


class Addresses:
    """The addresses in use. `db` is none for a scheduler that has all the shards."""

    def __init__(self, hosts: HostHeap, db: Database | None) -> None:
        self._hosts = hosts
        self._db = db
        self._paces: dict[str, AddressPace] = {}
        self._in_line: dict[Host, AddressPace] = {}
        self._booked: dict[int, tuple[AddressPace, float, bool]] = {}
        """By lease: its address, its gap, and whether it is a render."""
        self._unsaved: dict[AddressPace, tuple[float, float, list[Lease]]] = {}
        """This step's bookings: where the first starts, their seconds together, and their leases."""

    def pace_of(self, host: Host, *, by_proxy: bool) -> AddressPace | None:
        """None until a downloader has looked the name up. Only a proxy does that for its hosts: they go by domain."""
        name = host.name if is_address(host.name) else registrable_domain(host.name) if by_proxy else host.address
        if name and name not in self._paces:
            self._paces[name] = AddressPace(name)
        return self._paces.get(name)

    def take_turn(self, host: Host, pace: AddressPace, now: float) -> bool:
        """Whether the host may have a lease now. If not it joins the line, and is woken when it is first."""
        is_next = next(iter(pace.line), host) is host
        if is_next and pace.free_at - LOOKAHEAD_S <= now and sum(pace.unreported.values()) < _MAX_UNREPORTED_S:
            self.leave_line(host)
            return True
        if host not in pace.line:
            self.leave_line(host)
            pace.line[host], self._in_line[host], host.in_line = None, pace, True
        if is_next:
            self._wake_first(pace)
        return False

    def leave_line(self, host: Host) -> None:
        if host.in_line:
            pace, host.in_line = self._in_line.pop(host), False
            del pace.line[host]
            self._wake_first(pace)

    def book(self, pace: AddressPace, lease: Lease, now: float) -> None:
        """Put the lease off until the address is free. A render has the address to itself, for its page's requests."""
        starts_at, seconds = max(now + lease.wait_s, pace.free_at), lease.address_gap_s * len(lease.tasks)
        lease.wait_s = starts_at - now
        pace.unreported[lease.id] = _MAX_UNREPORTED_S if lease.render else seconds
        self._booked[lease.id] = pace, lease.address_gap_s, lease.render
        self._extend(pace, starts_at, seconds, [lease])

    def heard_of(self, lease_id: int, now: float, *, ended: bool, further_requests: int = 0) -> None:
        """The lease starts no more requests, but for those of a rendered page."""
        if lease_id not in self._booked:
            return
        pace, gap_s, is_render = self._booked[lease_id]
        if ended or not is_render:
            del self._booked[lease_id], pace.unreported[lease_id]
            if is_render:
                # Other schedulers did not wait for the page, so its requests are made up for afterwards.
                self._extend(pace, max(now, pace.free_at), gap_s * (1 + further_requests if self._db else 1), [])
            self._wake_first(pace)

    def save(self) -> list[Lease]:
        """Return the leases that had to be put off. It takes locks, after which the transaction must take no other."""
        unsaved, self._unsaved = self._unsaved, {}
        if not (self._db and unsaved):
            return []
        ends = book_time(self._db, {pace.name: (start, seconds) for pace, (start, seconds, _) in unsaved.items()})
        put_off = []
        for pace, (_, _, leases) in unsaved.items():
            if (delay_s := ends[pace.name] - pace.free_at) > 0.001:
                pace.free_at += delay_s
                for lease in leases:
                    lease.wait_s += delay_s
                put_off += leases
        return put_off

    def drop_idle(self, now: float) -> None:
        self._paces = {name: p for name, p in self._paces.items() if p.line or p.unreported or p.free_at > now}

    def _extend(self, pace: AddressPace, starts_at: float, seconds: float, leases: list[Lease]) -> None:
        pace.free_at = starts_at + seconds
        if self._db:
            first_at, _, earlier = self._unsaved.get(pace, (starts_at, 0.0, []))
            self._unsaved[pace] = first_at, pace.free_at - first_at, earlier + leases

    def _wake_first(self, pace: AddressPace) -> None:
        if pace.line and sum(pace.unreported.values()) < _MAX_UNREPORTED_S:
            self._hosts.wake(next(iter(pace.line)), pace.free_at - LOOKAHEAD_S)
