"""Made the files beside it. Run it from the top of a checkout of commit 6045c21, with that folder as PYTHONPATH.

The dumps hold a finished crawl that was recrawled, one that was interrupted with words unmerged, one whose seeds are on
their way from one scheduler to another, one with a forgotten address, a search index, and commands in the inbox.
"""

import gzip
import json
import sqlite3
import subprocess
import tempfile
from pathlib import Path

from msgspec.structs import replace
from tests.content.rig import MovedTo, Rig

from crawler import commands, export, schedule, store
from crawler.inputs.seeds import parse_seed
from crawler.operations import control
from crawler.settings import Settings
from tests.support.postgres import Postgres

HERE = Path(__file__).parent
LONG = "http://done.test/" + "long/" * 300
OPTIONS = {"rate": None, "retries": 0, "ignore_robots": True}
WEB = {
    "http://done.test/": f"<title>Tea</title><h1>Green tea</h1>Ask ann@done.test <a href=/zh>zh</a> "
    f"<a href={LONG}>l</a>"
    "<a href=/a>a</a> <a href=/b>b</a> <a href=/gone>gone</a> <a href=/moved>moved</a> <a href=//out.test/>out</a>",
    "http://done.test/zh": "<title>绿茶</title>龙井是中国著名的绿茶",
    "http://done.test/a": "The same words twice",
    "http://done.test/b": "The same words twice",
    LONG: "A long way down",
    "http://private.test/": "Write to secret.person@private.test or desk@private.test",
    **{f"http://half.test/{n or ''}": f"Step number{n} tea <a href=/{n + 1}>next</a>" for n in range(6)},
    **{f"http://{name}.test/": f"Sent to {name}" for name in ("one", "two", "three", "four", "queued")},
}


def exports(rig, *names):
    return {name: {table: rig.rows(table, name) for table in export.tables.TABLES} for name in names}


def make(settings, dump):
    rig = Rig(settings)
    rig.web = WEB | {"http://done.test/zh": "旧的内容", "http://done.test/moved": MovedTo("/a")}
    seed = replace(parse_seed("http://done.test/"), columns={"公司": "茶行"})
    rig.crawl(seed, "not a url", name="done", keywords=["tea", "绿茶"], fields={"heading": "css:h1"})
    rig.web |= WEB
    rig.work("done", [commands.Recrawl("done")])
    assert rig.found("龙井", "done")
    rig.crawl("http://private.test/", name="private")
    control.submit(rig.db, settings, [commands.Forget("secret.person@private.test"), commands.SetRate("x.test", 0.5)])
    rig.crawl("http://half.test/", name="half", steps=3, keywords=["tea"])

    seeds = [parse_seed(f"http://{name}.test/") for name in ("one", "two", "three", "four")]
    scheduler = schedule.core.Scheduler(rig.db, settings, 1_700_000_100.0, only=(), fetch=False, shards=1)
    scheduler.step([commands.Seeds("sent", seeds, OPTIONS)], 1_700_000_100.0)
    store.inbox.post(rig.db, [commands.Seeds("queued", [parse_seed("http://queued.test/")], OPTIONS)])
    assert all(rig.db.row(f"SELECT 1 FROM {table}") for table in ("letters", "word_journal", "changes"))

    script, opened = dump(), exports(rig, "done", "half")
    for name in ("half", "sent", "queued"):
        rig.work(name)
    return {"script": script, "web": WEB, "opened": opened, "resumed": exports(rig, "done", "half", "sent", "queued")}


def save(engine, made):
    (HERE / f"{engine}.json.gz").write_bytes(gzip.compress(json.dumps(made).encode(), mtime=0))


with tempfile.TemporaryDirectory() as folder:
    save("sqlite", make(Settings(data=folder), lambda: sqlite3.connect(f"{folder}/crawler.db").serialize().hex()))
with Postgres() as server:
    url = server.new_database()
    save("postgres", make(Settings(store=url), lambda: subprocess.getoutput(f"pg_dump --inserts --no-owner {url}")))
