"""The fault runner's spider: it passes `meta` on, posts, has an errback, and raises on some pages."""

import crawler


class Tangle(crawler.Spider):
    def parse(self, page):
        for link in page.css("a"):
            yield page.follow(link, meta={"from": page.url}, errback=self.lost)
        title = page.css("title::text").get()
        if title and title.endswith("0"):
            yield page.follow("/echo", self.echo, json=title, meta=page.meta)
        if title and title.endswith("7"):
            raise ValueError(title)
        yield {"title": title, "from": page.meta.get("from")}

    def echo(self, page):
        yield {"posted": page.json(), "from": page.meta.get("from")}

    def lost(self, page):
        yield {"lost": page.reason, "from": page.meta.get("from")}
