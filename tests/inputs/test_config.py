import os

import pytest
import trustme

from crawler.bus.rabbit.address import read_broker_urls
from crawler.errors import UsageError
from crawler.inputs.config import MAX_CONFIG_BYTES, load_settings

SETTINGS = (
    'data = "数据"\nrate = 5\n\n[crawl]\nmax-pages = 9\nkeyword = ["绿茶"]\n\n[[site]]\nhosts = "*.Example.org"\n'
)


@pytest.fixture(autouse=True)
def clean_environment(monkeypatch):
    for name in [name for name in os.environ if name.startswith("CRAWLER_")]:
        monkeypatch.delenv(name)


@pytest.fixture
def file(tmp_path):
    def write(content):
        (tmp_path / "crawler.toml").write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / "crawler.toml"

    return write


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_a_file_as_editors_save_it(file, tmp_path, encoding, line_end):
    settings = load_settings(file(SETTINGS.replace("\n", line_end).encode(encoding)))
    assert settings.data == str(tmp_path / "数据")
    assert settings.crawl == {"rate": 5, "max_pages": 9, "keywords": ["绿茶"]}
    assert [rule.hosts for rule in settings.site] == ["*.example.org"]


def test_a_flag_beats_the_environment_which_beats_the_file(file, monkeypatch):
    assert load_settings().data == "crawl-data"
    monkeypatch.setenv("CRAWLER_CONFIG", str(file('data = "/file"\nbroker = "amqp://file"')))
    assert (load_settings().data, load_settings().broker) == ("/file", ("amqp://file",))
    monkeypatch.setenv("CRAWLER_DATA", "/environment")
    monkeypatch.setenv("CRAWLER_BROKER", "amqp://a:p,w@one, amqps://two")
    assert (load_settings().data, load_settings().broker) == ("/environment", ("amqp://a:p,w@one", "amqps://two"))
    assert load_settings(data="/flag").data == "/flag"


SITE = '[[site]]\nhosts = "example.org"\n'


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ('brokr = "x"', "did you mean 'broker'"),
        ("[crawl]\ndeph = 1", "did you mean 'depth'"),
        ('[crawl]\ndata = "x"', "move it above"),
        ("rate = fast", "line 1"),
        ("rate = -1", "crawler.toml: --rate cannot be"),
        ("rate =\xa05", "no-break spaces"),
        ("scope = “host”", "curly quotes"),
        ('data = ""', "is empty"),
        ("data = 3", "`data`"),
        ('fetcher = "wget"', "`fetcher`"),
        ('contact = "a\\nb"', "`contact`"),
        ("[[site]]", "needs one pattern"),
        (SITE + SITE, "two .* rules"),
        (SITE + "rate = 1", "crawler rate"),
        (SITE + 'password = "hunter2"', "no user"),
        (SITE + 'user = "me:hunter2"', "colon"),
        (SITE + 'headers = { Host = "hunter2" }', "cannot be sent"),
        (SITE + 'headers = { A = "hunter2\\r\\nB: c" }', "cannot be sent"),
        (SITE + 'session = "a:b"\ncookies = "c.txt"', "its own cookies"),
        ("# <meta\nrate = <meta", "not valid TOML"),
        pytest.param(b"\x00\x01\x02" * 99, "not a text file", id="binary"),
        pytest.param("#" * (MAX_CONFIG_BYTES + 1), "1 MiB", id="huge"),
    ],
)
def test_a_mistake_is_named(file, content, words):
    with pytest.raises(UsageError, match=words) as raised:
        load_settings(file(content))
    assert "hunter2" not in str(raised.value)


def test_an_authority_beside_the_settings_file_is_trusted_for_the_broker(tmp_path):
    (tmp_path / "crawler.toml").write_text('broker = ["amqps://mq.test/a?heartbeat=5", "amqp://mq.test/a"]')
    trustme.CA().cert_pem.write_to_path(tmp_path / "broker-ca.pem")
    secure, plain = read_broker_urls(load_settings(tmp_path / "crawler.toml").broker)
    assert (len(secure.ssl_options.context.get_ca_certs()), secure.heartbeat, plain.ssl_options) == (1, 5, None)
