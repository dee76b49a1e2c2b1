"""Backups between the two engines, and before a migration."""

import pytest

from crawler.errors import UsageError
from crawler.operations.maintenance import backups
from crawler.settings import Settings
from crawler.store import backups_folder, connect, open_store, schema
from crawler.store.database import StoreError
from tests.support.parts import wait_for
from tests.support.rig import Rig

WEB = {f"http://a.test/{n or ''}": f'<p>茶叶 w{n} d{n}@a.test <a href="/{n + 1}">on</a>' for n in range(12)}
TABLES = ("urls", "pages", "links", "emails", "words", "keywords")


def tables_of(rig):
    return {table: [row | {"fetched_at": 0} for row in rig.rows(table)] for table in TABLES}


@pytest.mark.parametrize("target", ["sqlite", "postgres"])
def test_a_backup_from_mid_crawl_finishes_with_the_same_tables(rig, target, tmp_path, request):
    rig.web = WEB
    rig.crawl("http://a.test/", steps=6, keywords=["茶叶"])
    assert 0 < len(rig.rows("pages")) < len(WEB) and rig.found("茶叶")
    backups.back_up(rig.settings, file := tmp_path / "a b?.db")
    assert (file.stat().st_mode & 0o077, len(list(tmp_path.glob("*a b*")))) == (0, 1)
    rig.work()

    store = request.getfixturevalue("shared_postgres").new_database() if target == "postgres" else None
    settings = Settings(data=str(tmp_path / "other"), store=store)
    assert backups.restore(settings, file, replace=False) is None
    for _ in range(2):
        other = Rig(settings)
        other.web = WEB
        with other.db:
            other.work()
            assert tables_of(other) == tables_of(rig)
            assert len(other.found("茶叶", limit=50)) == len(WEB) > len(other.fetched)
        with pytest.raises(UsageError, match="--replace"):
            backups.restore(settings, file, replace=False)
        assert backups.restore(settings, file, replace=True).exists()


@pytest.mark.parametrize("damage", [lambda _: b"", lambda _: b"url,title\n" * 99, lambda data: data[: len(data) // 2]])
def test_a_damaged_backup_changes_nothing(rig, damage, tmp_path):
    rig.web = WEB
    before = tables_of(rig.crawl("http://a.test/"))
    backups.back_up(rig.settings, file := tmp_path / "backup")
    file.write_bytes(damage(file.read_bytes()))
    with pytest.raises(UsageError, match="cannot be restored"):
        backups.restore(rig.settings, file, replace=True)
    assert tables_of(rig) == before


def test_a_migration_saves_the_store_first_and_can_be_undone(rig, tmp_path, monkeypatch):
    rig.web = WEB
    before, version, views = tables_of(rig.crawl("http://a.test/")), rig.db.version(), set(rig.db.views())
    (script := tmp_path / "9999_more.sql").write_text("ALTER TABLE seeds ADD COLUMN more INTEGER")
    scripts = [*schema.migrations(), script]
    with monkeypatch.context() as newer:
        newer.setattr(schema, "migrations", lambda: scripts)
        backups_folder(rig.settings).parent.mkdir(exist_ok=True)
        backups_folder(rig.settings).write_text("in the way")
        with pytest.raises(StoreError, match="the backup that comes first failed"):
            open_store(rig.settings)
        backups_folder(rig.settings).unlink()
        with open_store(rig.settings) as db:
            (saved,) = backups_folder(rig.settings).iterdir()
            assert db.meta(f"backup of version {version}") == str(saved)
        backups.restore(rig.settings, saved, replace=True)
    with connect(rig.settings, create=False) as db:
        assert (db.version(), set(db.views())) == (version, views)
        rig.db.close()
        rig.db = db
        assert tables_of(rig) == before


def test_the_commands_work_beside_a_running_crawl(cli, store_url, site, tmp_path):
    crawling = cli.start("crawl", site.grow(30).url, "--rate", "0.5")
    wait_for(lambda: len(site.page_visits) > 1, 60)
    cli.run("backup", "backup.db")
    assert "stop it first" in cli.run("restore", "--replace", "backup.db", expect=1).stderr
    crawling.terminate()
    crawling.wait(60)
    cli.run("crawl", "--rate", "unlimited")
    whole = cli.rows("words"), cli.rows("emails")
    cli.run("restore", "--replace", "backup.db")
    assert cli.status()["pending"]
    cli.run("crawl", "--rate", "unlimited")
    assert (cli.rows("words"), cli.rows("emails")) == whole
