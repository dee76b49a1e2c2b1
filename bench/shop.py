"""A shop of list and detail pages, scraped by rules, by our spider and by a Scrapy spider on either engine."""

import json
import sys
from collections import defaultdict
from collections.abc import Callable
from dataclasses import astuple
from functools import partial
from pathlib import Path
from random import Random
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

from bench.contenders import FLAT_OUT, RIVAL_PROCESSES
from bench.processes import PROJECT, BenchError, Command, Cost, measured, output_of, run_together
from bench.rivals.job import PER_HOST
from bench.server import Server, serving
from bench.sites import Pages

HOSTS = 8
CARDS_A_LIST = 24

Item = dict[str, Any]
Run = tuple[Cost, list[Item]]

OUR_SPIDER, _SCRAPY_SPIDER = PROJECT / "bench/rivals/shop_ours.py", PROJECT / "bench/rivals/shop_scrapy.py"
_FIELDS = ("name=css:h1", "price:number=css:.price", "sku=css:.sku", "tags:list=css:.tags li")
RULES = ("--item", "css:.product", *(f"--field={each}" for each in _FIELDS), "--exclude", "/info/")
_WORDS = """
    green black white oolong smoked roasted spring autumn mountain valley leaf bud blossom honey malt citrus cedar
    smooth brisk mellow bright sweet steep cup pot garden harvest picked rolled dried aged blend estate flush
"""


def shop(page_count: int) -> tuple[Pages, dict[str, Item]]:
    """The pages, and the item of each detail page. Lists lead to the next five, as a pager does."""
    chance, words = Random(1), _WORDS.split()
    list_count = max(1, page_count // (CARDS_A_LIST + 1))
    lists = ["index.html", *(f"list-{number}.html" for number in range(1, list_count))]
    items = {
        f"tea-{number}.html": {
            "name": " ".join(chance.sample(words, 3)).title(),
            "price": chance.randrange(100, 200_000) / 100,
            "sku": f"T-{number}",
            "tags": chance.sample(words, 4),
        }
        for number in range(list_count * CARDS_A_LIST)
    }
    names = list(items)
    menu = "".join(f'<li class="menu-item"><a href="/info/{word}">{word.title()}</a></li>' for word in words)

    def page(title: str, main: str) -> bytes:
        head = f'<head><meta charset="utf-8"><title>{title}</title><link rel="stylesheet" href="/info/shop.css"></head>'
        body = f"<header><nav><ul>{menu}</ul></nav></header><main>{main}</main><footer><ul>{menu}</ul></footer>"
        return f'<!doctype html><html lang="en">{head}<body>{body}</body></html>'.encode()

    def card(name: str) -> str:
        link = f'<h3><a href="{name}">{items[name]["name"]}</a></h3>'
        return f'<div class="card"><img src="/info/tea.jpg" alt="">{link}<b>${items[name]["price"]:,.2f}</b></div>'

    pages = {}
    for number, name in enumerate(lists):
        cards = "".join(map(card, names[number * CARDS_A_LIST : (number + 1) * CARDS_A_LIST]))
        pager = "".join(f'<a href="{each}">{each}</a> ' for each in lists[number + 1 : number + 6])
        pages[name] = page("Teas", f'<section class="list">{cards}</section><div class="pager">{pager}</div>')
    for name, item in items.items():
        tags = "".join(f"<li>{tag}</li>" for tag in item["tags"])
        about = "".join(f"<p>{' '.join(chance.choices(words, k=50))}.</p>" for _ in range(4))
        facts = (
            f'<p class="price">${item["price"]:,.2f}</p><p class="sku">{item["sku"]}</p><ul class="tags">{tags}</ul>'
        )
        related = "".join(map(card, chance.sample(names, 4)))
        product = f'<article class="product"><h1>{item["name"]}</h1>{facts}{about}</article><aside>{related}</aside>'
        pages[name] = page(item["name"], product)
    return pages, items


def compare(page_count: int, rounds: int) -> None:
    pages, items = shop(page_count // HOSTS)
    field: dict[str, Callable[[Server], Run]] = {
        "rules": partial(_ours, RULES),
        "our spider": partial(_ours, ("--spider", OUR_SPIDER)),
        "Scrapy's, here": partial(_ours, ("--spider", _SCRAPY_SPIDER)),
        "Scrapy, tuned": partial(_scrapy, RIVAL_PROCESSES),
        "Scrapy, 1 process": partial(_scrapy, 1),
    }
    costs = defaultdict(list)
    with serving(pages, HOSTS) as server:
        expected = {url: {"url": url, **items[name]} for url in server.urls if (name := url.split("/")[3]) in items}
        for number in range(rounds):
            for name in reversed(field) if number % 2 else field:
                server.take_hits()
                cost, found = field[name](server)
                server.check(name, [hit.url for hit in server.take_hits() if hit.status == 200])
                if len(found) != len(expected) or {item["url"]: item for item in found} != expected:
                    raise BenchError(f"{name} got {len(found)} items of {len(expected)}, or wrong ones: {found[:1]}")
                costs[name].append(astuple(cost))
    medians = {name: Cost(*map(median, zip(*each, strict=True))) for name, each in costs.items()}
    print(f"  {f'{len(server.urls):,} pages':18}  wall s   CPU s  peak MB  times tuned Scrapy's speed")
    for name, cost in medians.items():
        ratio = medians["Scrapy, tuned"].wall_s / cost.wall_s
        print(f"  {name:18}{cost.wall_s:8.2f}{cost.cpu_s:8.2f}{cost.peak_mb:9.0f}{ratio:8.2f}")


def _ours(words: Command, server: Server) -> Run:
    """The export is timed too, since Scrapy's time holds the writing of its file."""
    with TemporaryDirectory(prefix="bench-") as data, measured() as cost:
        run_together(["crawler", "crawl", *FLAT_OUT, *words, *server.seeds], settings={"CRAWLER_DATA": data})
        lines = output_of(["crawler", "export", "items", "--format", "jsonl"], {"CRAWLER_DATA": data})
    # Where a spider gives a `url` of its own, the page's is added as `page_url`.
    return cost, [
        {key: value for key, value in json.loads(line).items() if key != "page_url"} for line in lines.splitlines()
    ]


def _scrapy(processes: int, server: Server) -> Run:
    """With all that the job does not need switched off. The hosts are split between the processes."""
    unused = "COOKIES LOG TELNETCONSOLE REMOTE_CONTROL MEMUSAGE REFERER REDIRECT METAREFRESH HTTPPROXY AUTOTHROTTLE"
    settings = [f"{part}_ENABLED=False" for part in unused.split()] + ["DOWNLOAD_DELAY=0", "ROBOTSTXT_OBEY=False"]
    settings += [f"CONCURRENT_REQUESTS={PER_HOST * HOSTS // processes}", f"CONCURRENT_REQUESTS_PER_DOMAIN={PER_HOST}"]
    program = [sys.executable, "-m", "scrapy", "runspider", _SCRAPY_SPIDER, *(f"--set={each}" for each in settings)]
    with TemporaryDirectory(prefix="bench-") as folder:
        shares = {Path(folder, f"{at}.jsonl"): server.seeds[at::processes] for at in range(processes)}
        with measured() as cost:
            run_together(*([*program, "-o", out, "-a", f"seeds={' '.join(seeds)}"] for out, seeds in shares.items()))
        return cost, [json.loads(line) for out in shares for line in out.read_bytes().splitlines()]
