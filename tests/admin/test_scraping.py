from tests.admin.rig import LOOPBACK


def test_rules_are_tried_behind_the_guard_and_a_spider_is_only_named(cli, site, request):
    site["/"] = "<p>1</p><p>2</p>"
    cli.configure("")
    spider = "import crawler\nclass Shop(crawler.Spider):\n    def parse(self, page): return {'for': self.who}"
    (cli.folder / "shop.py").write_text(spider)
    admin = request.getfixturevalue("admin")
    rules = {"item": "css:p", "field": ["n:number=css:p"]}
    refused = admin.ask("POST", "/api/rules/try", json={"name": "new", "url": site.url, "options": rules})
    assert "private address" in refused.text and not site.visits
    tried = admin.post("rules/try", name="new", url=site.url, options=rules | {"allow_network": [LOOPBACK]})
    assert (tried["rows"], tried["stored"]) == ([{"n": 1}, {"n": 2}], False)

    admin.post("crawls/start", expect=400, name="a", seeds=site.url, options={"spider": "shop.py"})
    admin.start("a", site, spider_name="shop", spider_arg=["who=ana"])
    admin.wait_until_finished("a")
    assert [row["for"] for row in cli.rows("items", "--name", "a")] == ["ana"]
    assert admin.get("scraping", name="a")["items"] == 1
    cli.env["CRAWLER_ADMIN_TOKEN"] = admin.token
    tried = cli.run("try", site.url, "--name", "a", "--server", admin.url, "--field", "n=css:p")
    assert "1 row from the stored copy" in tried.stderr
