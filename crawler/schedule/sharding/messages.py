"""What one scheduler tells the owner of a shard. They wait in the store, so their tags must not change."""

from msgspec import Struct

from crawler.messages import Outcome
from crawler.request import RequestDetails
from crawler.store.queries.urls import LATER, Role


class _Base(Struct, tag=True, array_like=True, gc=False):
    crawl_key: int


class Edges(_Base):
    """Links or a redirect from one URL, with the rank that they give their targets."""

    found_on: str
    depth: int
    hops: int
    targets: list[str]
    role: Role = "page"
    priority: int = LATER
    preferred: frozenset[str] = frozenset()
    redirect: bool = False
    """Fresh news of a redirect, which may close a loop."""
    requests: tuple[tuple[str, RequestDetails], ...] = ()
    """In a spider's crawl, what is asked of each target."""
    asked_in: tuple[int, int] = (0, 0)
    """Under which recipe, and in which round."""


class NewSeeds(_Base):
    """Seeds on the shard's hosts."""

    roles: dict[str, Role]
    requests: dict[str, RequestDetails] = {}


class CrawlChanged(_Base):
    """The crawl's record must be read again."""

    review: bool = False
    """Judge every URL again."""


class LoopFound(_Base):
    """The URL is part of a redirect loop."""

    url: str


class Revisit(_Base):
    """Pages that the recrawl must ask for after all."""

    urls: list[str]


class MoveEnded(_Base):
    """A seed's redirects led to the URL, and no longer do."""

    url: str
    found_on: str


class SiteLeft(_Base):
    """No seed leads to the site any more."""

    site: str


class SteeringChanged(_Base):
    """Rates, routes or proxies must be read again."""


class WordsWanted(_Base):
    """The crawl ends once all its word counts are merged."""


class EmailForgotten(_Base):
    """The list of forgotten values has grown, or the store has been cleared of them."""

    email: str


class RobotsRedirected(_Base, tag="RobotsErrand"):
    """A robots.txt has redirected to another scheduler's host. With an `outcome`, this is the answer."""

    origin: str
    url: str
    hops: int
    outcome: Outcome | None = None


ShardMessage = (
    Edges
    | NewSeeds
    | CrawlChanged
    | LoopFound
    | MoveEnded
    | SiteLeft
    | Revisit
    | SteeringChanged
    | WordsWanted
    | EmailForgotten
    | RobotsRedirected
)
