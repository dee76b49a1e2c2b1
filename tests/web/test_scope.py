import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawler.errors import UsageError
from crawler.web.scope import folder_moved_to, folder_of, in_folders, url_matcher
from crawler.web.urls import normalize

SITE = "https://example.org"


@pytest.mark.parametrize(
    ("seed", "inside", "outside"),
    [
        ("/docs/", ["/docs/", "/docs", "/docs/a/b?c"], ["/", "/docs2/", "/a/docs/"]),
        ("/docs", ["/docs", "/docs?page=2", "/docs/a"], ["/documents", "/"]),
        ("/docs/index.html", ["/docs/other.html"], ["/index.html"]),
        ("/docs/3.11/", ["/docs/3.11/a"], ["/docs/3.12/"]),
        ("/docs/3.11", ["/docs/3.11", "/docs/3.11/a"], ["/docs/3.12/"]),
        ("/?next=/a/b", ["/anything"], []),
    ],
)
def test_a_seeds_folder(seed, inside, outside):
    folders = {folder_of(SITE + seed)}
    assert [path for path in inside + outside if in_folders(SITE + path, folders)] == inside


@pytest.mark.parametrize(
    ("target", "inside", "outside"),
    [
        ("/", "/about", None),
        ("/en-GB", "/about", None),
        ("/en/", "/contact", None),
        ("/zh-cn/index.html", "/lxwm.html", None),
        ("/en/teashop/", "/en/teashop/menu", "/en/bakery/"),
        ("/index.php?lang=en", "/about", None),
        ("/teashop", "/teashop/menu", "/bakery"),
        ("/tea.shop", "/tea.shop/menu", "/bakery"),
        ("/profile.php?id=7", "/profile.php?id=7", "/profile.php?id=8"),
        ("/shops/tea/about.html", "/shops/tea/menu.html", "/shops/bread/"),
    ],
)
def test_where_a_seed_has_moved(target, inside, outside):
    folders = {folder_moved_to(SITE + target, "https://example.com/")}
    assert in_folders(SITE + inside, folders)
    assert not (outside and in_folders(SITE + outside, folders))


@given(st.lists(st.text("ab.1-?=", max_size=4), max_size=4))
def test_a_url_lies_in_its_own_folder(segments):
    url = normalize(f"{SITE}/{'/'.join(segments)}")
    assert in_folders(url, {folder_of(url)})
    assert in_folders(url, {folder_moved_to(url, "https://example.com/x")})


@pytest.mark.parametrize(
    ("pattern", "matching", "other"),
    [
        ("/tag/", "/blog/tag/tea", "/tags"),
        ("?sort=", "/a?sort=up", "/resort=1"),
        ("*.php$", "/a.php", "/a.php?b"),
        ("/a/*/c", "/a/b/b/c", "/a/c"),
        ("ids[]", "/?ids[]=1", "/?ids=1"),
        ("/新闻/", "/新闻/1", "/news/1"),
        (r"re:/\d{4}/", "/2020/a", "/20/a"),
    ],
)
def test_patterns(pattern, matching, other):
    matches = url_matcher([pattern])
    assert (matches(normalize(SITE + matching)), matches(normalize(SITE + other))) == (True, False)


@pytest.mark.parametrize("pattern", ["re:(", "$", r"\.pdf$", "^https", ".*/tag/", "/(a|b)/"])
def test_a_pattern_that_would_silently_match_nothing_is_refused(pattern):
    with pytest.raises(UsageError):
        url_matcher([pattern])
