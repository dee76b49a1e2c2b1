"""Both engines take the same URLs."""

import random

from crawler.commands import Recrawl
from crawler.operations.monitoring.why import why
from crawler.store.queries.urls import UrlTable

# It does not compress, and so fits no row of an index in PostgreSQL.
FOLDER = "http://a.test/" + "".join(random.Random(0).choices("abcdefghijklmnopqrstuvwxyz", k=5000)) + "/"


def test_urls_that_differ_only_far_from_their_start(rig):
    names = [f"{number * 37 % 60:02}" for number in range(60)]
    rig.web = {FOLDER + name: f"page {name}" for name in names}
    rig.web[FOLDER] = "".join(f"<a href={name}>x</a>" for name in names)
    rig.crawl(FOLDER).work(messages=[Recrawl("default")])
    assert [row["url"] for row in rig.rows("pages")] == sorted(rig.web)
    assert sorted(rig.fetched) == sorted([*rig.web] * 2)
    assert why(rig.db, "default", FOLDER + "07").path == [FOLDER, FOLDER + "07"]
    entries, _ = UrlTable(rig.db, rig.db.value("SELECT id FROM crawls")).after(FOLDER + "07", 2)
    assert [entry.url for entry in entries] == [FOLDER + "08", FOLDER + "09"]
