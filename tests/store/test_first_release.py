"""A store that the first release made opens whole, and its crawls go on."""

import gzip
import hashlib
import json
import re
from pathlib import Path

import psycopg
import pytest

from crawler.operations.monitoring.status import status
from crawler.settings import Settings
from crawler.store import schema
from crawler.store.queries.crawls import load_steering
from tests.support.rig import Rig


@pytest.fixture
def old(store_url, tmp_path):
    """The store, opened by this release, and what the first release read from it."""
    path = Path(__file__).parent / "first_release" / f"{'postgres' if store_url else 'sqlite'}.json.gz"
    made = json.loads(gzip.decompress(path.read_bytes()))
    if store_url:
        with psycopg.connect(store_url) as connection:
            connection.execute(re.sub(r"(?m)^(\\|SET transaction_timeout).*", "", made["script"]))
    else:
        (tmp_path / "crawler.db").write_bytes(bytes.fromhex(made["script"]))
    rig = Rig(Settings(data=str(tmp_path), store=store_url))
    rig.web = made["web"]
    yield rig, made
    rig.db.close()


def assert_same(rig, crawls, but=()):
    for name, tables in crawls.items():
        for table, rows in tables.items():
            columns = [column for column in next(iter(rows), ()) if column not in but]
            now, then = (
                [[row[column] for column in columns] for row in each] for each in (rig.rows(table, name), rows)
            )
            assert now == then, (name, table)


def test_every_table_reads_as_it_did(old):
    rig, made = old
    assert all(made["opened"]["done"].values())
    assert_same(rig, {"done": made["opened"]["done"]})
    assert_same(rig, made["opened"], but=["top_words"])  # Those change as the waiting words are merged.
    assert rig.found("龙井", "done") == ["http://done.test/zh"]
    assert (status(rig.db, "done").finished, status(rig.db, "half").finished) == (True, False)
    assert load_steering(rig.db).rates == {"x.test": 0.5}
    assert [row["email"] for row in rig.rows("emails", "private")] == ["desk@private.test"]
    assert rig.rows("pages", "private")[0]["text"] == "Write to [forgotten] or desk@private.test"
    assert not rig.db.row("SELECT 1 FROM words WHERE word = 'secret'")


def test_its_unfinished_work_is_done_as_that_release_did_it(old):
    rig, made = old
    for name in ("half", "sent", "queued"):
        rig.work(name)
    assert_same(rig, made["resumed"], but=["fetched_at"])
    # The chain ends in a 404, which is believed once the home page has worked and it has been said again.
    half = [url.removeprefix("http://half.test") for url in rig.fetched if "half.test" in url]
    assert half == ["/2", "/3", "/4", "/5", "/6", "/", "/6"]
    assert len(rig.fetched) == len(set(rig.fetched)) + 1


def test_the_first_migration_is_never_edited():
    digest = hashlib.sha256(schema.migrations()[0].read_bytes()).hexdigest()
    assert digest == "b378f53f57fb7a161c8483f5b89114e6eabdd1c2ec055f3591fc92e32ff23e03"
