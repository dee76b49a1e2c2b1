"""What the workers say to each other. Every message is typed and versioned, and none is pickled."""

from collections.abc import Mapping
from enum import IntEnum, StrEnum
from typing import Annotated, Any, Literal, NamedTuple

from msgspec import Meta, Struct, msgpack

from crawler.reasons import Fault
from crawler.request import RequestDetails

VERSION = 1

MAX_MESSAGE_BYTES = 16 * 2**20 - 2**18
"""RabbitMQ 4 closes the channel on a body over 16 MiB."""

MAX_ADDRESS_CHARS = 254
"""Of an email address, by RFC 5321, 4.5.3.1."""

LEASE_WORK_S = 0.8
"""A downloader starts no request later than this after a lease's first, so a change of pace is felt at once."""


TRANSIENT_STATUSES = frozenset({408, 429, 500, 502, 503, 504, 520, 521, 522, 523, 524})
REDIRECT_STATUSES = frozenset({301, 302, 303, 307, 308})

NO_CONNECTION = "no connection within"
"""Opens the detail of a fault that met `FetchRules.connect_s`."""


class Message(Struct, tag=True):
    """A message of the project's own."""


class CrawlRef(Struct, frozen=True, array_like=True, gc=False):
    """Which crawl a piece of work belongs to. Work with an unknown key or an old round is stale."""

    name: str
    key: int
    round: int
    recipe: int
    scheduler_id: int = 0
    """Where the scheduler that gave out the work takes reports and results."""


class FetchRules(Struct, frozen=True, array_like=True):
    """What a crawl allows its requests."""

    timeout_s: float = 30
    ca_pem: str = ""
    allowed_networks: tuple[str, ...] = ()
    allowed_endpoints: tuple[tuple[str, int], ...] = ()
    """Seeds typed as an IP address or `localhost`, as (host without brackets, port)."""
    connect_s: float | None = None
    """A shorter deadline for the TCP connection alone, at a first contact."""


class Task(Struct, array_like=True, gc=False):
    """One request of a lease."""

    url: str
    max_bytes: int
    expects: Literal["page", "sitemap", "robots", "links", "status"] = "page"
    """The last two are of a link check, which wants no file that holds no links, or only to hear the status."""
    cookie: str | None = None
    conditions: tuple[tuple[str, str], ...] = ()
    """`If-None-Match` and `If-Modified-Since`, for a page that is stored."""
    stored_digest: bytes | None = None
    """SHA-256 of that page's body, as it travelled."""
    request: RequestDetails | None = None
    """In a spider's crawl, where `url` is the request's key."""
    address: str | None = None
    """What to ask for in place of `url`, on a site that keeps its session in the path."""


class Lease(Message):
    """A short run of one host's URLs, which its holder paces itself."""

    id: int
    crawl: CrawlRef
    host: str
    tasks: list[Task]
    wait_s: float
    interval_s: float
    slots: int
    rules: FetchRules
    max_page_bytes: int
    """For a response that is no sitemap, whatever its task expected."""
    proxy: str | None = None
    render: bool = False
    kinds: tuple[str, ...] = ()
    """The kinds of file that the crawl's options switch on."""
    address_gap_s: float = 0.0
    """The least gap between requests to the host's address."""
    look_up: bool = False
    """Fetch nothing, and report the host's address, whose pace must be known first."""
    obeys_robots: bool = True


class Outcome(Struct, array_like=True, gc=False):
    """What became of one request."""

    url: str
    status: int = 0
    parsing: bool = False
    """The response went to the parsers, whose result will settle the URL."""
    fault: Fault | None = None
    detail: str = ""
    location: bytes | None = None
    retry_after: str | None = None
    set_cookies: tuple[str, ...] = ()
    robots: bytes = b""
    unchanged: bool = False
    """The body is the stored one, byte for byte, and was not published."""
    only_status: bool = False
    """As its task asked, the body was not looked at."""

    @property
    def transient(self) -> bool:
        """Whether the same request might do better later."""
        return (self.fault is not None and self.fault.transient) or self.status in TRANSIENT_STATUSES

    @property
    def not_modified(self) -> bool:
        return self.unchanged or self.status == 304

    @property
    def turns_check_away(self) -> bool:
        """A link check was shown a challenge, which is its answer: the link cannot be judged."""
        return self.only_status and self.fault is Fault.BLOCKED

    @property
    def asks_for_rest(self) -> bool:
        return self.status == 429 or (self.status == 503 and self.retry_after is not None)


class Report(Message):
    """News of a lease. Its holder starts no more requests once it has sent one."""

    lease: int
    outcomes: list[Outcome]
    open: list[str]
    """URLs still being fetched. The lease ends with the report that has none."""
    idle_s: float | None
    """Time since the lease's last request went out, if any did."""
    connecting: bool = False
    """A paced request has yet to go out, so the next one cannot be timed."""
    run: int = 0
    """Tells apart two runs of a lease that was delivered twice."""
    address: str = ""
    """The lowest that the host's name stands for, if the lease has a pace for it."""
    further_requests: int = 0
    """Those of a rendered page, so far."""


class Recall(Message):
    """Start no more requests under the leases now held, for one host or for all."""

    host: str | None = None
    abort: bool = False
    """Drop the open requests too."""


class ResponseHead(Struct, array_like=True, gc=False):
    """All of a response but its body."""

    crawl: CrawlRef
    url: str
    kind: str
    """One of `web.kinds.KINDS`, `robots` or `other`."""
    status: int
    content_type: str
    encoding: str
    """How the body is compressed: empty, `gzip`, `deflate`, `br` or `zstd`."""
    head: str
    """The status line and headers as Latin-1 text with CRLF line ends, without cookies and credentials."""
    max_bytes: int
    fetched_at: float
    stored: bool = False
    """It comes from the store, to be parsed again."""
    rendered: bool = False
    """The body is the document as a browser had it after its scripts ran."""
    request: RequestDetails | None = None
    failure: str = ""
    """For a spider's errback: the reason why there is no response."""


class ExtractionConfig(Message):
    """What a crawl wants extracted. Version 0 is the default, which every parser knows; -1 says the crawl is gone."""

    crawl_key: int = 0
    version: int = 0
    keywords: tuple[str, ...] = ()
    text: Literal["all", "main"] = "all"
    focus: Literal["contacts", "keywords"] | None = None
    fields: dict[str, str] = {}
    """Column name to rule: `css:…` or `xpath:…`."""
    user_words: tuple[str, ...] = ()
    stop_words: tuple[str, ...] | None = None
    """Replaces the built-in list."""
    item: str = ""
    spider: str = ""
    spider_args: dict[str, str] = {}
    spider_file: str = ""
    """Only the parsers of an embedded crawl heed it."""
    spider_digest: str = ""
    content: str = ""
    """The rule for where the main text is, if words are counted only there."""
    assets: bool = False
    checks_links: bool = False


class ExtractionConfigWanted(Message):
    """A parser has a page of a crawl whose configuration it lacks."""

    crawl_key: Annotated[int, Meta(ge=0, le=2**53)]


class ClueKind(StrEnum):
    """The values are stored."""

    READ = "read"
    """The page was searched for clues."""
    PHONE = "phone"
    PROFILE = "profile"
    CONTACT_LINK = "contact link"
    HIDDEN_ADDRESS = "hidden address"
    FORM = "form"
    PARKED = "parked"
    ANSWER = "answer"
    """The page has an address to write to. With weight 1 it is a main box, and a phone number came with it."""


class ContactLink(IntEnum):
    """The weight of a link to a page of this sort."""

    ABOUT = 1
    IMPRINT = 2
    CONTACT = 3


class Clue(NamedTuple):
    """Something on a page that goes into its site's row of the contact sheet."""

    kind: ClueKind
    value: str = ""
    weight: int = 0
    """Among those of one kind, the higher the better."""


class Content(Struct, tag=True, array_like=True, gc=False):
    """What a text page says."""

    title: str
    text: str
    digest: bytes
    """SHA-256 of `text`."""
    links: str
    """Distinct normalised http(s) URLs, one a line."""
    follow: bool = True
    preferred: list[str] = []
    """The links that the crawl's focus wants first."""
    emails: list[tuple[str, str]] = []
    """Address and context."""
    keywords: list[tuple[str, int, str]] = []
    """Keyword as typed, count and context."""
    words: bytes = b""
    """As `pack_words` makes it."""
    fields: dict[str, Any] = {}
    note: str = ""
    """What went less than well: a page read only in part, a plug-in that raised."""
    script_shell: bool = False
    """The page is all but empty until its scripts run."""
    findings: dict[str, list[tuple[Any, ...]]] = {}
    """Rows for other tables with a `page_id`, by table: its columns in order, less `page_id` and `crawl_id`."""
    requests: list[tuple[str, RequestDetails]] = []
    """What a spider yielded, each with its normalised URL."""
    assets: str = ""
    """The URLs of its images, style sheets and scripts, one a line."""
    not_found: bool = False
    """The page says only that there is no such page."""
    moves_to: str | None = None
    """The link that a refresh or a script sends the reader to at once."""


def pack_words(counts: Mapping[bytes, int]) -> bytes:
    """The words as lines of UTF-8, which unpack much faster than a map, and then their counts."""
    return msgpack.encode((b"\n".join(counts), list(counts.values()))) if counts else b""


def unpack_words(packed: bytes) -> tuple[bytes, list[int]]:
    return _decode_words(packed) if packed else (b"", [])


_decode_words = msgpack.Decoder(tuple[bytes, list[int]]).decode


class Listing(Struct, tag=True, array_like=True, gc=False):
    """What a sitemap or a feed lists, as normalised URLs."""

    pages: list[str]
    sitemaps: list[str]
    note: str = ""
    lastmods: list[str] = []
    """For each of `pages`, as written. Empty if none has one."""


class NoContent(Struct, tag=True, array_like=True, gc=False):
    """A response that makes no page: a binary file, or with a reason, one that could not be read."""

    reason: str | None = None
    detail: str = ""


class Asset(Struct, tag=True, array_like=True, gc=False):
    """A file that pages need, which is kept as it is."""

    assets: str = ""
    """The URLs that a style sheet names, one a line."""
    note: str = ""


Finding = Content | Listing | NoContent | Asset


class Result(Struct, array_like=True, gc=False):
    """What a parser made of one page."""

    page: ResponseHead
    finding: Finding
    recipe: int
    body: bytes
    """The page as it travelled, for the store. Empty unless the finding is new `Content`, or an `Asset`."""


class Results(Message):
    """A parser's batch for one scheduler."""

    results: list[Result]


class Seed(Struct, array_like=True, gc=False):
    """One line of the user's list."""

    text: str
    """As written, less any credentials."""
    url: str | None
    """Normalised; none if the line is bad."""
    bare: bool = False
    """No scheme was written: `url` is https, and http is tried if that fails."""
    columns: dict[str, str] = {}
    problem: str = ""
    request: RequestDetails | None = None
    """From a spider's `start`."""
