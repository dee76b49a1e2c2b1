import csv
import io
import os
from datetime import date

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawler.errors import UsageError
from crawler.inputs import seeds
from crawler.inputs.seeds import read_seeds

A, B = "https://a.org/", "https://b.org/"


def read(content, name="seeds", column=None):
    data = content.encode() if isinstance(content, str) else content
    return [(number, seed.url, seed.columns) for number, seed in read_seeds(io.BytesIO(data), name, column)]


def urls(content, **options):
    return [url for _, url, _ in read(content, **options)]


def saved(workbook):
    workbook.save(out := io.BytesIO())
    return out.getvalue()


@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("encoding", "name"),
    [("utf-8-sig", "Süd"), ("utf-16", "北京"), ("cp1252", "Café Nord"), ("gbk", "北京贸易有限公司")],
)
def test_a_table_as_people_save_it(separator, end, encoding, name):
    lines = ["Supplier list", "", "Name,Website", f"{name},{A}", ",", "# old,c.org", "None yet,", "Beta, b.org "]
    assert read(end.join(lines).replace(",", separator).encode(encoding)) == [
        (4, A, {"Name": name}),
        (7, None, {"Name": "None yet"}),
        (8, B, {"Name": "Beta"}),
    ]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("", []),
        ("```\na.org\0\n```\n", [A]),
        ("# shops\n\n a.org # ours\nb.org\na.org", [A, B, A]),
        ("My sites\nURL\na.org\n", [A]),
        ("not a url\na.org\n", [None, A]),
        ("http://[broken\na.org\n", [None, A]),
        ("nothing\nhere\n", [None, None]),
        (f"{A}x,y\n{B}x,z\n", [A + "x,y", B + "x,z"]),
        (f"url\n{A}x;v=1\n{B}\n", [A + "x;v=1", B]),
        (f'"{A}x,y"\n"{B}"\n', [A + "x,y", B]),
        (f"{A};\n{B};\n", [A, B]),
        (f"{A},\n{B}\n", [A, B]),
        ("a.org, b.org", [A, B]),
        (f"url,name\n{A}x;v=1,Acme\n", [A + "x;v=1"]),
        (f"url;name\n{A}x;Acme, Inc\n", [A + "x"]),
        (f"sep=;\n{A};x\n", [A]),
        ("Name,Website\n", []),
        ("Name,Website\nAcme,\nBeta,b.org", [None, B]),
        ("Acme,\nBeta,b.org", [None, B]),
        ("Name,Website\nAcme,a.org\nName,Website\nBeta,b.org", [A, B]),
        ("#,Name,URL\n#1,Acme,a.org\n", [A]),
        (f"Source,{B}\nName,City,Website\nAcme,Rome,a.org\n", [A]),
        ("J.Crew,x@a.org,a.org\nSt.Gallen,y@b.org,b.org\n", [A, B]),
        (f"Amazon.com,{A}\nBooking.com,{B}\n", [A, B]),
        (f"Website,Logo URL\na.org,{B}logo.png\n", [A]),
        ("公司,公司网址\nb.org,a.org\n", [A]),
    ],
)
def test_layouts(content, expected):
    assert urls(content) == expected


def test_columns_without_a_header_or_with_one_name():
    assert read(f"{A},Acme\n{B},Beta", "x.csv") == [(1, A, {"column 2": "Acme"}), (2, B, {"column 2": "Beta"})]
    assert read("Tel,URL,Tel\n1,a.org,2,3") == [(2, A, {"Tel": "1", "Tel (2)": "2", "column 4": "3"})]


def test_a_login_in_another_column_is_dropped():
    assert read("URL,Note\na.org,ftp://anna:s3cret@b.org/") == [(2, A, {"Note": "ftp://b.org/"})]


def test_an_ambiguous_column_must_be_chosen():
    content = "Old,New\na.org,b.org\n"
    with pytest.raises(UsageError, match=r"'Old', 'New'.*--seed-column"):
        read(content)
    assert read(content, column="new") == read(content, column="2") == [(2, B, {"Old": "a.org"})]
    with pytest.raises(UsageError, match="no column 'Newer'; its columns are 'Old', 'New'"):
        read(content, column="Newer")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(600), r"old \.xls"),
        (b"PK\x03\x04 cut short", "not an xlsx"),
        (bytes(range(256)), "not a text file"),
        ("a.org\n" + "x" * 2**21, "line 2: longer than"),
        ('Name,URL\nAcme,a.org\n"Beta,b.org\n"Gamma",c.org\n', "line 3: a quote"),
        ('Name,URL\n"Acme,a.org\nBeta,b.org\n', "line 2: a quote"),
    ],
    ids=lambda value: ascii(value[:12]),
)
def test_refusals_name_their_cause(content, cause):
    with pytest.raises(UsageError, match=cause):
        read(content)


def test_a_file_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(seeds, "MAX_SEED_FILE_BYTES", 10)
    with pytest.raises(UsageError, match="larger than"):
        read("a.org\n" * 2)


def test_the_encoding_may_show_only_late():
    content = "Name,URL\n" + f"{'x' * 200},a.org\n" * 3000 + "北京贸易有限公司,b.org\n"
    assert read(content.encode("gbk"))[-1] == (3002, B, {"Name": "北京贸易有限公司"})


def test_a_pipe_is_read():
    reader, writer = os.pipe()
    os.write(writer, "a.org\n".encode("utf-16"))
    os.close(writer)
    with open(reader, "rb") as stream:
        assert [seed.url for _, seed in read_seeds(stream, "-")] == [A]


def test_a_workbook_with_notes_links_and_a_hidden_sheet():
    workbook = openpyxl.Workbook()
    workbook.active.append(["Read me first"])
    sheet = workbook.create_sheet()
    for row in [["Suppliers"], [], ["Since", "Website"], [date(2020, 1, 2), "Visit"], [7, f'=HYPERLINK("{B}","Go")']]:
        sheet.append(row)
    sheet["B4"].hyperlink = A
    hidden = workbook.create_sheet()
    hidden.append(["c.org"])
    hidden.sheet_state = "hidden"
    assert read(saved(workbook)) == [(4, A, {"Since": "2020-01-02"}), (5, B, {"Since": "7"})]


def test_a_linked_name_is_kept():
    workbook = openpyxl.Workbook()
    workbook.active.append(["Company", "City"])
    workbook.active.append(["Acme", "Rome"])
    workbook.active["A2"].hyperlink = A
    assert read(saved(workbook)) == [(2, A, {"Company": "Acme", "City": "Rome"})]


@given(st.lists(st.text(' ,;|\t\n"aé中', max_size=8), min_size=1, max_size=5), st.sampled_from(",;\t|"))
def test_what_a_csv_writer_saves_comes_back(names, separator):
    out = io.StringIO()
    csv.writer(out, delimiter=separator).writerows([("Name", "URL"), *((name, A) for name in names)])
    assert [row[1:] for row in read(out.getvalue())] == [(A, {"Name": name.strip()}) for name in names]


@given(st.lists(st.sampled_from([A, "b.org", "URL", "x", *',;\t\n"# \0'])).map("".join))
def test_any_text_is_read_or_refused(content):
    try:
        numbers = [number for number, _, _ in read(content)]
    except UsageError as error:
        assert "seeds" in str(error)
    else:
        assert numbers == sorted(numbers)
