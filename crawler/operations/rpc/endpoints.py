"""The operations that the admin's API offers. Its routes, its description and its client are all made from this."""

from collections.abc import Iterable
from functools import cache
from typing import Annotated, Any, Literal, NamedTuple, get_type_hints

import msgspec
from msgspec import Meta, Struct

from crawler.operations.crawling import control, starting, written_options
from crawler.operations.monitoring import activity, cluster, documents, health, overview, status, why
from crawler.operations.results import browse, changes, contacts, detail, scraping, search, trends, trying
from crawler.operations.rpc.calls import Operation, given_signature
from crawler.operations.rpc.declarations import declarations
from crawler.settings import DEFAULT_CRAWL

EXPORT_PATH = "/api/export"

_Count = Annotated[int, Meta(ge=0, le=10**9)]
_Seconds = Annotated[float, Meta(ge=1, le=10**9)]
_AS_JSON: dict[object, object] = {
    int: _Count,
    int | None: _Count | None,
    float | None: _Seconds | None,
    Iterable[str]: list[str],
}
"""What stands in a request for the type of an operation's parameter."""


class Endpoint(NamedTuple):
    """An operation as a route of the API."""

    method: Literal["GET", "POST"]
    path: str
    operation: Operation
    summary: str
    leaves_work: bool = False
    """Whether something must then run the crawl."""


ENDPOINTS = (
    Endpoint("GET", "/api/declarations", declarations, "The options and the reasons, in each language"),
    Endpoint("GET", "/api/status", overview.standing, "How a crawl stands"),
    Endpoint("GET", "/api/crawls", overview.crawls, "List the crawls"),
    Endpoint("GET", "/api/crawls/names", overview.crawl_names, "List the crawls' names"),
    Endpoint("GET", "/api/options", written_options.crawl_options, "A crawl's options"),
    Endpoint("GET", "/api/options/defaults", written_options.default_options, "The options that a new crawl gets"),
    Endpoint("POST", "/api/crawls/start", starting.start, "Start or extend a crawl", leaves_work=True),
    Endpoint("POST", "/api/crawls/seed", starting.hand_in, "Hand in parsed seeds", leaves_work=True),
    Endpoint("POST", "/api/crawls/pause", control.pause, "Pause a crawl"),
    Endpoint("POST", "/api/crawls/resume", control.resume, "Resume a crawl", leaves_work=True),
    Endpoint("POST", "/api/crawls/cancel", control.cancel, "Cancel a crawl"),
    Endpoint("POST", "/api/crawls/exclude", control.exclude, "Skip the URLs that match"),
    Endpoint("POST", "/api/crawls/recrawl", control.recrawl, "Visit a crawl's URLs again", leaves_work=True),
    Endpoint("POST", "/api/crawls/stop-repeating", control.stop_repeating, "Repeat a recrawl no more"),
    Endpoint("POST", "/api/crawls/delete", control.delete, "Delete a crawl"),
    Endpoint("GET", "/api/changes", changes.changes, "What the last recrawl found"),
    Endpoint("GET", "/api/changes/counts", changes.change_counts, "Count the new, changed and gone pages"),
    Endpoint("GET", "/api/contacts/counts", contacts.contact_counts, "Count the sites with an address, and why not"),
    Endpoint("GET", "/api/documents/passed-over", documents.documents_passed_over, "Count the unread documents"),
    Endpoint("GET", "/api/changes/left-alone", changes.left_alone, "Count the pages that a recrawl did not ask for"),
    Endpoint("GET", "/api/changes/coverage", changes.coverage, "Count the pages that a recrawl did not see"),
    Endpoint("GET", "/api/trends", trends.trends, "Each keyword's mentions by month"),
    Endpoint("GET", "/api/pace/pages", activity.pages_worked_on, "Count the pages behind the average rate"),
    Endpoint("GET", "/api/pace", activity.pace, "Pages a second over time"),
    Endpoint("GET", "/api/tables", browse.tables, "List the result tables"),
    Endpoint("GET", "/api/rows", browse.browse, "Read part of a table"),
    Endpoint("GET", "/api/search", search.search, "Search the pages' text"),
    Endpoint("GET", "/api/page", detail.page_detail, "Read one page"),
    Endpoint("GET", "/api/page/source", detail.page_source, "Read one page's markup"),
    Endpoint("POST", "/api/rules/try", trying.try_rules, "Try rules on one page"),
    Endpoint("GET", "/api/scraping", scraping.scrape_summary, "How a crawl's rules and its spider did"),
    Endpoint("GET", "/api/why", why.why, "What became of a URL"),
    Endpoint("GET", "/api/example", status.example_of, "One URL that has a reason"),
    Endpoint("GET", "/api/rates", overview.rates, "List the rates"),
    Endpoint("POST", "/api/rates/set", control.set_rate, "Set or remove a rate"),
    Endpoint("GET", "/api/proxies", control.list_proxies, "List the proxies"),
    Endpoint("POST", "/api/proxies/add", control.add_proxy, "Add a proxy to a pool"),
    Endpoint("POST", "/api/proxies/remove", control.remove_proxy, "Remove a proxy or a pool"),
    Endpoint("POST", "/api/routes/set", control.set_route, "Route hosts through a pool"),
    Endpoint("POST", "/api/routes/remove", control.remove_route, "Remove a route"),
    Endpoint("GET", "/api/log", health.crawl_log, "What has happened to a crawl"),
    Endpoint("GET", "/api/health", health.health, "Whether the service is doing its work"),
    Endpoint("GET", "/api/workers", cluster.workers, "List the service's workers"),
    Endpoint("GET", "/api/queues", cluster.queues, "List the broker's queues"),
    Endpoint("GET", "/api/dead-letters", cluster.dead_letters, "List the dead letters"),
    Endpoint("POST", "/api/dead-letters/replay", cluster.replay_dead, "Send the dead letters back"),
    Endpoint("POST", "/api/dead-letters/drop", cluster.drop_dead, "Delete the dead letters"),
)

BY_OPERATION = {endpoint.operation: endpoint for endpoint in ENDPOINTS}


@cache
def arguments_type(endpoint: Endpoint) -> type[Struct]:
    """What a request holds. Only one that reads may leave the crawl's name out."""
    hints = get_type_hints(endpoint.operation, include_extras=True)
    fields: list[Any] = []
    for name, parameter in given_signature(endpoint.operation).parameters.items():
        default = DEFAULT_CRAWL if (name, endpoint.method) == ("name", "GET") else parameter.default
        kind = _AS_JSON.get(hints[name], hints[name])
        fields.append((name, kind) if default is parameter.empty else (name, kind, default))
    title = endpoint.operation.__name__.title().replace("_", "") + "Request"
    return msgspec.defstruct(title, fields, kw_only=True, forbid_unknown_fields=True)


def result_type(endpoint: Endpoint) -> Any:
    return get_type_hints(endpoint.operation, include_extras=True)["return"]


def only_reads(method: str, path: str) -> bool:
    return method == "GET" or path == f"{EXPORT_PATH}/ticket"
