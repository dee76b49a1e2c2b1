import pytest

from crawler.errors import UsageError
from crawler.inputs.proxy_variables import ProxyVariables


@pytest.fixture
def read(monkeypatch):
    def with_variables(**variables):
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        return ProxyVariables()

    return with_variables


def test_each_scheme_has_its_variable_and_lower_case_wins(read):
    assert read().name_for("https://a.test/") is None
    only_https = read(HTTPS_PROXY="p.test:1")
    assert only_https.proxies == {"$HTTPS_PROXY": "http://p.test:1"}
    assert only_https.name_for("http://a.test/") is None
    assert only_https.name_for("http://a.test/", any_scheme=True) == "$HTTPS_PROXY"
    both = read(https_proxy="http://p.test:2/", all_proxy="socks5h://p.test:3")
    assert [both.name_for(f"{scheme}://a.test/") for scheme in ("http", "https")] == ["$all_proxy", "$https_proxy"]


@pytest.mark.parametrize(
    ("no_proxy", "direct", "proxied"),
    [
        ("", "localhost app.localhost 127.8.0.1:81 [::1]", "localhost.test 10.0.0.1"),
        ("a.test, .B.test,*.c.test", "a.test www.a.test b.test x.c.test a.test.", "ba.test a.test.org"),
        ("a.test:81,10.0.0.1:81,[fd00::1]:81", "a.test:81 10.0.0.1:81 [fd00::1]:81", "a.test 10.0.0.1"),
        ("10.0.0.0/8,fd00::/8,0.1", "10.2.3.4 [fd00::2]", "11.0.0.1 a.test"),
        ("*", "a.test 11.0.0.1", ""),
    ],
)
def test_no_proxy_and_loopback_go_direct(read, no_proxy, direct, proxied):
    variables = read(all_proxy="p.test:1", no_proxy=no_proxy)
    hosts = [*direct.split(), *proxied.split()]
    assert [host for host in hosts if variables.name_for(f"http://{host}/")] == proxied.split()


def test_a_bad_variable_is_named_and_not_shown(read):
    with pytest.raises(UsageError, match=r"\$https_proxy is set") as caught:
        read(https_proxy="socks4://me:hunter2@p.test")
    assert "hunter2" not in str(caught.value)
