import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawler.errors import UsageError
from crawler.inputs.options import check_name, parse_options
from crawler.options import OPTIONS, CrawlOptions


@pytest.mark.parametrize(
    ("given", "changes"),
    [
        ({"rate": "0.5", "per-host": "4", "Scope": "Domain"}, {"rate": 0.5, "per_host": 4, "scope": "domain"}),
        ({"rate": "Unlimited", "depth": "none", "max_pages": 1e3}, {"rate": None, "depth": None, "max_pages": 1000}),
        ({"max_size": "500KB"}, {"max_size": 500_000}),
        ({"max_size": "1.5 MiB"}, {"max_size": 3 * 2**19}),
        ({"allow_network": "10.1.2.3/8"}, {"allow_network": ["10.0.0.0/8"]}),
        ({"keyword": " tea ", "keywords": ["茶"]}, {"keywords": ["tea", "茶"]}),
        ({"proxy": ["me:pw@proxy.example:3128/"]}, {"proxies": ["http://me:pw@proxy.example:3128"]}),
    ],
)
def test_options_as_people_write_them(given, changes):
    assert parse_options(given) == changes


@pytest.mark.parametrize(
    ("name", "value", "words"),
    [
        ("rate", "0", "at least"),
        ("rate", "nan", "--rate"),
        ("rate", "1,5", "a number"),
        ("depth", "-1", "at least 0"),
        ("depth", "1.5", "whole number"),
        ("max_pages", True, "a number"),
        ("per_host", 1000, "at most 256"),
        ("timeout", 0, "more than 0"),
        ("max_size", "1GB", "broker message"),
        ("scope", "site", "prefix, host, domain, any"),
        ("sitemaps", "yes", "true or false"),
        ("allow_network", "intranet", "such as 10.0.0.0/8"),
        ("ca_file", "/no/such/file", "No such file"),
        ("ca_file", __file__, "no certificate"),
        ("max_page", 1, "did you mean 'max_pages'"),
        ("proxy", "ftp://me:hunter2@proxy.example", "scheme"),
        ("proxy", "http://me:hunter2/x@proxy.example", "escaped"),
    ],
)
def test_a_bad_option_says_what_would_do(name, value, words):
    with pytest.raises(UsageError, match=words) as raised:
        parse_options({name: value})
    assert "hunter2" not in str(raised.value)


scalars = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=12)


@given(st.sampled_from([each.name for each in OPTIONS if not each.reads_file]), scalars | st.lists(scalars, max_size=2))
def test_any_value_is_taken_or_refused_in_words(name, value):
    try:
        changes = parse_options({name: value})
    except UsageError as error:
        assert str(error)
    else:
        changes.pop("proxies", None)
        assert isinstance(CrawlOptions().changed(changes), CrawlOptions)


def test_options_from_afar_name_no_file():
    with pytest.raises(UsageError, match="names a file"):
        parse_options({"keywords_file": __file__}, folder=None)


def test_lists_grow_until_they_are_reset():
    options = CrawlOptions(exclude=("/a",), depth=1).changed({"exclude": ["/b", "/a"], "depth": 2})
    assert (options.exclude, options.depth) == (("/a", "/b"), 2)
    assert options.changed({"exclude": ["/c"]}, reset=("exclude", "depth")) == CrawlOptions(exclude=("/c",))


@pytest.mark.parametrize("name", ["", "a/b", "-a", "a ", "a\n", "a" * 65])
def test_bad_names(name):
    with pytest.raises(UsageError):
        check_name(name)
