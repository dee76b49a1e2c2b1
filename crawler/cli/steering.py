"""Commands that change a crawl while it runs. What they set is stored, and so survives a restart."""

import click

from crawler.cli import common
from crawler.cli.common import json_option, next_command, place_options, say
from crawler.errors import UsageError


@click.command()
@click.argument("hosts", metavar="[HOST]", required=False)
@click.argument("value", metavar="[N]", required=False)
@place_options
def rate(hosts: str | None, value: str | None) -> None:
    """Set the requests a second to a host, or list the rules.

    HOST is a host, a pattern such as '*.example.org', or `default` for all that have no rule.
    N is a number, `unlimited`, or `default` to remove the rule.
    """
    from crawler.operations.crawling import control
    from crawler.operations.monitoring.overview import rates

    if hosts is None:
        found = common.operations().call(rates)
        rules = [(f"crawl {name}", each) for name, each in found.crawls.items()] + sorted(found.hosts.items())
        common.show_table({"for": str, "rate": str}, [(key, f"{n:g}" if n else "unlimited") for key, n in rules])
    elif value is None:
        raise UsageError("give a host and a rate, such as: crawler rate example.org 5, or crawler rate default 5")
    else:
        common.operations(create=True).call(control.set_rate, hosts, value)
        who = "hosts with no rule" if hosts == "default" else hosts
        say(f"The rate set for {who} is removed." if value == "default" else f"The rate for {who} is now {value}.")


@click.command()
@place_options
def pause() -> None:
    """Start no more requests for a crawl until `resume`."""
    from crawler.operations.crawling import control

    common.operations().call(control.pause, common.crawl_name())
    say(f"Paused. To go on: {next_command('resume')}")


@click.command()
@place_options
def resume() -> None:
    """Take up a paused or cancelled crawl."""
    from crawler.operations.crawling import control
    from crawler.operations.monitoring.overview import standing

    operations, name = common.operations(), common.crawl_name()
    operations.call(control.resume, name)
    # An admin runs what is resumed through it.
    stopped = not common.server() and operations.call(standing, name, hosts=0).state == "stopped"
    say(f"Resumed, but nothing is running it. To run it here: {next_command('crawl')}" if stopped else "Resumed.")


@click.command()
@place_options
def cancel() -> None:
    """End a crawl: skip what is pending, and keep what was fetched."""
    from crawler.operations.crawling import control

    common.operations().call(control.cancel, common.crawl_name())
    say("Cancelled.")


@click.command()
@click.argument("patterns", metavar="PATTERN...", nargs=-1, required=True)
@place_options
def exclude(patterns: tuple[str, ...]) -> None:
    """Add to a crawl's --exclude patterns while it runs."""
    from crawler.operations.crawling import control

    common.operations().call(control.exclude, common.crawl_name(), patterns)
    say("URLs that match are skipped from now on.")


@click.group()
def proxy() -> None:
    """Edit the pools of proxies, and the routes to them.

    A host goes by the most specific route that covers it; with none, through the pool named after its crawl, if there
    is one.
    """


_pool_option = click.option("--pool", metavar="POOL", help="[default: the crawl's own pool]")


@proxy.command("add")
@click.argument("urls", metavar="URL...", nargs=-1, required=True)
@_pool_option
@place_options
def add_proxy(urls: tuple[str, ...], pool: str | None) -> None:
    """Add http, https or socks5 proxies to a pool."""
    from crawler.operations.crawling import control

    operations, pool = common.operations(create=True), pool or common.crawl_name()
    for url in urls:
        operations.call(control.add_proxy, pool, url)
    say(f"Added to the pool {pool!r}.")


@proxy.command("remove")
@click.argument("urls", metavar="[URL]...", nargs=-1)
@_pool_option
@click.option("--all", "whole_pool", is_flag=True, help="Remove the pool itself, so that its crawl goes direct.")
@place_options
def remove_proxy(urls: tuple[str, ...], pool: str | None, whole_pool: bool) -> None:
    """Remove proxies from a pool. The hosts of an empty pool wait."""
    from crawler.operations.crawling import control

    if bool(urls) == whole_pool:
        raise UsageError("give the proxies to remove, or --all")
    operations, pool = common.operations(), pool or common.crawl_name()
    for url in urls or [None]:
        operations.call(control.remove_proxy, pool, url)
    say(f"Removed the pool {pool!r}." if whole_pool else f"Removed from the pool {pool!r}.")


@proxy.command("route")
@click.argument("hosts", metavar="HOST")
@click.argument("pool", required=False)
@click.option("--remove", is_flag=True, help="Remove the route.")
@place_options
def route(hosts: str, pool: str | None, remove: bool) -> None:
    """Send a host or pattern through a POOL, or `direct`."""
    from crawler.operations.crawling import control

    if remove == bool(pool):
        raise UsageError("give a pool's name or `direct`, or --remove")
    if pool:
        common.operations(create=True).call(control.set_route, hosts, pool)
    else:
        common.operations().call(control.remove_route, hosts)
    say(f"The route for {hosts} is now {pool}." if pool else f"Removed the route for {hosts}.")


@proxy.command("list")
@json_option
@place_options
def list_proxies(as_json: bool) -> None:
    """List the proxies, how they are doing, and their routes."""
    from crawler.operations.crawling import control

    proxies = common.operations().call(control.list_proxies)
    if as_json:
        common.show_json(proxies)
    else:
        rows = [(each.pool, each.url, each.state, each.hosts, each.problem) for each in proxies]
        common.show_table({"pool": str, "proxy": str, "state": str, "routes": list, "problem": str}, rows)


COMMANDS = (rate, pause, resume, cancel, exclude, proxy)
