"""The shop's spider, as Scrapy's. Both engines run this file."""

import scrapy


class Shop(scrapy.Spider):
    name = "shop"

    def __init__(self, seeds="", **more):
        super().__init__(start_urls=seeds.split(), **more)

    def parse(self, response):
        for href in response.css(".card h3 a::attr(href)").getall():
            yield response.follow(href, self.tea)
        for href in response.css(".pager a::attr(href)").getall():
            yield response.follow(href)

    def tea(self, response):
        product = response.css(".product")
        yield {
            "url": response.url,
            "name": product.css("h1::text").get(),
            "price": float(product.css(".price::text").get().strip("$").replace(",", "")),
            "sku": product.css(".sku::text").get(),
            "tags": product.css(".tags li::text").getall(),
        }
