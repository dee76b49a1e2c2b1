from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawler.parse.items.dates import read_date
from crawler.parse.items.numbers import read_machine_number, read_number


@pytest.mark.parametrize(
    ("text", "language", "number"),
    [
        ("$1,200.50", "", 1200.5),
        ("1.200,50 €", "", 1200.5),
        ("1.200", "de", 1200),
        ("1.200", "en", 1.2),
        ("1.200", "es-mx", 1.2),
        ("1,200", "de", 1.2),
        ("1,200", "", 1200),
        ("12,5 kg", "", 12.5),
        ("4.5", "de", 4.5),
        ("0.125", "de", 0.125),
        ("0,125", "en", 0.125),
        ("1\u202f200,50\xa0€", "fr", 1200.5),
        ("CHF 1’200.50", "de-ch", 1200.5),
        ("₹12,34,567", "hi", 1234567),
        ("1.234.567", "", 1234567),
        ("￥１，２００．５", "zh", 1200.5),
        ("3.5万", "zh", 35000),
        ("1.15亿元", "zh", 115_000_000),
        ("2千万", "zh", 20_000_000),
        ("1万2千", "zh", 12000),
        ("1万2", "zh", 12000),
        ("5千克", "zh", 5),
        ("89m²", "zh", 89),
        ("−3 °C", "", -3),
        ("-$5", "", -5),
        ("SKU-12", "", 12),
        ("10-20", "", 10),
        ("Rs.500", "", 500),
        ("$.99", "", 0.99),
        ("19,- €", "de", 19),
        ("In stock (22 available).", "", 22),
        ("١٢٣", "ar", 123),
        ("3 2026", "", 3),
        ("call us", "", None),
        ("05.01.2027", "", None),
        ("1.2.3", "", None),
        ("9" * 5000, "", None),
    ],
)
def test_numbers(text, language, number):
    found = read_number(text, language)
    assert (found, type(found)) == (number, type(number))


def test_a_machine_writes_a_decimal_point_in_any_language():
    assert [read_machine_number(each, "de") for each in ("1.200", "1e3", "1.200,50 €")] == [1.2, 1000, 1200.5]


@given(st.integers(0, 10**12), st.sampled_from([("en", ",."), ("de", ".,"), ("fr", "\xa0,"), ("de-ch", "'.")]))
def test_a_price_reads_back_in_its_language(cents, style):
    language, marks = style
    marked = str.maketrans(",.", marks)
    assert read_number(f"only {cents / 100:,.2f}!".translate(marked), language) == cents / 100
    assert read_number(f"{cents:,}".translate(marked), language) == cents


@pytest.mark.parametrize(
    ("text", "language", "iso"),
    [
        ("2026-03-04", "", "2026-03-04"),
        ("2026-03-04T10:30:00.123Z", "", "2026-03-04T10:30:00+00:00"),
        ("2026-03-04T10:30:00-05:00", "", "2026-03-04T10:30:00-05:00"),
        ("发布于2026年3月4日 下午3:05", "zh", "2026-03-04T15:05:00"),
        ("２０２６／３／４", "zh", "2026-03-04"),
        ("2026년 3월 4일", "ko", "2026-03-04"),
        ("Posted March 4th, 2026 at 12:05 a.m.", "en", "2026-03-04T00:05:00"),
        ("Sept. 4, 2026", "en", "2026-09-04"),
        ("Wed, 04 Mar 2026 10:30:00 GMT", "", "2026-03-04T10:30:00+00:00"),
        ("Wed, 04 Mar 2026 10:30:00 +0800", "", "2026-03-04T10:30:00+08:00"),
        ("4. März 2026", "de", "2026-03-04"),
        ("1er août 2026", "fr", "2026-08-01"),
        ("4 de marzo de 2026", "es", "2026-03-04"),
        ("4 мая 2026", "ru", "2026-05-04"),
        ("03/04/2026", "en-us", "2026-03-04"),
        ("03/04/2026", "en-gb", "2026-04-03"),
        ("03.04.26", "de", "2026-04-03"),
        ("25/12/2026", "en-us", "2026-12-25"),
        ("26-03-04", "zh", "2026-03-04"),
        ("20260304", "", "2026-03-04"),
        ("1772620200000", "", "2026-03-04T10:30:00+00:00"),
        ("2026-03-04 25:00", "", "2026-03-04"),
        ("2026-03-04 09:00-17:00", "", "2026-03-04T09:00:00"),
        ("2026-03-04 09:00-11:00", "", "2026-03-04T09:00:00"),
        ("2026-02-30", "", None),
        ("3 days ago", "", None),
        ("March 2026", "", None),
    ],
)
def test_dates(text, language, iso):
    assert read_date(text, language) == iso


@given(st.dates(date(1970, 1, 1), date(2060, 1, 1)), st.sampled_from(["%d/%m/%Y", "%d %B %Y", "%b %d, %Y", "%Y.%m.%d"]))
def test_a_date_reads_back(day, form):
    assert read_date(f"on {day:{form}}.", "en-gb") == day.isoformat()


@given(st.text("0123456789-/.,: '万千年月日tz+²٣aprmy", max_size=30), st.sampled_from(["", "de", "zh"]))
def test_no_text_raises(text, language):
    assert isinstance(read_number(text, language), int | float | None)
    assert isinstance(read_date(text, language), str | None)
