"""`health` and `log`."""

from datetime import datetime

import click

from crawler.cli import common
from crawler.cli.common import EXIT_FAILED, json_option, place_options, show, show_json


@click.command()
@json_option
@place_options
def health(as_json: bool) -> int:
    """Exit with 0 if the service is doing its work, else with 1 and the cause."""
    from crawler.operations.monitoring import health

    found = common.operations().call(health.health)
    if as_json:
        show_json(found)
    else:
        lines = [f"Problem: {each}" for each in found.problems] or ["The service is at work."]
        show("\n".join([*lines, *(f"Note: {each}" for each in found.notes)]))
    return 0 if found.ok else EXIT_FAILED


@click.command()
@click.option("--limit", type=click.IntRange(1, 10**6), default=100, show_default=True, help="How many of the latest.")
@json_option
@place_options
def log(limit: int, as_json: bool) -> None:
    """Show what has happened to a crawl, and who asked for it."""
    from crawler.operations.monitoring.health import crawl_log

    events = common.operations().call(crawl_log, common.crawl_name(), limit)
    if as_json:
        show_json(events)
        return
    for event in events:
        what = ": ".join(filter(None, (event.kind, event.detail)))
        show(f"{datetime.fromtimestamp(event.at):%F %T}  {what}" + f"  (by {event.by})" * bool(event.by))


COMMANDS = (health, log)
