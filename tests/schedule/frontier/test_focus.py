def test_a_focus_that_is_added_later_orders_what_is_left(new_rig):
    rig = new_rig()
    rig.web = {f"http://a.test/{n}": f"page {n}" for n in range(30)}
    rig.web["http://a.test/"] = "".join(f"<a href=/{n}>{'Contact us' if n == 27 else n}</a>" for n in range(30))
    rig.crawl("http://a.test/", max_pages_per_host=1).crawl(focus="contacts", max_pages_per_host=2)
    assert rig.fetched == ["http://a.test/", "http://a.test/27"]
