"""Faults of the web and of the way to it. Each lasts until the crawl says that it waits, and a moment more."""

import socket
from collections.abc import Callable
from contextlib import ExitStack
from random import Random

from bench.faults.rig import Rig
from bench.faults.web import MoodySite, hang_up
from crawler.commands import AddProxy, RemoveProxy
from tests.support.site import Answer, Visit, redirect

_RUN_URLS = 20
"""A wall that looks like a true answer shows only in a run of them, for which so many URLs are pending."""

Spell = Callable[[Visit], Answer | str]


def _ticket(visit: Visit) -> str:
    return f"{int(visit.at * 1000):x}7"


_OUTAGES: list[Spell] = [hang_up, lambda _: Answer("Back soon", 503)]
_MARKED_WALL: Spell = lambda _: Answer("One moment", 403, {"cf-mitigated": "challenge"})  # noqa: E731
_WALLS: list[Spell] = [
    lambda visit: Answer(f"Forbidden: {_ticket(visit)}", 403),
    lambda visit: f"<p>访问过于频繁，请稍后再试。事件编号：{_ticket(visit)}",
    lambda visit: redirect(f"/login?next={visit.path}"),
    lambda _: "",
]


def site_outage(rig: Rig, chance: Random) -> None:
    site = chance.choice(_known_sites(rig))
    with site.answering(chance.choice(_OUTAGES)):
        _until_noticed(rig, chance, site)


def wall(rig: Rig, chance: Random) -> None:
    site = max(_known_sites(rig), key=lambda site: _backlog(rig, site))
    with site.answering(chance.choice(_WALLS) if _backlog(rig, site) >= _RUN_URLS else _MARKED_WALL):
        _until_noticed(rig, chance, site)


def cut_our_network(rig: Rig, chance: Random) -> None:
    with ExitStack() as stack:
        for site in _known_sites(rig):
            stack.enter_context(site.unreachable())
        rig.wait(lambda: (now := rig.status()).finished or now.waiting_since, "the crawl to say that it waits")
        rig.pause(chance.uniform(0, 2))


def hanging_proxy(rig: Rig, chance: Random) -> None:
    """The kernel accepts its connections, and nobody reads them."""

    def is_benched() -> bool:
        now = rig.status()
        return now.finished or any(each.kind == "proxy" for each in now.waiting)

    _known_sites(rig)
    with socket.create_server((rig.site_addresses[0] or "127.0.0.1", 0)) as listener:
        rig.command(AddProxy(rig.name, "http://{}:{}".format(*listener.getsockname())))
        rig.wait(is_benched, "the proxy to be benched")
        rig.command(RemoveProxy(rig.name, None))


def _known_sites(rig: Rig) -> list[MoodySite]:
    """A site that has yet to give a page would get a quick verdict."""
    rig.do_chores(all_now=True)
    rig.wait(lambda: sum(each.pages > 0 for each in rig.status().hosts) == len(rig.sites), "a page of each site")
    return rig.sites


def _backlog(rig: Rig, site: MoodySite) -> int:
    return sum(each.backlog for each in rig.status().hosts if each.host == site.host)


def _until_noticed(rig: Rig, chance: Random, site: MoodySite) -> None:
    def is_noticed() -> bool:
        return any(each.subject == site.url for each in rig.status().waiting) or not _backlog(rig, site)

    rig.wait(is_noticed, "the crawl to say that it waits")
    rig.pause(chance.uniform(0, 2))
