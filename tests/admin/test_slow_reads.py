import os
import time
from contextlib import closing
from pathlib import Path

import psutil
import pytest

from crawler.admin import slow_reads
from crawler.admin.slow_reads import SlowReads
from crawler.errors import CrawlerError, UsageError
from crawler.options import CrawlOptions
from crawler.settings import Settings
from crawler.store import open_store
from crawler.store.queries import crawls, forgotten
from tests.support.parts import wait_for


def read_file(name, path):
    """It notes its process beside the file, and waits until the file is there."""
    Path(f"{path}.new").write_text(str(os.getpid()))
    os.replace(f"{path}.new", f"{path}.pid")
    while not Path(path).exists():
        time.sleep(0.01)
    if (text := Path(path).read_text()) == "wrong":
        raise UsageError("a wrong question")
    return os._exit(1) if text == "crash" else text


@pytest.fixture
def db(tmp_path):
    with open_store(Settings(data=str(tmp_path)), create=True) as db:
        with db.transaction():
            crawls.create_crawl(db, "default", CrawlOptions(), 1.0)
        yield db


@pytest.fixture
def ask(db, tmp_path):
    with closing(SlowReads(Settings(data=str(tmp_path)))) as reads:
        yield lambda: reads.answer(read_file, {"name": "default", "path": str(tmp_path / "file")})


def test_an_answer_is_kept_only_while_it_must_still_be_true(db, ask, tmp_path):
    def answer_after(text):
        (tmp_path / "file").write_text(text)
        return wait_for(ask, 90).decode().strip('"')

    assert [answer_after("a"), answer_after("b")] == ["a", "b"]
    crawl = crawls.get_crawl(db, "default")
    with db.transaction():
        crawl.finished_at = 2.0
        crawls.save_crawl(db, crawl)
    assert [answer_after("c"), answer_after("d")] == ["c", "c"]
    with db.transaction():
        forgotten.add(db, "ann@example.org")
    assert answer_after("e") == "e"


def test_a_failure_is_told_and_the_next_question_is_answered(ask, tmp_path):
    for text, cause in (("wrong", "a wrong question"), ("crash", "ended unexpectedly")):
        (tmp_path / "file").write_text(text)
        with pytest.raises(CrawlerError, match=cause):
            wait_for(ask, 90)
    (tmp_path / "file").write_text("right")
    assert wait_for(ask, 90) == b'"right"'


def test_a_read_that_no_one_waits_for_is_stopped(ask, tmp_path, monkeypatch):
    noted = tmp_path / "file.pid"
    wait_for(lambda: ask() is None and noted.exists(), 90)
    monkeypatch.setattr(slow_reads, "_ABANDONED_S", 0.0)
    wait_for(lambda: not psutil.pid_exists(int(noted.read_text())))
