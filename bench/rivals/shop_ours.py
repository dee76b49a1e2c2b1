"""The shop's spider, as one of ours."""

import crawler


class Shop(crawler.Spider):
    def parse(self, page):
        for href in page.css(".card h3 a::attr(href)").getall():
            yield page.follow(href, self.tea)
        for href in page.css(".pager a::attr(href)").getall():
            yield page.follow(href)

    def tea(self, page):
        product = page.css(".product")
        yield {
            "name": product.css("h1::text").get(),
            "price": float(product.css(".price::text").get().strip("$").replace(",", "")),
            "sku": product.css(".sku::text").get(),
            "tags": product.css(".tags li::text").getall(),
        }
