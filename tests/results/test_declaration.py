"""A table needs only its module, its line and its migration."""

import io
import re
import sys
import types
from pathlib import Path

import pytest

import crawler.results
from crawler.commands import Delete
from crawler.operations.results import browse, reading
from crawler.results.table import ResultTable
from crawler.store import schema
from tests.support import rig as rig_module

MIGRATION = """
-- A comment; with a semicolon.
CREATE TABLE letters_seen (
    page_id BIGINT NOT NULL,  -- the page;
    crawl_id BIGINT NOT NULL,
    letter {NAME} NOT NULL,
    times INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (page_id, letter)
) {CLUSTERED};  -- and another
-- postgres only
COMMENT ON TABLE letters_seen IS 'not for SQLite';
"""
TABLE = ResultTable(
    "Letters",
    "Each letter of each title.",
    {"url": str, "letter": str, "times": int},
    lambda source, _: ((url, *rest) for url, _, *rest in source.findings("letters_seen", "letter", "times")),
)


@pytest.fixture(autouse=True)
def declared(monkeypatch, tmp_path):
    (script := tmp_path / "9999_letters.sql").write_text(MIGRATION)
    scripts, read_page = [*schema.migrations(), script], rig_module.read_page

    def with_letters(*arguments):
        content = read_page(*arguments)
        content.findings = {"letters_seen": [(letter, content.title.count(letter)) for letter in set(content.title)]}
        return content

    monkeypatch.setattr(schema, "migrations", lambda: scripts)
    monkeypatch.setattr(rig_module, "read_page", with_letters)
    monkeypatch.setattr(crawler.results, "TABLES", (*crawler.results.TABLES, "letters"))
    monkeypatch.setitem(sys.modules, "crawler.results.letters", types.SimpleNamespace(TABLE=TABLE))


def test_it_is_stored_exported_listed_replaced_and_purged(rig):
    rig.web["http://a.test/"] = "<title>abb</title>"
    rig.crawl("http://a.test/").crawl("http://a.test/", name="other")
    reading.export(rig.db, "default", "letters", "csv", out := io.BytesIO())
    assert out.getvalue().decode("utf-8-sig").split() == [
        "url,letter,times",
        "http://a.test/,a,1",
        "http://a.test/,b,2",
    ]
    listing = browse.browse(rig.db, "default", "letters", sort="times", descending=True, limit=1)
    assert (listing.rows, listing.more) == ([{"url": "http://a.test/", "letter": "b", "times": 2}], True)
    assert listing.columns == {"url": "str", "letter": "str", "times": "int"}

    rig.crawl(keywords=["new"])
    assert len(rig.rows("letters")) == 2
    if rig.db.engine == "postgres":
        seen = rig.db.rows("SELECT * FROM crawl_letters_seen WHERE crawl = 'other' ORDER BY letter")
        assert seen == [("other", "a", "http://a.test/", 1), ("other", "b", "http://a.test/", 2)]

    rig.db.run("CREATE TABLE users_own AS SELECT id AS crawl_id FROM crawls")
    rig.send(Delete("default"))
    assert rig.db.value("SELECT count(*) FROM letters_seen") == len(rig.rows("letters", "other")) == 2
    rig.send(Delete("other"))
    assert {table for table in rig.db.tables if rig.db.row(f"SELECT 1 FROM {table}")} == {"meta"}
    assert rig.db.value("SELECT count(*) FROM users_own") == 2


def test_the_example_for_contributors_works(rig, monkeypatch):
    manual = (Path(__file__).parents[2] / "docs/contributing.md").read_text(encoding="utf-8")
    (code,) = (each for each in re.findall(r"```python\n(.*?)```", manual, re.S) if "ResultTable" in each)
    exec(code, vars(module := types.ModuleType("titles")))
    monkeypatch.setattr(crawler.results, "TABLES", (*crawler.results.TABLES, "titles"))
    monkeypatch.setitem(sys.modules, "crawler.results.titles", module)
    rig.web["http://a.test/"] = "<title>Tea</title>"
    assert rig.crawl("http://a.test/").rows("titles") == [{"url": "http://a.test/", "title": "Tea", "length": 3}]
