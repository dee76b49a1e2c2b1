"""The guides to a contact sheet and to documents, as a user follows them."""

import json

import openpyxl

from tests.e2e.rig import LOOPBACK, fates, rows
from tests.support.command import FLAT_OUT
from tests.support.documents import docx, pdf
from tests.support.site import Answer, linking, text


def test_from_a_workbook_to_a_sheet(cli, new_site):
    mill, tea, shy = new_site().grow(100), new_site(), new_site()
    mill["/"] = linking("/p1", "/p2") + '<a href="/card.vcf">Our card</a>'
    card = "BEGIN:VCARD\nEMAIL:info@mill.example\nTEL:+44 20 7946 0958\nEND:VCARD\n"
    mill["/card.vcf"] = Answer(card, headers={"Content-Type": "application/octet-stream"})
    tea["/"] = "<p>电话：０１０－６５５２９９８８ 邮箱：sales＠tea.example"
    shy["/"], shy["/robots.txt"] = '<a href="/reach">Contact</a>', text("User-agent: *\nDisallow: /reach")
    book = openpyxl.Workbook()
    for row in ("Firm", "网址"), ("Mill", f"{mill.url}（官网）"), ("Tea", f"{tea.url}/old；{shy.url}"), ("Gone", "n/a"):
        book.active.append(row)
    book.save(cli.folder / "供应商 (2).xlsx")

    for _ in range(2):
        said = cli.run("contacts", "供应商 (2).xlsx", "-o", "sheet.xlsx", *LOOPBACK, *FLAT_OUT).stderr
        header, *cells = openpyxl.load_workbook(cli.folder / "sheet.xlsx").active.values
        wanted = [header.index(name) for name in ("Firm", "best_email", "phones", "fallback", "reason")]
        assert [[row[at] or None for at in wanted] for row in cells] == [
            ["Mill", "info@mill.example", "+442079460958", None, None],
            ["Tea", "sales@tea.example", "+861065529988", "home page", None],
            ["Tea", None, None, None, "contact page disallowed by robots.txt"],
            ["Gone", None, None, None, "not a URL or a host name"],
        ]
        assert "Rows with an address: 2 of 4." in said
        assert "1 contact page disallowed by robots.txt" in said
        assert mill.paths == ["/", "/card.vcf"]


def test_sites_that_block_us_say_so_and_cost_no_other_row(cli, new_site):
    walled, turning, plain = new_site(), new_site(), new_site()
    walled.fallback = turning.fallback = challenge = Answer("Just a moment", 403, {"cf-mitigated": "challenge"})
    home = linking(*(f"/{number}" for number in range(30))) + '<a href="/reach">Contact</a>'
    turning["/"] = lambda _: home if turning.paths == ["/"] else challenge
    plain["/"] = "<p>We bake bread."
    (cli.folder / "firms.txt").write_text("\n".join(site.url for site in (walled, turning, plain)))
    cli.run("contacts", "firms.txt", "-o", "sheet.jsonl", "--patience", "1s", *LOOPBACK, *FLAT_OUT, expect=3)
    reasons = [json.loads(line)["reason"] for line in (cli.folder / "sheet.jsonl").read_text().splitlines()]
    assert [reason.partition(":")[0] for reason in reasons] == ["blocked", "blocked", "no address found"]


def test_the_sheet_never_replaces_the_list(cli):
    (cli.folder / "firms.csv").write_text("http://127.0.0.1:9/")
    assert "would replace your list" in cli.run("contacts", "firms.csv", "-o", "firms.csv", expect=2).stderr


def test_documents_are_counted_then_read_and_searched(either_bus, cli, site):
    site["/"] = linking("/a.PDF?v=1", "/get?id=2", "/scan.pdf") + "<p>Tel. +44 20 7946 0958"
    site["/a.PDF?v=1"] = Answer(pdf("A walrus: press@example.org", link="/next"))
    site["/get?id=2"] = Answer(docx("海象招标公告", link="/"), headers={"Content-Type": "application/octet-stream"})
    site["/scan.pdf"], site["/next"] = Answer(pdf(None)), "<p>Next"
    assert "3 documents (PDF, Word, Excel) passed over" in either_bus.crawl(site.url, *FLAT_OUT).stderr
    either_bus.crawl(site.url, "--documents")
    pages = {row["url"].removeprefix(site.url) for row in rows(cli, "pages", "default")}
    assert pages == {"/", "/a.PDF?v=1", "/get?id=2", "/next"}

    again = either_bus.crawl(site.url, *FLAT_OUT, "--documents", "--focus", "contacts", "--name", "read")
    assert "passed over" not in again.stderr
    assert fates(cli, site.url, "read") == {
        **dict.fromkeys(["/", "/a.PDF?v=1", "/get?id=2", "/next"], 200),
        "/scan.pdf": "failed: scanned document",
    }
    (row,) = rows(cli, "sites", "read")
    assert (row["emails"], row["phones"]) == (["press@example.org"], ["+442079460958"])
    assert "/get?id=2" in cli.run("search", "招标", "--json", "--name", "read").stdout

    cli.run("export", "pages", "--format", "original", "-o", "files/", "--name", "read")
    saved = {path.name: path.read_bytes() for path in (cli.folder / "files").glob("*/*")}
    assert saved == {"a.PDF@v=1.pdf": site.pages["/a.PDF?v=1"].body, "get@id=2.docx": site.pages["/get?id=2"].body}
    assert "海象招标公告" in cli.run("export", "pages", "--format", "markdown", "--name", "read").stdout
