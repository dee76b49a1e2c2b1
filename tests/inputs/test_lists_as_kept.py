"""Seed lists with the remarks, the punctuation and the formats that people give them."""

import io
import json

import pytest

from crawler.errors import UsageError
from crawler.inputs.seeds import parse_seed, read_seeds
from crawler.web.urls import normalize

MILL, TEA = "https://www.mill.example/", "https://tea.example/"


def seeds(text, name="list"):
    return [seed for _, seed in read_seeds(io.BytesIO(text.encode()), name)]


@pytest.mark.parametrize(
    "written",
    [
        "www.mill.example（官网）",
        "www.mill.example(官网)",
        "www.mill.example (main site).",
        "https://www.mill.example/（中文），",
        "官网：www.mill.example",
        "【官网】www.mill.example",
        "Website: https://www.mill.example",
        "(www.mill.example)",
        "ｗｗｗ．ｍｉｌｌ．ｅｘａｍｐｌｅ",
        *(f"www.mill.example{mark}" for mark in ".,;:!。，；、)"),
        "https://www.mill.example/.",
    ],
)
def test_what_stands_around_a_url_is_left_off(written):
    assert parse_seed(written).url == MILL


@pytest.mark.parametrize(
    "path", ["wiki/Mill_(grinding)", "wiki/Acme_Inc.", "a,b;c", "wiki/Yahoo!", "wiki/磨坊（建筑）"]
)
def test_a_path_keeps_what_may_be_its_own(path):
    assert [seed.url for seed in seeds(f"{MILL}{path}\n{TEA}")] == [normalize(MILL + path), TEA]


@pytest.mark.parametrize("between", [" ", "\n", ", ", ";", "；", "、", " / ", " | ", " or ", "（中文） ", "/ "])
def test_two_sites_in_a_cell_are_two_seeds_with_the_rows_columns(between):
    found = seeds(f'Firm,Website\nMill,"www.mill.example{between}tea.example"\n')
    assert [(seed.url, seed.columns) for seed in found] == [(MILL, {"Firm": "Mill"}), (TEA, {"Firm": "Mill"})]


def test_a_path_with_a_space_is_one_seed():
    assert [seed.url for seed in seeds(f"URL,Note\n{MILL}annual report.pdf,x")] == [f"{MILL}annual%20report.pdf"]


@pytest.mark.parametrize(
    ("value", "columns"),
    [
        ([MILL, TEA], {}),
        ({"count": 2, "sites": [MILL, TEA]}, {}),
        ([{"firm": "磨坊", "website": MILL}, {"website": TEA, "firm": None}], {"firm": "磨坊"}),
        ({"data": [{"id": 7, "links": {"home": MILL}}, {"id": 8, "links": {"home": TEA}}]}, {"id": "7"}),
        ({"Mill": MILL, "Tea": TEA}, {"name": "Mill"}),
        ([["firm", "url"], ["Mill", MILL], ["Tea", TEA]], {"firm": "Mill"}),
    ],
)
@pytest.mark.parametrize("indent", [None, 2])
def test_json_lists(value, columns, indent):
    found = seeds("\ufeff" + json.dumps(value, indent=indent))
    assert ([seed.url for seed in found], found[0].columns) == ([MILL, TEA], columns)


def test_json_lines():
    assert [seed.url for seed in seeds(f'{{"url": "{MILL}"}}\n{{"url": "{TEA}"}}\n')] == [MILL, TEA]


@pytest.mark.parametrize(
    ("text", "message"), [('[\n"a.org",\n]', "line .: not valid JSON"), ("[" * 10**5, "too deeply")]
)
def test_bad_json_gets_one_message(text, message):
    with pytest.raises(UsageError, match=message):
        seeds(text)
