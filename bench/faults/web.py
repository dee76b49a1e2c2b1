"""The sites that the fault runner crawls: a tangle of links, with a little of all that a crawl must account for."""

import random
import socket
import threading
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager

from tests.support.site import Answer, Site, Visit, linking, redirect, text

KEYWORD = "heron"
POISONED = {"/crash": "parser crashed", "/hang": "parser timed out"}

_WORDS = (KEYWORD, "stork", "crane", "egret", "ibis", "bittern", "plover", "curlew", "snipe")


class MoodySite(Site):
    """A site that can have a bad day."""

    def server_bind(self) -> None:
        self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        super().server_bind()

    @contextmanager
    def answering(self, answer: Callable[[Visit], Answer | str]) -> Iterator[None]:
        """Give every request this answer."""
        pages, fallback = self.pages, self.fallback
        self.fallback, self.pages = answer, {}
        yield
        self.pages, self.fallback = pages, fallback

    @contextmanager
    def unreachable(self) -> Iterator[None]:
        with self.answering(hang_up):
            self.shutdown()
            self.socket.close()
            yield
            self.socket = socket.create_server(self.server_address, backlog=self.request_queue_size)
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()


def hang_up(visit: Visit) -> str:
    raise ConnectionError


@contextmanager
def tangle(addresses: Sequence[str | None], pages_per_site: int, seed: int) -> Iterator[list[MoodySite]]:
    chance = random.Random(seed)
    paths = ["/", *(f"/p{number}" for number in range(1, pages_per_site))]
    with ExitStack() as stack:
        sites = [stack.enter_context(closing(MoodySite(address))) for address in addresses]

        def anywhere() -> str:
            return chance.choice(sites).url + chance.choice(paths)

        for site in sites:
            oddities = {
                "/moved": redirect("/moved-again", 301),
                "/moved-again": redirect(anywhere()),
                "/loop": redirect("/loop-back"),
                "/loop-back": redirect("/loop"),
                "/copy": "<p>The same words everywhere",
                "/gone": Answer(status=410),
                "/private": "<p>Not for crawlers",
            }
            if site is sites[0]:
                oddities |= dict.fromkeys(POISONED, "<p>Bad for parsers")
            site.pages |= oddities | {"/robots.txt": text("User-agent: *\nDisallow: /private")}
            site["/echo"] = lambda visit: Answer(visit.body, headers={"Content-Type": "application/json"})
            for number, path in enumerate(paths):
                links = [*paths[3 * number + 1 : 3 * number + 4], anywhere(), anywhere()]
                links += [odd for place, odd in enumerate(oddities) if number == (place + 1) * len(paths) // 12]
                says = (
                    f"{site.host}{path} {' '.join(chance.choices(_WORDS, k=8))} desk{chance.randrange(50)}@example.org"
                )
                site[path] = f"<title>{path}</title>" + linking(*links, says=says)
        yield sites


def busiest_second(sites: Sequence[Site]) -> tuple[int, float]:
    """The most requests that one site had within a second, and when that began."""
    moments = [sorted(visit.at for visit in site.visits) for site in sites]
    return max((bisect_left(each, at + 1) - index, at) for each in moments for index, at in enumerate(each))
