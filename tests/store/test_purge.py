"""Deleting a crawl."""

import random
import shutil
import subprocess

import pytest

from crawler.commands import Delete
from crawler.operations.crawling import control
from crawler.schedule.core import Scheduler
from crawler.settings import Settings
from crawler.store import purge
from tests.support.rig import Rig


def fill(rig, pages, size):
    chance = random.Random(0)
    rig.web = {f"http://a.test/{n}": f"page<!-- {chance.randbytes(size).hex()} -->" for n in range(pages)}
    return rig.crawl(*rig.web)


@pytest.fixture
def small_disk(tmp_path):
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=64m", "tmpfs", tmp_path], capture_output=True).returncode:
        pytest.skip("a file system cannot be mounted here")
    yield tmp_path
    subprocess.run(["umount", "--lazy", tmp_path], check=True)


def test_a_nearly_full_disk_gets_its_room_back(small_disk):
    rig = fill(Rig(Settings(data=str(small_disk))), 400, 20_000)
    with rig.db:
        rig.db.give_space_back()
        (small_disk / "filler").write_bytes(bytes(shutil.disk_usage(small_disk).free - 600_000))
        control.delete(rig.db, rig.settings, "default")
        assert not rig.db.row("SELECT 1 FROM bodies")
    assert shutil.disk_usage(small_disk).free > 8_000_000


def test_a_delete_that_was_cut_short_is_finished_by_the_next(rig, cli, monkeypatch):
    monkeypatch.setattr(purge, "_BATCH", 2)
    fill(rig, 9, 10)
    Scheduler(rig.db, rig.settings, 0.0).step([Delete("default")], 0.0)
    assert rig.db.row("SELECT 1 FROM bodies")
    cli.run("delete", "--yes", "--data", rig.settings.data)
    assert not rig.db.row("SELECT 1 FROM bodies") and not rig.db.row("SELECT 1 FROM crawls")
