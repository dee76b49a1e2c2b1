import io
import json
import tracemalloc
from datetime import date, datetime

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyarrow import parquet

import crawler
from crawler.errors import UsageError
from crawler.export.formats import write_rows
from crawler.operations.results import browse, reading
from crawler.results.selection import Selection
from crawler.results.table import Table

COLUMNS = {"id": int, "name": str, "price": float, "tags": list, "on": date, "url": str, "a>b, c": object}
ROWS = [
    (1, "École", 9.5, ["green", "Loose"], "2026-03-31T23:00:00", "http://a.test/%E4%BA%A7%E5%93%81/", "9"),
    (2, "eau", 10, [], "2026-04-01", "http://xn--fiqs8s.test/", "10"),
    (3, "Zinc Straße", None, ["black"], None, "http://a.test/100%25", 11),
    (4, None, 10.0, None, "2025-12-01", None, True),
]


def ids(**selection):
    return [row[0] for row in Selection(**selection).apply(Table(COLUMNS, iter(ROWS))).rows]


@pytest.mark.parametrize(
    ("condition", "wanted"),
    [
        ("price>9.5", [2, 4]),
        (" PRICE  == 10 ", [2, 4]),
        ("price!=10", [1, 3]),
        ("price<=1e1", [1, 2, 4]),
        ("price=", [3]),
        ("tags!=", [1, 3]),
        ("name~e\u0301COLE", [1]),
        ("name~STRASSE", [3]),
        ("name='Zinc Straße'", [3]),
        ("name=école", []),
        ("name<F", [1, 2]),
        ("tags=black", [3]),
        ("tags~loose", [1]),
        ("tags~n; L", []),
        ("on=2026-03", [1]),
        ("on<=2026-03-31", [1, 4]),
        ("on>2025", [1, 2]),
        ("url~/产品/", [1]),
        ("url~%e4%ba%a7", [1]),
        ("url~中国", [2]),
        ("url=http://a.test/产品/", [1]),
        ("a>b, c>9", [2, 3]),
        ("a>b, c=true", [4]),
    ],
)
def test_conditions(condition, wanted):
    assert ids(where=[condition]) == wanted


def test_order_is_blind_to_case_and_puts_empty_cells_last():
    assert ids(sort=["name"]) == [2, 1, 3, 4]
    assert ids(sort=["name:DESC"]) == [3, 1, 2, 4]
    assert ids(sort=["price:desc,id:desc"]) == ids(sort=["price:desc", "id:desc"]) == [4, 2, 1, 3]


@pytest.mark.parametrize(
    ("selection", "message"),
    [
        ({"where": ["prise>1"]}, "did you mean 'price'"),
        ({"sort": ["nmae:desc"]}, "did you mean 'name'"),
        ({"columns": ["id,tag"]}, "did you mean 'tags'"),
        ({"where": ["price"]}, "COLUMN OP VALUE"),
        ({"where": ["price>cheap"]}, "holds numbers"),
        ({"where": ["price>"]}, "no value"),
    ],
)
def test_a_mistake_is_named_before_any_row_is_read(selection, message):
    with pytest.raises(UsageError, match=message):
        Selection(**selection).apply(Table(COLUMNS, iter(pytest.fail, None)))


@given(st.lists(st.none() | st.integers() | st.floats(allow_nan=False, allow_infinity=False, width=32)), st.booleans())
def test_a_sort_loses_no_row_and_orders_numbers(values, down):
    found = Selection(sort=["n" + ":desc" * down]).apply(Table({"n": float}, ((value,) for value in values)))
    numbers = sorted((float(value) for value in values if value is not None), reverse=down)
    assert [value and float(value) for (value,) in found.rows] == numbers + [None] * values.count(None)


def test_a_sort_does_not_hold_the_rows():
    rows = ((number * 7919 % 4001, str(number).ljust(10_000)) for number in range(4000))
    tracemalloc.start()
    try:
        keys = [row[0] for row in Selection(sort=["n"]).apply(Table({"n": int, "text": str}, rows)).rows]
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert keys == sorted(keys) and len(keys) == 4000 and peak < 10_000_000


def test_types_survive_into_xlsx_and_parquet():
    columns = {"day": date, "moment": date, "vague": date, "n": object, "mixed": object, "price": float}
    rows = [
        ("2026-03-01", "2026-03-01T08:30:00+08:00", "2026-03", 4, 1, 2),
        (None, "1850-01-02", "2026-03-01", 2.5, "a", None),
    ]
    write_rows("parquet", columns, rows, out := io.BytesIO())
    assert list(parquet.read_table(out).to_pydict().values()) == [
        [date(2026, 3, 1), None],
        [datetime(2026, 3, 1, 0, 30), datetime(1850, 1, 2)],
        ["2026-03", "2026-03-01"],
        [4.0, 2.5],
        ["1", '"a"'],
        [2.0, None],
    ]
    write_rows("xlsx", columns, rows, out := io.BytesIO())
    assert list(openpyxl.load_workbook(out).active.values)[1:] == [
        (datetime(2026, 3, 1), datetime(2026, 3, 1, 0, 30), "2026-03", 4, 1, 2),
        (None, "1850-01-02", datetime(2026, 3, 1), 2.5, "a", None),
    ]


TITLES = {"": "zebra", "%E4%BA%A7%E5%93%81": "École", "b": "eau 100%", "C": "Straße 产品", "d": "", "a%20b": "Привет"}


@pytest.fixture
def shop(rig):
    links = "".join(f'<a href="/{path}">x</a>' for path in (*TITLES, "Z404", "y404"))
    rig.web = {f"http://a.test/{path}": f"<title>{title}</title>{path}{links}" for path, title in TITLES.items()}
    return rig.crawl("http://a.test/")


def test_a_screen_and_its_download_have_the_same_rows(shop):
    def titles(text, down=False):
        shown = browse.browse(shop.db, "default", "pages", containing=text, sort="title", descending=down).rows
        reading.export(
            shop.db, "default", "pages", "jsonl", out := io.BytesIO(), containing=text, sort=["title" + ":desc" * down]
        )
        assert [json.loads(line)["url"] for line in out.getvalue().splitlines()] == [row["url"] for row in shown]
        return [row["title"] for row in shown]

    assert titles("") == ["eau 100%", "École", "Straße 产品", "zebra", "Привет", ""]
    assert titles("", down=True) == ["Привет", "zebra", "Straße 产品", "École", "eau 100%", ""]
    assert titles("产品") == ["École", "Straße 产品"]
    assert titles("école") == titles("TEST/产") == ["École"]
    assert titles("пРИВ") == titles("a b") == ["Привет"]
    assert (titles("00%"), titles("strasse"), titles("_")) == (["eau 100%"], ["Straße 产品"], [])
    second = browse.browse(shop.db, "default", "pages", containing="a.test", limit=2, offset=2, sort="title")
    assert ([row["title"] for row in second.rows], second.more) == (["Straße 产品", "zebra"], True)
    reason = shop.rows("broken")[0]["reason"]
    failed = browse.browse(shop.db, "default", "urls", reason=reason, sort="url").rows
    assert [row["url"][-4:] for row in failed] == ["y404", "Z404"]


def test_the_command_and_python_choose_alike(shop, cli):
    place = ["--data", shop.settings.data]
    wanted = [{"title": "École", "depth": 1}, {"title": "Straße 产品", "depth": 1}]
    with crawler.open_crawl(data=shop.settings.data, store=shop.settings.store) as crawl:
        found = crawl.rows("pages", where=["depth=1", "title>eb", "title<z"], columns="title,depth", sort="title")
        assert list(found) == wanted
    chosen = ["--where", "depth=1", "--where", "title>eb", "--where", "title<z", "--sort", "title"]
    cli.run("export", "pages", *chosen, "--columns", "title,depth", "--format", "jsonl", "-o", "out/", *place)
    assert list(map(json.loads, (cli.folder / "out" / "pages.jsonl").read_text().splitlines())) == wanted
    assert reading.export(shop.db, "default", "pages", "warc", io.BytesIO(), where=["title~école"]) == 1


@pytest.mark.parametrize(
    "chosen",
    [
        Selection(where=["TOP_WORDS~heron"], columns=["url"]),
        Selection(sort=["top_words:desc"], columns=["url"]),
        Selection(columns=["url,top_words"]),
        Selection(columns=[" , "]),
        Selection(where=["text~heron"], columns=["url"]),
    ],
)
def test_a_slow_column_is_made_wherever_it_is_used(new_rig, chosen):
    (rig := new_rig()).web = {f"http://birds.example/{bird}": f"<p>{bird} {bird}" for bird in ("heron", "stork")}
    whole = reading.table(rig.crawl(*rig.web).db, "default", "pages")
    assert rig.rows("pages", selection=chosen) == list(chosen.apply(whole).dicts()) != []
