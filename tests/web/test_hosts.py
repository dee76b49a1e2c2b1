import pytest

from crawler.errors import UsageError
from crawler.web.hosts import best_pattern, has_known_suffix, parse_pattern, registrable_domain, sort_key
from crawler.web.secrets import masked


@pytest.mark.parametrize(
    ("written", "pattern"),
    [
        (" Example.ORG ", "example.org"),
        ("https://example.org:8443/a", "example.org"),
        ("*.Bücher.example", "*.xn--bcher-kva.example"),
        (".example.org", "*.example.org"),
        ("::1", "::1"),
        ("[::1]:80", "::1"),
        ("*", "*"),
    ],
)
def test_patterns_are_spelled_as_urls_spell_hosts(written, pattern):
    assert parse_pattern(written) == pattern


@pytest.mark.parametrize("written", ["", "*example.org", "www.*.org", "a b", "ftp://a.org", "a.org,b.org", "*."])
def test_bad_patterns(written):
    with pytest.raises(UsageError, match="not a host name"):
        parse_pattern(written)


def test_the_most_specific_pattern_wins():
    rules = dict.fromkeys(["*", "*.example.org", "*.eu.example.org", "shop.eu.example.org"])
    hosts = ["badexample.org", "example.org", "a.b.eu.example.org", "shop.eu.example.org"]
    assert [best_pattern(rules, host) for host in hosts] == list(rules)
    assert best_pattern({"example.org": 1}, "www.example.org") is None


def test_domains():
    hosts = ["a.shop.example.co.uk", "one.github.io", "192.0.2.7", "localhost"]
    assert list(map(registrable_domain, hosts)) == ["example.co.uk", *hosts[1:]]
    assert (has_known_suffix("example.org"), has_known_suffix("report.pdf")) == (True, False)
    assert sort_key("www.example.org").startswith(sort_key("example.org"))
    assert not sort_key("example2.org").startswith(sort_key("example.org"))


@pytest.mark.parametrize(
    "url", ["amqp://me:s3cret@host/", "socks5://me:s3@cret@host", "postgresql://h/d?password=s3cret"]
)
def test_passwords_are_masked(url):
    assert "cret" not in masked(f"could not reach {url} today")


@pytest.mark.parametrize(
    ("login", "shown"),
    [
        ("ann@corp.example:s3cret", "ann@corp.example:***"),
        ("ann@corp.example:s3@c:ret", "ann@corp.example:***"),
        ("me:s3/cret", "me:***"),
        ("me:@s3cret", "me:***"),
        (":s3cret", ":***"),
        ("s3cret", "***"),
        ("s3cret:", "***"),
        ("s3@cret", "***"),
    ],
)
@pytest.mark.parametrize("place", ["proxy.test", "proxy.test:3128", "[::1]:3128"])
def test_no_form_of_login_shows_its_secret(login, shown, place):
    assert masked(f"by http://{login}@{place} now") == masked(f"by http://{shown}@{place} now")
    assert masked(f"by http://{login}@{place} now") == f"by http://{shown}@{place} now"
