import asyncio
import io
import os
import random
import subprocess
import sys
import time
from contextlib import closing
from functools import partial

import openpyxl
import pytest
import xlwt

from crawler.messages import CrawlRef, NoContent, ResponseHead
from crawler.options import CrawlOptions
from crawler.parse import isolation
from crawler.parse.document import Document
from crawler.parse.readers import documents, office
from crawler.parse.response import open_response
from crawler.web.kinds import kind_of, kinds_switched_on
from tests.support.documents import docx, pdf, zipped

ALL_ON = kinds_switched_on(CrawlOptions(documents=True, focus="contacts"))


def opened(data, content_type="application/octet-stream"):
    kind = kind_of(content_type, data, "", ALL_ON)
    page = ResponseHead(CrawlRef("c", 1, 0, 0), "https://example.org/file", kind, 200, content_type, "", "", 2**24, 0)
    return open_response(page, data)


def saved(workbook):
    workbook.save(file := io.BytesIO())
    return file.getvalue()


def xls():
    workbook = xlwt.Workbook()
    sheet = workbook.add_sheet("名单")
    sheet.write(0, 0, "王芳")
    sheet.write(0, 1, 13812345678)
    return saved(workbook)


def test_a_pdf_gives_its_title_text_and_links():
    found = opened(pdf("One\nSee https://example.org/b.", "招标公告", link="/a", title="Report"))
    assert (found.title, found.text) == ("Report", "One\nSee https://example.org/b.\n招标公告")
    assert (found.hrefs, found.note) == (["/a", "https://example.org/b"], "")


def test_words_that_a_lines_end_broke_are_whole():
    long_line = "本项目现已具备招标条件欢迎符合要求的单位前来图书"
    found = opened(pdf(f"a wal-\nrus, ana@mill-\nbakery.example\n标题\n{long_line}\n馆投标"))
    assert found.text == f"a walrus, ana@mill-bakery.example\n标题\n{long_line}馆投标"


def test_a_word_file_gives_its_text_and_links():
    found = opened(docx("招标公告", "a &lt;b&gt;", link="https://example.org/?a=1&amp;b=2"))
    assert (found.title, found.text, found.hrefs) == ("招标公告", "招标公告\na <b>", ["https://example.org/?a=1&b=2"])


def test_every_row_of_every_sheet_is_read():
    workbook = openpyxl.Workbook()
    workbook.properties.title = "Staff & friends"
    for number in range(10_050):
        workbook.active.append([f"row{number}"])
    workbook.active["A1"].hyperlink = "mailto:ana@example.org"
    workbook.create_sheet("二").append(["王芳", 13812345678])
    found = opened(saved(workbook))
    assert found.text.endswith("row10049\n二\n王芳 13812345678")
    assert (found.title, found.hrefs) == ("Staff & friends", ["mailto:ana@example.org"])
    assert "links far down" in found.note


def test_an_old_excel_file_is_read():
    assert opened(xls()).text == "名单\n王芳 13812345678"


@pytest.mark.parametrize("content_type", ["text/html", "application/msword", "image/png", ""])
def test_the_bytes_decide_the_kind(content_type):
    assert opened(pdf("one"), content_type).text == opened(docx("one"), content_type).text == "one"


def test_a_page_that_is_served_as_a_pdf_is_a_page():
    assert opened(b"<html><p>Sign in", "application/pdf").text == "Sign in"


def locked_office_file():
    """A compound file whose one stream has the name that Office gives to an encrypted package."""
    data, name = bytearray(xls()), "EncryptedPackage\0".encode("utf-16-le")
    at = data.rindex("Workbook".encode("utf-16-le"))
    data[at : at + 65] = name.ljust(64, b"\0") + bytes([len(name)])
    return bytes(data)


FAULTY = {
    "scanned pdf": (pdf(None, None), "scanned document"),
    "scanned docx": (docx(more={"word/media/image1.png": "x"}), "scanned document"),
    "locked pdf": (pdf("one", locked=True), "document locked"),
    "locked docx": (locked_office_file(), "document locked"),
    "cut pdf": (pdf("one")[:200], "document damaged"),
    "cut docx": (docx("one")[:-100], "document damaged"),
    "cut xls": (xls()[:1500], "document damaged"),
    "an archive": (zipped({"word/list.txt": "one"}), None),
}


@pytest.mark.parametrize("name", FAULTY)
def test_a_file_that_cannot_be_read_has_its_reason(name):
    data, reason = FAULTY[name]
    assert opened(data).reason == reason


def test_a_file_that_is_read_in_part_says_so(monkeypatch):
    assert opened(pdf("one", None)).note == "read only in part: 1 of 2 pages are scanned"
    monkeypatch.setattr(documents, "MAX_TEXT_CHARS", 5)
    found = opened(docx("one two three"))
    assert (found.text, found.note) == ("one t", "read only in part: its text passes 5 characters")


def test_a_file_that_unpacks_too_far_is_not_unpacked(monkeypatch):
    monkeypatch.setattr(office, "MAX_UNPACKED_BYTES", 2**20)
    assert opened(docx("a" * 2**21)).reason == "too large"


@pytest.mark.parametrize(
    "whole", [pdf("one two", "三", link="/a"), docx("one", "two"), xls()], ids=["pdf", "docx", "xls"]
)
def test_a_spoilt_file_gives_a_document_or_a_reason(whole):
    chance = random.Random(1)
    for _ in range(100):
        data = bytearray(whole[: chance.choice([len(whole), chance.randrange(20, len(whole))])])
        for _ in range(3):
            data[chance.randrange(8, len(data))] = chance.randrange(256)
        found = opened(bytes(data))
        assert isinstance(found, Document) or found.reason or found.detail


def apart(*reads):
    async def in_turn():
        with closing(isolation.DocumentOpener()) as opener:
            return [await opener.open(read, lambda: None) for read in reads]

    return asyncio.run(in_turn())


def process_id():
    return NoContent(detail=str(os.getpid()))


def spoil_the_process():
    os.environ["SPOILT"] = "yes"
    return process_id()


def crash_if_spoilt():
    return os._exit(7) if "SPOILT" in os.environ else process_id()


def test_documents_come_back_whole_from_a_child_process():
    files = [pdf("one", link="/a"), docx(*(f"{number} {'long ' * 200}" for number in range(2000))), pdf("two") * 999]
    assert apart(*(partial(opened, data) for data in files)) == list(map(opened, files))


def test_one_child_opens_file_after_file_until_one_kills_it():
    first, second, crashed, third = apart(process_id, process_id, partial(os._exit, 7), process_id)
    assert process_id() != first == second != third
    assert (crashed.reason, crashed.detail[:13]) == ("parser crashed", "exit status 7")


def test_a_file_is_not_blamed_for_what_an_earlier_one_did_to_the_child():
    first, second = apart(spoil_the_process, crash_if_spoilt)
    assert second.detail.isdigit() and second != first


def test_a_file_that_hangs_costs_no_other(monkeypatch):
    monkeypatch.setattr(isolation, "MAX_PARSE_S", 0.01)
    monkeypatch.setattr(isolation, "_SIGN_OF_LIFE_S", 0.01)

    async def in_turn():
        with closing(isolation.DocumentOpener()) as opener:
            hung = await opener.open(partial(time.sleep, 600), lambda: None)
            monkeypatch.undo()
            return hung.reason, (await opener.open(process_id, lambda: None)).detail.isdigit()

    assert asyncio.run(in_turn()) == ("parser timed out", True)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the limit")
def test_the_childs_memory_is_bounded():
    def greedy():
        import psutil

        return bytes(psutil.Process().memory_info().vms + 2 * isolation.MAX_DOCUMENT_MEMORY_BYTES)[:0]

    assert apart(greedy)[0].reason == "too large"


def test_a_vcard_reads_as_a_visiting_card():
    card = (
        "BEGIN:VCARD\r\nVERSION:2.1\r\nFN;CHARSET=UTF-8;ENCODING=QUOTED-PRINTABLE:=E7=8E=8B=\r\n=E8=8A=B3\r\n"
        "ORG:Mill\\, Ltd;Sales\r\nitem1.EMAIL;TYPE=work:ana@mill.\r\n example\r\nTEL;VALUE=uri:tel:+44-20-7946-0958\r\n"
        "TEL;TYPE=work,fax:+44 20 7946 0959\r\nPHOTO;ENCODING=b:QUJD\r\nURL:https://mill.example/\r\nEND:VCARD\r\n"
    )
    found = opened(card.encode())
    assert found.text.split("\n")[:5] == [
        "王芳",
        "Mill, Ltd Sales",
        "ana@mill.example",
        "Tel: +44-20-7946-0958",
        "Fax: +44 20 7946 0959",
    ]
    assert (found.title, found.hrefs) == ("王芳", ["https://mill.example/"])


def test_a_documents_process_imports_nothing_to_set_itself_up():
    """What a child imports, it imports again each time that it is renewed."""
    script = """
import asyncio, sys
from crawler.messages import NoContent
from crawler.parse.isolation import DocumentOpener
opening = DocumentOpener().open(lambda: NoContent(detail=" ".join(sys.modules)), lambda: None)
in_child = asyncio.run(opening).detail.split()
print(set(in_child) - set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"
