"""Crawl the same sites round after round, under faults, and compare each round with an undisturbed crawl."""

import itertools
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from random import Random

from bench.faults.faults import faults_of
from bench.faults.rig import Rig, Tables, Topology, rigged
from bench.faults.web import KEYWORD, POISONED, busiest_second, tangle
from bench.processes import BenchError

RATE = 8

_TIMEOUT_S = 10


@dataclass
class Tally:
    faults: Counter[str] = field(default_factory=Counter)
    rounds: int = 0
    urls_a_round: int = 0
    requests: int = 0
    busiest_second: int = 0
    """The most requests that a site had within a second. An even pace gives `RATE`, or one more."""
    busiest_after: str = ""


def run(
    topology: Topology,
    folder: Path,
    count: int,
    seed: int,
    *,
    only: Collection[str] = (),
    spider: bool = False,
    pages_per_site: int = 400,
    say: Callable[[str], object] = print,
) -> Tally:
    """Inject `count` faults, each kind once before any comes again. Raise `BenchError` if a result differs."""
    chance, tally, faults = Random(seed), Tally(), faults_of(topology)
    if unknown := set(only) - set(faults):
        raise BenchError(f"no such fault here: {', '.join(unknown)}. There are: {', '.join(faults)}")
    kinds = _shuffled_for_ever(list(only or faults), chance)
    with rigged(topology, folder / "disturbed") as rig, tangle(rig.site_addresses, pages_per_site, seed) as sites:
        words = [*(site.url for site in sites), "--keyword", KEYWORD, *(["--spider-name", "spider"] * spider)]
        expected = _undisturbed(folder / "undisturbed", words, len(sites) * pages_per_site)
        for site in sites:
            site.visits.clear()
        rig.sites = sites
        history = [(0.0, "the start")]
        while tally.faults.total() < count:
            tally.rounds += 1
            rig.begin(f"round-{tally.rounds}", [*words, "--rate", str(RATE), "--timeout", str(_TIMEOUT_S)])
            while tally.faults.total() < count and _is_under_way(rig, chance):
                kind = next(kinds)
                tally.faults[kind] += 1
                history.append((time.monotonic(), f"fault {tally.faults.total()}: {kind}"))
                say(history[-1][1])
                # A generator of its own, so that timing does not change which faults follow.
                faults[kind](rig, Random(f"{seed} {tally.faults.total()}"))
            rig.wait(lambda: rig.finished, "the crawl to finish")
            _compare(rig, expected)
            say(f"round {tally.rounds}: every table is right")
        tally.urls_a_round, tally.requests = len(expected["urls"]), sum(len(site.visits) for site in sites)
        tally.busiest_second, began_at = busiest_second(sites)
        tally.busiest_after = max(each for each in history if each[0] <= began_at)[1]
    return tally


def _shuffled_for_ever(kinds: list[str], chance: Random) -> Iterator[str]:
    own = Random(chance.random())
    return (kind for _ in itertools.count() for kind in own.sample(kinds, len(kinds)))


def _undisturbed(folder: Path, words: list[str], least_pages: int) -> Tables:
    with rigged(Topology(), folder) as rig:
        rig.begin("undisturbed", [*words, "--rate", "unlimited"])
        rig.wait(lambda: rig.finished, "the undisturbed crawl")
        tables = rig.tables()
    blamed = {row["url"]: row["reason"] for row in tables["urls"] if (row["reason"] or "").startswith("parser")}
    if blamed != {words[0] + path: reason for path, reason in POISONED.items()} or len(tables["pages"]) < least_pages:
        raise BenchError(f"the undisturbed crawl has {len(tables['pages'])} pages, and blames {blamed}")
    if "--spider-name" in words and not all(any(row[name] for row in tables["items"]) for name in ("posted", "lost")):
        raise BenchError("the undisturbed crawl's spider has not posted, or has had no errback called")
    return tables


def _is_under_way(rig: Rig, chance: Random) -> bool:
    """Wait until the crawl has got over the last fault, and a random moment more. Say whether it has work left."""
    before = rig.status().fetched
    rig.wait(lambda: (now := rig.status()).finished or now.fetched > before, "the crawl to go on")
    rig.pause(chance.uniform(0, 2))
    return not rig.status().finished


def _compare(rig: Rig, expected: Tables) -> None:
    found, now = rig.tables(), rig.status()
    for name, rows in expected.items():
        for right, got in itertools.zip_longest(rows, found[name]):
            if right != got:
                raise BenchError(f"{name} of {rig.name} has\n  {got}\nwhere an undisturbed crawl has\n  {right}")
    counted = Counter(fetched=now.fetched, failed=now.failed, skipped=now.skipped, pending=now.pending)
    if counted != Counter(row["state"] for row in found["urls"]) or now.pages != len(found["pages"]):
        raise BenchError(f"the books do not match the rows: {now}")
    for log in rig.folder.glob("*.log"):
        if "Traceback" in (said := log.read_text(errors="replace")):
            raise BenchError(f"{log} holds a traceback:\n{said[said.index('Traceback') :][:3000]}")
