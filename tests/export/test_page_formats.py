import gzip
import io
import json
import subprocess
import sys

import brotli
import pytest
from warcio.archiveiterator import ArchiveIterator

from crawler.export.warc import WarcWriter
from crawler.operations.results import reading
from crawler.store.queries.bodies import StoredPage
from tests.support.command import FLAT_OUT, PROGRAM
from tests.support.site import Answer, linking

STORY = "The heron stood in the shallow water for most of the morning, and nobody who passed could say why. " * 4


def responses(stream):
    return {
        record.rec_headers["WARC-Target-URI"]: (record.http_headers, record.content_stream().read())
        for record in ArchiveIterator(stream, check_digests="raise", verify_http=True)
        if record.rec_type == "response"
    }


def test_a_warc_reader_gets_each_pages_bytes(cli, site):
    bodies = {"/plain": "<p>图书馆".encode("gbk"), "/gzip": b"<p>gzip", "/br": b"<p>br", "/chunked": b"<p>chunked"}
    site["/plain"] = Answer(bodies["/plain"], headers={"Content-Type": "text/html; charset=gbk", "Set-Cookie": "id=7"})
    site["/gzip"] = Answer(gzip.compress(bodies["/gzip"]), headers={"Content-Encoding": "gzip"})
    site["/br"] = Answer(brotli.compress(bodies["/br"]), headers={"Content-Encoding": "br"})
    site["/chunked"] = Answer(b"a\r\n<p>chunked\r\n0\r\n\r\n", headers={"Transfer-Encoding": "chunked"})
    site["/"] = bodies["/"] = linking(*bodies, "/gone").encode()
    cli.run("crawl", site.url, *FLAT_OUT)
    for name, start in (("pages.warc", b"WARC/1.1\r\n"), ("pages.warc.gz", b"\x1f\x8b")):
        assert "Wrote 5 rows" in cli.run("export", "pages", "-o", name).stderr
        subprocess.run([sys.executable, "-m", "warcio.cli", "check", name], cwd=cli.folder, check=True)
        data = (cli.folder / name).read_bytes()
        assert data.startswith(start)
        found = responses(io.BytesIO(data))
        assert {url.removeprefix(site.url): body for url, (_, body) in found.items()} == bodies
        head = found[f"{site.url}/plain"][0]
        assert (head["Content-Type"], head["Set-Cookie"]) == ("text/html; charset=gbk", None)


@pytest.mark.parametrize(
    "head",
    [
        "HTTP/2 200 \r\ncontent-encoding: zstd\r\ncontent-length: 99\r\n\r\n",
        "HTTP/1.0 200\nContent-Type: text/plain\nTransfer-Encoding : chunked\nX-Name: caf\xe9\n\n",
        "",
    ],
)
def test_any_head_becomes_one_that_is_true_of_the_body(head):
    page = StoredPage("http://a.example/", "", 200, 0.0, "html", "text/html", head, "", b"1\r\nx\r\n0\r\n\r\n")
    WarcWriter(out := io.BytesIO(), compress=False, with_requests=False).add(page)
    ((headers, body),) = responses(io.BytesIO(out.getvalue())).values()
    assert (body, headers["Content-Length"], headers["Content-Type"]) == (page.packed, "11", "text/html")
    assert headers.statusline == "200 OK"


def article(number):
    menu = "<nav><a href='/'>Home</a> <a href='/'>Shop</a></nav>"
    story = f"<h2>Morning</h2><p>{number}. {STORY}<b>Then</b> it flew."
    return f"<title>Day *{number}*</title>{menu}<article>{story}</article>"


@pytest.mark.parametrize(
    ("format", "start", "within"),
    [("text", "Day *1*\nhttp://a.example/\n\n", "Then it flew."), ("markdown", "# Day \\*1\\*\n\n<http", "**Then**")],
)
def test_main_text_as_one_document(new_rig, format, start, within):
    rig = new_rig()
    rig.web = {"http://a.example/": article(1)}
    reading.export(rig.crawl(*rig.web).db, "default", "pages", format, out := io.BytesIO())
    written = out.getvalue().decode()
    assert written.startswith(start)
    assert within in written
    assert "Shop" not in written


def test_main_text_from_several_processes_stays_with_its_row_and_a_closed_pipe_is_quiet(cli, site):
    site["/"] = linking(*(f"/{number}" for number in range(10, 50)))
    for number in range(10, 50):
        site[f"/{number}"] = article(number) + f"<footer>{STORY * 10}</footer>"
    cli.run("crawl", site.url, *FLAT_OUT)
    rows = cli.rows("pages", "--with", "main-text", "--limit", "31")[1:]
    assert [f"{number}. The heron" in row["main_text"] for number, row in enumerate(rows, 10)] == [True] * 30
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*PROGRAM, "export", "pages"], env=cli.env, **pipes) as export:
        assert json.loads(export.stdout.readline())["url"] == f"{site.url}/"
        export.stdout.close()
        assert (export.stderr.read(), export.wait()) == (b"", 0)
