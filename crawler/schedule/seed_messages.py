"""Seeds from the broker, where any client may publish: checked in full before they touch a crawl."""

import re

import msgspec

from crawler.bus.base import Envelope
from crawler.bus.codec import BadMessage, Opener, is_ours
from crawler.commands import Seeds
from crawler.inputs.options import check_name, check_options
from crawler.inputs.scraping import spider_name
from crawler.inputs.seeds import parse_seed
from crawler.inputs.values import MAX_KEYWORD_CHARS, check_proxy
from crawler.options import CrawlOptions
from crawler.request import checked
from crawler.settings import DEFAULT_CRAWL
from crawler.web.urls import normalize

_open = Opener[Seeds](Seeds)


def open_seeds(envelope: Envelope) -> Seeds:
    if not is_ours(envelope):
        return _plain_seeds(envelope)
    seeds = _open(envelope)
    check_name(seeds.crawl)
    _check_spider(seeds)
    check_options(options := CrawlOptions().changed(seeds.changes))
    if any(len(keyword) > MAX_KEYWORD_CHARS or "\0" in keyword for keyword in options.keywords):
        raise BadMessage(f"a keyword must be text of at most {MAX_KEYWORD_CHARS} characters")
    for proxy in seeds.proxies:
        check_proxy(proxy)
    if seeds.receipt and not re.fullmatch("[!-~]{1,100}", seeds.receipt):
        raise BadMessage("its receipt is not a short word")
    if any(seed.url is not None and seed.url != normalize(seed.url) for seed in seeds.seeds):
        raise BadMessage("a seed's URL is not in its normal form")
    return seeds


def _check_spider(seeds: Seeds) -> None:
    """A message may name a spider that is deployed, and never a file."""
    seeds.changes.pop("spider_file", None)
    try:
        if seeds.changes.get("spider"):
            seeds.changes |= {"spider": spider_name(seeds.changes["spider"]), "spider_file": ""}
        for seed in seeds.seeds:
            if seed.request:
                msgspec.json.decode(checked(seed.request).meta.decode() or "{}", type=dict)
    except (ValueError, msgspec.DecodeError) as error:
        raise BadMessage(f"its spider or its requests are refused: {error}") from None


def _plain_seeds(envelope: Envelope) -> Seeds:
    """One URL a line."""
    try:
        lines = envelope.body.decode("utf-8-sig").splitlines()
    except UnicodeDecodeError:
        raise BadMessage("a seed must be UTF-8 text") from None
    seeds = [parse_seed(line) for line in lines if line.strip()]
    if not any(seed.url for seed in seeds):
        raise BadMessage(f"it holds no seed: {seeds[0].problem if seeds else 'it is empty'}")
    return Seeds(check_name(envelope.headers.get("crawl", DEFAULT_CRAWL)), seeds)
