import ast
from pathlib import Path

import pytest

import crawler.schedule
from crawler.schedule.frontier.states import UrlStates
from crawler.settings import Settings
from crawler.store import open_store
from crawler.store.queries.urls import LATER, Entry, UrlTable


def test_a_change_that_the_table_lacks_is_refused(tmp_path):
    with open_store(Settings(data=str(tmp_path)), create=True) as db:
        states = UrlStates(table := UrlTable(db, 1))
        states.add(entry := Entry(1, 1, "http://a.test/", "a.test", 0, 0, "", "page", LATER), ("pending", None))
        states.conclude(entry, "fetched", status=200)
        with pytest.raises(AssertionError, match="cannot be concluded from fetched to failed"):
            states.conclude(entry, "failed", "timeout")
        assert +table.counts == {"fetched": 1}


def test_one_module_changes_a_url_s_state():
    def writes(node):
        if not isinstance(node, ast.Attribute):
            return False
        on_entry = isinstance(node.value, ast.Name) and node.value.id == "entry"
        return node.attr == "move" or (
            on_entry and node.attr in ("state", "reason", "status") and type(node.ctx) is ast.Store
        )

    files = Path(crawler.schedule.__file__).parent.rglob("*.py")
    assert [each.name for each in files if any(map(writes, ast.walk(ast.parse(each.read_text()))))] == ["states.py"]
