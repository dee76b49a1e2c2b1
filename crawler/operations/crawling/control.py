"""Steering a crawl, whether or not anything is running it."""

import time
from collections.abc import Iterable
from typing import Any

from msgspec import Struct

from crawler.commands import (
    AddProxy,
    Cancel,
    ClearRate,
    Command,
    Delete,
    Pause,
    Recrawl,
    RemoveProxy,
    RepeatEvery,
    Resume,
    Seeds,
    SetRate,
    SetRoute,
    Visit,
)
from crawler.errors import CrawlerError, UsageError, about
from crawler.inputs.options import check_name, parse_options, parse_rate
from crawler.inputs.values import check_proxy
from crawler.operations.crawling.seeding import seed_commands
from crawler.options import options_of
from crawler.settings import DIRECT, Settings
from crawler.store.database import Database
from crawler.store.queries import inbox
from crawler.store.queries.crawls import ProxyNow, find_crawl, get_crawl, has_leftovers, load_live, load_steering
from crawler.web.hosts import parse_pattern
from crawler.web.secrets import masked

_WAIT_S = 30.0
_POLL_S = 0.02
_ROUND_POLL_S = 0.5


def submit(db: Database, settings: Settings, commands: Iterable[Command]) -> None:
    """Have the commands applied: by the scheduler that is running, or else here and now."""
    inbox.post(db, commands)
    give_up_at = time.monotonic() + _WAIT_S
    while not inbox.is_empty(db):
        if apply_here(db, settings):
            return
        if time.monotonic() > give_up_at:
            raise CrawlerError("the scheduler is busy or stuck; the change is stored, and applies when it gets to it")
        time.sleep(_POLL_S)


def apply_here(db: Database, settings: Settings) -> bool:
    """Return false if a scheduler has the store."""
    if not db.try_lock():
        return False
    from crawler.schedule.core import apply_inbox

    try:
        apply_inbox(db, settings)
    finally:
        db.unlock()
    return True


def pause(db: Database, settings: Settings, name: str) -> None:
    submit(db, settings, [Pause(get_crawl(db, name).name)])


def resume(db: Database, settings: Settings, name: str) -> None:
    submit(db, settings, [Resume(get_crawl(db, name).name)])


def cancel(db: Database, settings: Settings, name: str) -> None:
    submit(db, settings, [Cancel(get_crawl(db, name).name)])


def recrawl(
    db: Database,
    settings: Settings,
    name: str,
    *,
    failed_only: bool = False,
    new_only: bool = False,
    every_s: float | None = None,
    cron: str | None = None,
    options: dict[str, Any] | None = None,
    reset: Iterable[str] = (),
) -> None:
    """Mark the crawl's URLs as due for another visit, with any `options` changed first. A scheduler does the rest."""
    name, reset = get_crawl(db, name).name, list(reset)
    fields = {option.field for option in options_of("recrawl")}
    changes = {key: value for key, value in settings.crawl.items() if key in fields}
    changes |= parse_options(options or {}, folder=None)
    changing = seed_commands(name, (), changes, reset) if changes or reset else ()
    if failed_only and new_only:
        raise UsageError("choose one of --failed and --new-only")
    if cron:
        from crawler.inputs.cron import seconds_to_next

        seconds_to_next(cron, time.time())
    visit: Visit = "failed" if failed_only else "new" if new_only else "all"
    repeating = [RepeatEvery(name, every_s, cron, "new" if new_only else "due")] if every_s or cron else []
    submit(db, settings, [*changing, Recrawl(name, visit), *repeating])


def stop_repeating(db: Database, settings: Settings, name: str) -> None:
    submit(db, settings, [RepeatEvery(get_crawl(db, name).name, None)])


def start_next_round(db: Database, settings: Settings, name: str) -> bool:
    """Wait until a repeating crawl is due, and take the store's lock. Return false if it repeats no more."""
    while (crawl := get_crawl(db, name)).every_s is not None:
        if crawl.state == "running" and abs(time.time() - crawl.round_at) >= crawl.every_s and db.try_lock():
            inbox.post(db, [Recrawl(name, crawl.repeat_visit)])
            return True
        if crawl.options.webhook:
            from crawler.operations.monitoring.webhooks import deliver

            deliver(db, name)
        time.sleep(_ROUND_POLL_S)
    return False


def delete(db: Database, settings: Settings, name: str) -> None:
    if not finish_deleting(db, settings, name) or find_crawl(db, name):
        submit(db, settings, [Delete(get_crawl(db, name).name)])
        finish_deleting(db, settings, name)
        db.give_space_back()


def finish_deleting(db: Database, settings: Settings, name: str) -> bool:
    """Return whether a deleted crawl of this name had rows left, as it has if its `delete` was cut short."""
    if not has_leftovers(db, name):
        return False
    while has_leftovers(db, name):
        if not apply_here(db, settings):
            time.sleep(_POLL_S)
    db.give_space_back()
    return True


def exclude(db: Database, settings: Settings, name: str, patterns: Iterable[str]) -> None:
    submit(db, settings, [Seeds(get_crawl(db, name).name, changes=parse_options({"exclude": list(patterns)}))])


def set_rate(db: Database, settings: Settings, hosts: str, rate: Any) -> None:
    """`hosts` is a host, a pattern, or `default` for every crawl's own rate. A `rate` of `default` removes a rule."""
    with about("hosts"):
        pattern = None if hosts.strip().lower() == "default" else parse_pattern(hosts)
    if str(rate).strip().lower() != "default":
        submit(db, settings, [SetRate(pattern, parse_rate(rate))])
    elif pattern in load_steering(db).rates and pattern is not None:
        submit(db, settings, [ClearRate(pattern)])
    else:
        raise UsageError(f"there is no rate rule for {hosts}")


def add_proxy(db: Database, settings: Settings, pool: str, url: str) -> None:
    with about("pool"):
        pool = _pool_name(pool)
    with about("url"):
        url = check_proxy(url)
    submit(db, settings, [AddProxy(pool, url)])


def remove_proxy(db: Database, settings: Settings, pool: str, url: str | None) -> None:
    """`url` may be written with its password, with stars for it, or with no login. None removes the whole pool."""
    steering = load_steering(db)
    pools = steering.pools
    if pool not in pools:
        raise UsageError(f"there is no proxy pool named {pool!r}")
    if url is None:
        # Its hosts would otherwise wait for ever, or go direct unasked.
        if routed := [hosts for hosts, route in steering.routes.items() if route == pool]:
            raise UsageError(f"the pool {pool!r} is used by the route for {', '.join(routed)}: remove that route first")
        submit(db, settings, [RemoveProxy(pool, None)])
        return
    wanted = masked(check_proxy(url))
    found = [each for each in pools[pool] if wanted in (masked(each), _without_login(each))]
    if not found:
        raise UsageError(f"the pool {pool!r} does not hold {wanted}")
    submit(db, settings, [RemoveProxy(pool, each) for each in found])


def set_route(db: Database, settings: Settings, hosts: str, pool: str) -> None:
    """`pool` is a pool's name or `direct`."""
    if pool != DIRECT and pool not in load_steering(db).pools:
        raise UsageError(f"there is no proxy pool named {pool!r}: add a proxy to it first, or route to `{DIRECT}`")
    with about("hosts"):
        pattern = parse_pattern(hosts)
    submit(db, settings, [SetRoute(pattern, pool)])


def remove_route(db: Database, settings: Settings, hosts: str) -> None:
    if (pattern := parse_pattern(hosts)) not in load_steering(db).routes:
        raise UsageError(f"there is no route for {hosts}")
    submit(db, settings, [SetRoute(pattern, None)])


class ProxyStatus(Struct):
    """How one proxy of a pool is doing."""

    pool: str
    url: str | None
    """Without its password. None for a pool that is empty."""
    state: str
    problem: str
    hosts: list[str]
    """The patterns routed to the pool."""


def list_proxies(db: Database) -> list[ProxyStatus]:
    steering, health, now = load_steering(db), load_live(db).proxies, time.time()
    found = []
    for pool in sorted({*steering.pools, *steering.routes.values()}):
        hosts = [pattern for pattern, route in steering.routes.items() if route == pool]
        for url in map(masked, steering.pools.get(pool, ())):
            known = health.get(url)
            found.append(ProxyStatus(pool, url, _proxy_state(known, now), known.problem if known else "", hosts))
        if not steering.pools.get(pool):
            found.append(ProxyStatus(pool, None, "no proxy" if pool == DIRECT else "empty: its hosts wait", "", hosts))
    return found


def _proxy_state(known: ProxyNow | None, now: float) -> str:
    if known is None:
        return "not yet known"
    return "benched" if known.benched_until > now else "failing" if known.failures else "ready"


def _pool_name(name: str) -> str:
    if name == DIRECT:
        raise UsageError(f"`{DIRECT}` is the route with no proxy, and cannot name a pool")
    return check_name(name, "pool")


def _without_login(url: str) -> str:
    return f"{url.partition('://')[0]}://{url.rpartition('@')[2]}" if "@" in url else url
