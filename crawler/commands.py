"""What users ask of the scheduler. Commands wait in the store's inbox; `Seeds` also comes over the broker.

The inbox gives each command once. `Seeds` may come twice, with no harm.
"""

from typing import Any, Literal

from crawler.messages import Message, Seed
from crawler.settings import Rate

Visit = Literal["all", "due", "failed"]
"""What a recrawl visits. `due` leaves out, for some rounds, the pages that have not been changing."""


class CrawlCommand(Message):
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
    pass


class Resume(CrawlCommand):
    pass


class Cancel(CrawlCommand):
    pass


class Reparse(CrawlCommand):
    """Parse every stored page again."""


class Recrawl(CrawlCommand):
    visit: Visit = "all"


class RepeatEvery(CrawlCommand):
    seconds: float | None
    """None ends the repeating."""


class Delete(CrawlCommand):
    pass


class Forget(Message):
    email: str


class SetRate(Message):
    pattern: str | None
    """None sets the rate of every crawl, and of new ones."""
    rate: Rate


class ClearRate(Message):
    pattern: str


class AddProxy(Message):
    pool: str
    url: str


class RemoveProxy(Message):
    pool: str
    url: str | None
    """None removes the pool itself."""


class SetRoute(Message):
    pattern: str
    pool: str | None
    """None removes the rule."""


SteeringCommand = SetRate | ClearRate | AddProxy | RemoveProxy | SetRoute
Command = Seeds | Pause | Resume | Cancel | Reparse | Recrawl | RepeatEvery | Delete | Forget | SteeringCommand
