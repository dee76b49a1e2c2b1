"""Items by rules, from the crawl to its tables."""

from datetime import date

import pytest

from crawler.errors import UsageError
from crawler.operations.results import reading
from crawler.operations.results.trying import try_rules
from tests.scrape.rig import SHOP, as_json
from tests.support.site import linking

CARDS = "".join(f"<p><b>Tea {n}</b><i>{n}.5</i><time>2026-03-{n + 1}</time>" for n in range(12))


def test_items_keep_their_order_and_their_types(shop):
    shop.web["/"] = CARDS
    fields = ["title=css:b", "price:number=css:i", "day:date=css:time", "tags:list=css:b", "url:url=css:a"]
    shop.crawl(None, SHOP, item="css:p", field=fields)
    assert [row["title"] for row in shop.rows("items")] == [f"Tea {n}" for n in range(12)]
    kinds = {"page_url": str, "title": str, "price": float, "day": date, "tags": list, "url": str}
    assert reading.table(shop.db, "default", "items").columns == kinds
    assert shop.rows("pages")[0]["title"] == "" and "price" not in shop.rows("pages")[0]
    assert shop.summary.unmatched == ["--field url"]


def test_reparse_leaves_no_old_value(shop):
    shop.web["/"] = CARDS
    shop.crawl(None, SHOP, item="css:li", field=["name:number=css:b", "old=css:i"])
    assert shop.summary.unmatched == ["--item css:li"]
    shop.reparse(item="css:p:first-child")
    assert shop.items("name", "old") == [(0, "0.5")]
    shop.reparse(reset=["field"], field=["title=css:b"])
    assert shop.rows("items") == [{"url": SHOP + "/", "title": "Tea 0"}]
    with pytest.raises(UsageError, match="already has a column 'title'"):
        shop.reparse(reset=["item"])
    assert shop.paths == ["/"]


def test_json_is_kept_only_by_a_crawl_with_a_rule_for_it(quick):
    quick.web |= {"/": linking("/api"), "/api": as_json({"teas": [{"n": 1}, {"n": 2}]})}
    assert len(quick.crawl(None, SHOP).rows("pages")) == 1
    quick.web["/more"] = quick.web["/api"]
    assert quick.crawl(None, SHOP + "/more", item="json:teas").items("n") == [1, 2]


def test_trying_rules_on_a_stored_page_fetches_and_keeps_nothing(shop):
    shop.web["/"] = CARDS
    shop.crawl(None, SHOP, item="css:p", field="name=css:b")
    trial = try_rules(shop.db, shop.settings, "default", SHOP, {"field": ["price:number=css:i", "no=css:u"]})
    assert trial.stored and trial.rows[1] == {"name": "Tea 1", "price": 1.5, "no": None}
    assert trial.problems == ["--field no gave no value"]
    assert shop.paths == ["/"] and "price" not in shop.rows("items")[0]
    with pytest.raises(UsageError, match="names a file"):
        try_rules(shop.db, shop.settings, "default", SHOP, {"spider": "shop.py"})
