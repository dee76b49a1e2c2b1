"""A user's command as a line of a crawl's log, with no secret in it."""

import msgspec

from crawler import commands
from crawler.options import OPTIONS, CrawlOptions
from crawler.store.queries.events import EventKind
from crawler.web.secrets import masked

_MAX_VALUE_CHARS = 120


def changed_options(old: CrawlOptions, new: CrawlOptions) -> str:
    """Fields that no option sets, such as a spider's digest, are left out."""
    shown = {option.field: not (option.secret or option.reads_file) for option in reversed(OPTIONS)}
    return ", ".join(
        f"{name} {masked(msgspec.json.encode(value).decode())[:_MAX_VALUE_CHARS] if is_shown else '(not shown)'}"
        for name, is_shown in sorted(shown.items())
        if (value := getattr(new, name, None)) != getattr(old, name, None)
    )


def steering(command: commands.SteeringCommand) -> str:
    match command:
        case commands.SetRate(pattern, rate):
            return f"the rate of {pattern or 'every host'} is {rate or 'unlimited'}"
        case commands.ClearRate(pattern):
            return f"the rate of {pattern} is removed"
        case commands.SetRoute(pattern, pool):
            return f"the route of {pattern} is {pool or 'removed'}"
    return f"a proxy is {'added to' if isinstance(command, commands.AddProxy) else 'removed from'} {command.pool}"


def control(command: commands.CrawlCommand) -> tuple[EventKind, str] | None:
    """A recrawl is logged when its round starts, and a deleted crawl has no log."""
    if isinstance(command, commands.RepeatEvery):
        return "schedule changed", command.cron or (f"every {command.seconds:g} s" if command.seconds else "off")
    kinds: dict[type, EventKind] = {
        commands.Pause: "paused",
        commands.Resume: "resumed",
        commands.Cancel: "cancelled",
        commands.Reparse: "reparse",
    }
    return (kinds[type(command)], "") if type(command) in kinds else None
