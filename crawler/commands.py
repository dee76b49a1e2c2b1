"""What users ask of the scheduler. Commands wait in the store's inbox; `Seeds` also comes over the broker.

The inbox gives each command once. `Seeds` may come twice, with no harm.
"""

from typing import Any, Literal

from crawler.messages import Message, Seed
from crawler.settings import Rate

Visit = Literal["all", "due", "failed", "new"]
"""What a recrawl visits. `due` leaves out, for some rounds, the pages that have not been changing. `new` visits
only what lists other pages."""


class CrawlCommand(Message):
    """A command about one crawl."""

    crawl: str


class Seeds(CrawlCommand):
    """Start a crawl or extend it, with new seeds, changed options or both."""

    seeds: list[Seed] = []
    changes: dict[str, Any] = {}
    reset: tuple[str, ...] = ()
    proxies: tuple[str, ...] = ()
    receipt: str | None = None
    """Recorded in the store once this is applied, for a sender who waits."""


class Pause(CrawlCommand):
    """Start no more requests until `Resume`."""


class Resume(CrawlCommand):
    """Take up a paused or cancelled crawl."""


class Cancel(CrawlCommand):
    """Skip all that is pending."""


class Reparse(CrawlCommand):
    """Parse every stored page again."""


class Recrawl(CrawlCommand):
    """Start a new round of visits."""

    visit: Visit = "all"


class RepeatEvery(CrawlCommand):
    """Have the scheduler start a recrawl at intervals."""

    seconds: float | None
    """None, with no `cron`, ends the repeating."""
    cron: str | None = None
    visit: Visit = "due"


class Delete(CrawlCommand):
    """Remove the crawl and all that it stored."""


class Forget(Message):
    """Keep a value out of the store."""

    email: str
    """Or a value of another kind. Empty, it only has the schedulers catch up with a store that was cleared."""


class SetRate(Message):
    """Set the rate of the hosts that match a pattern."""

    pattern: str | None
    """None sets the rate of every crawl, and of new ones."""
    rate: Rate


class ClearRate(Message):
    """Remove a pattern's rate."""

    pattern: str


class AddProxy(Message):
    """Add a proxy to a pool, which is made if it is new."""

    pool: str
    url: str


class RemoveProxy(Message):
    """Take a proxy out of a pool."""

    pool: str
    url: str | None
    """None removes the pool itself."""


class SetRoute(Message):
    """Send the hosts that match a pattern through a pool."""

    pattern: str
    pool: str | None
    """None removes the rule."""


SteeringCommand = SetRate | ClearRate | AddProxy | RemoveProxy | SetRoute
Command = Seeds | Pause | Resume | Cancel | Reparse | Recrawl | RepeatEvery | Delete | Forget | SteeringCommand
