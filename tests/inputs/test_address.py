import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawler.inputs.seeds import parse_seed


@pytest.mark.parametrize(
    ("text", "url", "bare"),
    [
        (" HTTP://Example.org/a#top\u200b", "http://example.org/a", False),
        ("<https://example.org/a,b;c>", "https://example.org/a,b;c", False),
        ("http://intranet/", "http://intranet/", False),
        ("https://example.org/@anna?to=a@b.org", "https://example.org/@anna?to=a@b.org", False),
        ("example.org", "https://example.org/", True),
        ("example.org/shop", "https://example.org/shop", True),
        ("example.org:8443/@anna", "https://example.org:8443/@anna", True),
        ("//example.org", "https://example.org/", True),
        ("localhost:8000", "https://localhost:8000/", True),
        ("192.0.2.7", "https://192.0.2.7/", True),
        ("[::1]:81", "https://[::1]:81/", True),
        ("münchen.de", "https://xn--mnchen-3ya.de/", True),
        ("163.com", "https://163.com/", True),
        ("httpbin.org", "https://httpbin.org/", True),
        ("http://httpbin.org", "http://httpbin.org/", False),
    ],
)
def test_good_seeds(text, url, bare):
    seed = parse_seed(text)
    assert (seed.url, seed.bare, seed.problem) == (url, bare, "")


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("", "no URL"),
        ("anna@example.org", "e-mail"),
        ("mailto:anna@example.org", "e-mail"),
        ("ftp://example.org", "only http"),
        ("tel:12345", "only http"),
        ("http://[broken", "not a valid"),
        ("https://http://example.org", "not a valid"),
        ("https://example.org,Acme", "not a valid"),
        ("https://a.org/ https://b.org/", "more than one"),
        ("a.org, www.b.org", "more than one"),
        *((text, "not a URL") for text in ["shop", "42", "3.14", "1.2.3", "Acme Inc.", "S.A.", "n/a", "/path"]),
    ],
)
def test_bad_seeds(text, problem):
    seed = parse_seed(text)
    assert (seed.text, seed.url) == (text, None)
    assert problem in seed.problem


@pytest.mark.parametrize("password", ["s3cret", "s3cret/x", "x@s3cret", "x#s3cret", "x s3cret", "x?s3cret"])
@pytest.mark.parametrize("start", ["https://", "", "ftp://", "https:/", "//", "see https://"])
def test_a_password_is_never_repeated(start, password):
    seed = parse_seed(f"{start}anna:{password}@example.org/a")
    assert seed.url is None
    assert "s3cret" not in repr(seed)
    assert seed.text.endswith("example.org/a")
    if start in ("https://", ""):
        assert "[[site]]" in seed.problem


@given(st.lists(st.sampled_from(["https://", "a.org", "@", ":", "/", "[", " "]) | st.text(max_size=3)).map("".join))
def test_a_seed_has_a_url_or_a_problem(text):
    seed = parse_seed(text)
    assert bool(seed.url) != bool(seed.problem)


@pytest.mark.parametrize("piece", ["://a:", "@", "a@", "a.", "a:"])
def test_a_huge_bad_seed_is_refused_without_hanging(piece):
    assert parse_seed(piece * 200_000 + "/:").url is None
