"""A forgotten value is in no table, no export and no file, whether it was stored before or arrives later."""

import io
from pathlib import Path

import pytest
from msgspec.structs import replace

from crawler.commands import Recrawl, Reparse
from crawler.inputs.seeds import parse_seed
from crawler.operations.maintenance.forgetting import forget
from crawler.operations.results import reading
from crawler.results import TABLES
from crawler.settings import Settings
from crawler.store import safety_copy
from crawler.store.forgetting import scrub
from crawler.store.forgetting.pages import PackedBody, StandIn, redacted_body
from crawler.web.compression import unpack
from crawler.web.redaction import Redactor, fingerprints
from tests.support.command import FLAT_OUT
from tests.support.documents import pdf
from tests.support.parts import wait_for
from tests.support.rig import MovedTo
from tests.support.site import Answer, linking

HOME, ZELDA, PHONE = "http://a.test/", "zelda.quill@example.org", "+442079460958"
SAME = f"<p>walrus {ZELDA}"
WEB = {
    HOME: f"<html lang=en-GB><title>{ZELDA}</title><h1>Ask {ZELDA}</h1>or bo@example.org on 020 7946 0958, walrus "
    f'<a href="mailto:{ZELDA}">m</a><a href="tel:{PHONE}">t</a><a href="/who?is=zelda.quill%40example.org">w</a> '
    f'<a href="/who?is={ZELDA}">w</a><a href="//b.test/{ZELDA}">o</a>'
    + "".join(f"<a href=/{path}>x</a>" for path in ("one", "two", "split", "gbk", "wide", "data", "moved")),
    HOME + "who?is=zelda.quill%40example.org": "<a href=/child>a profile</a>",
    HOME + "one": SAME,
    HOME + "two": SAME,
    HOME + "split": "<p>zel<b>da</b>.quill&#64;example.org, a quill",
    HOME + "gbk": ("html", "text/html; charset=gbk", "<p>请写给zelda.quill＠example.org。".encode("gbk")),
    HOME + "wide": ("text", "text/plain; charset=utf-16le", f"in UTF-16 {ZELDA}".encode("utf-16le")),
    HOME + "data": f'<script type="application/ld+json">{{"email": "{ZELDA}"}}</script>data',
    HOME + "moved": MovedTo(f"/away/{ZELDA}"),
}


def crawl(rig, **more):
    rig.web = dict(WEB)
    return rig.crawl(HOME, keywords=["walrus"], fields={"heading": "css:h1"}, focus="contacts", **more)


def leaks(rig):
    reading.export(rig.db, "default", "pages", "warc", warc := io.BytesIO())
    doors = {"warc": warc.getvalue().replace(b"\0", b"").decode("latin-1")}
    doors |= {table: str(rig.rows(table)) for table in TABLES}
    doors |= {f"stored {table}": str(rig.db.rows(f"SELECT * FROM {table}")) for table in rig.db.tables}
    return [
        name for name, text in doors.items() if any(part in text for part in ("zel", ".quill", "79460958", "7946 0958"))
    ]


def test_what_is_stored_is_cleared(rig):
    crawl(rig).crawl(replace(parse_seed(HOME), columns={"owner": ZELDA}))
    rig.web[HOME + "split"] += " again"
    rig.work(messages=[Recrawl("default")])
    assert rig.found("zelda") and len(leaks(rig)) > 10
    before = {row["word"]: row["count"] for row in rig.rows("words")}

    assert forget(rig.db, rig.settings, [ZELDA, PHONE]) == {ZELDA: 7, PHONE: 1}
    assert leaks(rig) == [] and rig.found("zelda") == [] and len(rig.found("walrus")) == 2
    pages = {row["url"].removeprefix(HOME): row for row in rig.rows("pages")}
    assert (pages["gbk"]["text"], pages["two"]["duplicate_of"]) == ("请写给[forgotten]。", HOME + "one")
    assert [row["email"] for row in rig.rows("emails")] == ["bo@example.org"]
    assert [(row["diff"], row["emails_removed"]) for row in rig.rows("changes")] == [
        ("-[forgotten], a quill\n+[forgotten], a quill again", [])
    ]
    words = {row["word"]: row["count"] for row in rig.rows("words")}
    assert words == {word: count for word, count in before.items() if word != "zelda"} | dict.fromkeys(
        ["quill", "example", "org"], 1
    )

    rig.work(messages=[Reparse("default")])
    assert {row["word"]: row["count"] for row in rig.rows("words")} == words
    assert {row["url"].removeprefix(HOME): row["text"] for row in rig.rows("pages")} == {
        path: row["text"] for path, row in pages.items()
    }
    rig.work(messages=[Recrawl("default")])
    assert leaks(rig) == rig.rows("changes") == []


def test_what_arrives_later_is_never_stored(rig):
    forget(rig.db, rig.settings, [ZELDA, PHONE])
    assert leaks(crawl(rig)) == []
    assert not any("zelda" in url for url in rig.fetched)
    assert {row["reason"] for row in rig.rows("urls") if "[forgotten]" in row["url"]} == {"forgotten"}


def test_a_pending_url_that_holds_it_is_not_fetched(rig):
    crawl(rig, steps=1).crawl(f"{HOME}{ZELDA}", steps=1)
    forget(rig.db, rig.settings, [ZELDA, PHONE])
    rig.fetched.clear()
    rig.work()
    assert leaks(rig) == [] and not any("zelda" in url or "forgotten" in url for url in rig.fetched)


def test_the_next_forget_finishes_one_that_was_cut_short(rig, monkeypatch):
    crawl(rig)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(scrub, "scrub_tables", lambda db: 1 / 0)
        forget(rig.db, rig.settings, [ZELDA])
    forget(rig.db, rig.settings, [PHONE])
    assert leaks(rig) == []


def test_a_body_that_cannot_be_edited_gives_way_to_its_text():
    redactor = Redactor(fingerprints(ZELDA))
    text = redactor.text(f"Ask {ZELDA}")
    after = redacted_body(
        redactor, PackedBody("pdf", "application/pdf", "", "", b"%PDF-1.7 \0 packed"), StandIn("<T>", text, "")
    )
    assert (after.kind, unpack(after.body, after.encoding, 100)) == (
        "html",
        b"<title>&lt;T&gt;</title><p>Ask [forgotten]</p>",
    )
    broken = PackedBody("asset", "image/png", "gzip", "", b"no gzip")
    assert redacted_body(redactor, broken, None) == broken


def test_the_files_are_cleared_in_mid_crawl(cli, site, store_url):
    for number in range(60):
        site[f"/{number}"] = linking(f"/{number + 1}", says=f"walrus {number} {ZELDA}")
    running = cli.start("crawl", site.url + "/0", "--rate", "5")
    wait_for(lambda: cli.status()["fetched"] >= 3)
    cli.run("search", "walrus")
    copy = safety_copy(Settings(data=str(cli.data), store=store_url), "test")
    (own := copy.with_name("own.db")).touch()
    assert copy.name in "".join(cli.run("forget", ZELDA).stderr.split()) and own.exists() and not copy.exists()
    cli.run("rate", "default", FLAT_OUT[1])
    assert running.wait() == 0
    assert cli.rows("emails") == [] and len(cli.rows("pages")) == 60
    assert {row["word"]: row["count"] for row in cli.rows("words")}["walrus"] == 60
    files = list(Path(cli.data).rglob("*"))
    if store_url:
        import psycopg

        with psycopg.connect(store_url, autocommit=True) as connection:
            connection.execute("CHECKPOINT")
            sql = "SELECT current_setting('data_directory'), oid::text FROM pg_database"
            sql += " WHERE datname = current_database()"
            top, oid = connection.execute(sql).fetchone()
        files = list(Path(top, "base", oid).iterdir())
    contents = [path.read_bytes() for path in files if path.is_file()]
    assert any(b"walrus" in each for each in contents) and not any(b"zelda" in each for each in contents)


def test_documents_and_items_are_cleared_and_stay_so(cli, site):
    site["/"] = f'<div class="card">{ZELDA}</div><div class="card">bo</div><a href="/a.pdf">a</a>'
    site["/a.pdf"] = Answer(
        pdf(f"Ask {ZELDA} about tea", link="http://b.test/"), headers={"Content-Type": "application/pdf"}
    )
    cli.run("crawl", site.url, *FLAT_OUT, "--documents", "--item", "css:.card", "--field", "who=xpath:.")
    cli.run("forget", ZELDA)
    for command in ("status", "reparse", "recrawl"):
        cli.run(command)
        assert [row["who"] for row in cli.rows("items")] == ["[forgotten]", "bo"]
        assert cli.rows("pages")[1]["text"] == "Ask [forgotten] about tea"
    assert cli.rows("changes") == []
    assert not any(b"zelda" in path.read_bytes() for path in Path(cli.data).rglob("*") if path.is_file())
