"""What a downloader is told about each URL."""

import hashlib
import re

from crawler.messages import Task
from crawler.schedule.frontier.graph import Frontier, may_be_rendered, may_be_sitemap
from crawler.store.queries.urls import Entry
from crawler.web.hosts import best_pattern
from crawler.web.rendering import route_of
from crawler.web.sitemaps import MAX_SITEMAP_BYTES

_VALIDATOR = re.compile(r"\n(etag|last-modified):[ \t]*([^\r\n]{1,1000})\r", re.IGNORECASE)
_CONDITIONS = {"etag": "If-None-Match", "last-modified": "If-Modified-Since"}


def needs_browser(frontier: Frontier, entry: Entry) -> bool:
    if not (patterns := frontier.crawl.options.render) or not may_be_rendered(entry) or entry.role == "asset":
        return False
    if frontier.admission.only_asks(entry):
        return False
    is_app = entry.role == "script shell" or bool(route_of(entry.url))
    return is_app or best_pattern(dict.fromkeys(patterns), entry.host) is not None


def task_for(frontier: Frontier, entry: Entry, cookie: str | None) -> Task:
    if frontier.admission.only_asks(entry):
        return Task(entry.url, frontier.crawl.options.max_size, "status", cookie)
    if may_be_sitemap(entry):
        task = Task(entry.url, MAX_SITEMAP_BYTES, "sitemap", cookie)
    else:
        task = Task(entry.url, frontier.crawl.options.max_size, "page", cookie)
        if frontier.crawl.options.check_links:
            task.expects = "links"
    if frontier.spider and frontier.spider.has_callback(entry):
        task.request = frontier.spider.for_task(entry)
    task.address = frontier.path_sessions.address_of(entry.url)
    # What a script builds may change while the page's own bytes do not.
    if entry.is_page and not needs_browser(frontier, entry) and (stored := frontier.pages.response(entry.id)):
        head, body, is_shell = stored
        if is_shell and frontier.crawl.options.render:
            return task
        validators = _VALIDATOR.findall(head) if task.request is None or task.request.method == "GET" else ()
        task.conditions = tuple({_CONDITIONS[name.lower()]: value for name, value in validators}.items())
        task.stored_digest = hashlib.sha256(body).digest()
    return task
