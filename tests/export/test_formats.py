import csv
import errno
import io
import json
import os
import subprocess
import sys
from pathlib import Path

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl.utils.escape import unescape
from pyarrow import parquet
from rich.cells import cell_len

from crawler.errors import CrawlerError, UsageError
from crawler.export import xlsx
from crawler.export.files import replacing
from crawler.export.formats import FORMATS, format_for, write_rows

COLUMNS = {"title": str, "count": int, "score": float, "ok": bool, "emails": list, "extra": object}
ROWS = [("爬虫", -3, 0.5, True, ["a@x.org", "b@x.org"], {"k": [1]}), (None,) * 6]
FORMULAS = ["=1+1", "+1", "-1", "@A1", "\t=1", "\r=1", " =1", "＝1"]


def written(format, columns=COLUMNS, rows=ROWS):
    out = io.BytesIO()
    assert write_rows(format, columns, iter(rows), out) == len(rows)
    return out.getvalue()


def workbook(columns, rows):
    return openpyxl.load_workbook(io.BytesIO(written("xlsx", columns, rows)))


def test_the_ending_gives_the_format():
    assert format_for(Path("a.b.CSV")) == "csv"
    with pytest.raises(UsageError, match=r"\.jsonl.*\.xlsx"):
        format_for(Path("pages.doc"))


def test_a_missing_library_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    for call in (lambda: format_for(Path("a.parquet")), lambda: written("parquet")):
        with pytest.raises(UsageError, match=r'pip install "\.\[parquet\]"'):
            call()


@given(st.text() | st.text("\x85\u2028\u2029\n\r\x0b\x1c"))
def test_jsonl_is_one_line_a_row(text):
    (line,) = written("jsonl", {"text": str, "none": int}, [(text, None)]).decode().splitlines()
    assert json.loads(line) == {"text": text, "none": None}


def test_csv_suits_excel():
    assert written("csv").decode() == (
        '\ufefftitle,count,score,ok,emails,extra\r\n爬虫,-3,0.5,true,a@x.org; b@x.org,"{""k"":[1]}"\r\n,,,,,\r\n'
    )


@pytest.mark.parametrize("text", FORMULAS)
def test_csv_holds_no_formula(text):
    data = written("csv", {text: str, "list": list, "any": object}, [(text, [text], text)])
    header, row = csv.reader(io.StringIO(data.decode("utf-8-sig"), newline=""))
    assert {header[0], *row} == {"'" + text}


def test_xlsx_keeps_types():
    assert list(workbook(COLUMNS, ROWS).active.values)[1] == ("爬虫", -3, 0.5, True, "a@x.org; b@x.org", '{"k":[1]}')
    assert workbook({"id": int}, [(10**15 + 1,)]).active["A2"].value == "1000000000000001"


@pytest.mark.parametrize("text", [*FORMULAS, "#N/A", "a\x00\x1b\ufffeb", "_x0041_", "_x0041\x01"])
def test_xlsx_text_stays_text(text):
    for (cell,) in workbook({text: str}, [(text,)]).active.rows:
        assert (cell.data_type, unescape(cell.value)) == ("s", text)


@pytest.mark.parametrize("letter", ["a", "😀", "\x01"])
def test_xlsx_continues_a_long_cell(letter):
    book = workbook({"n": int, "text": str}, [(1, letter * 70_000)])
    first = book["Rows"]["B2"].value
    _, *parts = book["Long cells"].values
    assert {part[:2] for part in parts} == {("Rows", "B2")}
    pieces = [first, *(part[3] for part in parts)]
    assert max(len(piece.encode("utf-16-le")) // 2 for piece in pieces) <= 32_767
    assert unescape("".join(pieces).replace(" [continued in the sheet Long cells]", "")) == letter * 70_000


def test_xlsx_continues_a_full_sheet(monkeypatch):
    monkeypatch.setattr(xlsx, "SHEET_ROWS", 3)
    book = workbook({"n": int}, [(n,) for n in range(4)])
    assert [[value for (value,) in sheet.values] for sheet in book] == [["n", 0, 1], ["n", 2, 3]]


def test_parquet_keeps_types():
    assert parquet.read_table(io.BytesIO(written("parquet"))).to_pylist() == [
        dict(zip(COLUMNS, (*ROWS[0][:5], '{"k":[1]}'), strict=True)),
        dict.fromkeys(COLUMNS),
    ]
    assert parquet.read_table(io.BytesIO(written("parquet", rows=[]))).column_names == list(COLUMNS)


def test_the_table_lines_up_wide_characters(monkeypatch):
    monkeypatch.setenv("COLUMNS", "16")
    assert written("table", {"word": str, "count": int}, [("网络爬虫工具", 12), ("a\nb", 3)]).decode().splitlines() == [
        "word       count",
        "─────────  ─────",
        "网络爬虫…     12",
        "a b            3",
    ]


@given(st.lists(st.tuples(st.text("a中 \x1b\x9b\x07\r\u202e"), st.integers()), max_size=4), st.integers(5, 60))
def test_the_table_fits_and_holds_no_controls(rows, width):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("COLUMNS", str(width))
        lines = written("table", {"\x1b[2J": str, "n": int}, rows).decode().split("\n")
    assert all(line.isprintable() and cell_len(line) <= width for line in lines)


@pytest.mark.parametrize("format", FORMATS)
def test_every_format_goes_down_a_pipe(format, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        with replacing(pipe) as out:
            assert write_rows(format, COLUMNS, ROWS, out) == 2
        assert reader.read()[:4] == written(format)[:4]
    assert pipe.is_fifo()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize(
    ("fault", "raised"), [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(errno.ENOSPC, "No space"), CrawlerError)]
)
def test_a_failed_export_leaves_the_old_file(format, fault, raised, tmp_path):
    def rows():
        yield from ROWS
        raise fault

    (path := tmp_path / "out").write_text("old")
    with pytest.raises(raised), replacing(path) as out:
        write_rows(format, COLUMNS, rows(), out)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="there is no /dev/full")
@pytest.mark.filterwarnings("error", "ignore::ResourceWarning")  # Those may be of any earlier test's garbage.
@pytest.mark.parametrize("format", FORMATS)
def test_a_full_disk_is_named(format):
    with pytest.raises(CrawlerError, match="No space left"), replacing(Path("/dev/full")) as out:
        write_rows(format, {"text": str}, ((f"{n**9:x}",) for n in range(3000)), out)


def test_replacing_keeps_a_link_and_the_mode(tmp_path):
    (real := tmp_path / "real").touch(0o600)
    (link := tmp_path / "link").symlink_to(real)
    with replacing(link) as out:
        out.write(b"new")
        out.flush()
        assert real.read_bytes() == b""
    assert (link.is_symlink(), real.read_bytes(), real.stat().st_mode & 0o777) == (True, b"new", 0o600)


@pytest.mark.parametrize(("name", "cause"), [("gone/out.csv", "gone does not exist"), (".", "is a folder")])
def test_a_wrong_path_is_named(tmp_path, name, cause):
    with pytest.raises(UsageError, match=cause), replacing(tmp_path / name):
        pass


def test_redirected_standard_output_is_not_replaced(tmp_path):
    code = (
        "import pathlib, crawler.export.files as files\n"
        "with files.replacing(pathlib.Path('/dev/stdout')) as out: out.write(b'new')"
    )
    (log := tmp_path / "log").write_text("old ")
    with log.open("ab") as stdout:
        subprocess.run([sys.executable, "-c", code], stdout=stdout, check=True)
    assert log.read_text() == "old new"
