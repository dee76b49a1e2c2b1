import json

import pytest

from tests.support.command import Crawler


def client_of(admin, folder):
    folder.mkdir()
    client = Crawler(folder)
    client.env |= {"CRAWLER_SERVER": admin.url, "CRAWLER_ADMIN_TOKEN": admin.token}
    return client


@pytest.fixture
def client(library, tmp_path):
    commands = client_of(library, tmp_path / "client")
    yield commands
    assert not commands.data.exists()


@pytest.mark.parametrize(
    "words",
    [
        ("status", "--json"),
        ("why", "{site}/deeper"),
        ("search", "绿茶", "--json"),
        ("export", "pages", "--format", "csv", "--limit", "3"),
        ("status", "--name", "other"),
        ("why", "no url"),
    ],
    ids=" ".join,
)
def test_a_command_says_the_same_here_and_through_a_server(library, client, words):
    words = [word.format(site=library.site.url) for word in words]
    here, there = (each.run(*words, expect=None) for each in (library.cli, client))
    assert here.stdout or here.returncode
    assert (there.returncode, there.stdout, there.stderr) == (here.returncode, here.stdout, here.stderr)


def test_mistakes_name_their_cause(library, client):
    assert "needs a store here" in client.run("forget", "ann@example.org", expect=2).stderr
    assert "not as an admin" in client.run("status", "--server", library.site.url, expect=1).stderr
    client.env["CRAWLER_ADMIN_TOKEN"] = "stale"
    assert "refused the token" in client.run("export", "pages", "-o", "pages.csv", expect=1).stderr
    assert not (client.folder / "pages.csv").exists()
    del client.env["CRAWLER_ADMIN_TOKEN"]
    assert "set CRAWLER_ADMIN_TOKEN" in client.run("pause", expect=2).stderr
    assert "7 pages" in client.run("status", "--data", library.cli.data).stdout


def test_a_whole_job_through_a_server(admin, site, tmp_path):
    client = client_of(admin, tmp_path / "client")
    client.run("rate", site.host, "unlimited")
    assert admin.get("rates")["hosts"] == {site.host: None}
    client.run("proxy", "add", "http://ann:secret@127.0.0.1:9", "--pool", "spare")
    assert [each["url"] for each in json.loads(client.run("proxy", "list", "--json").stdout)] == [
        "http://ann:***@127.0.0.1:9"
    ]
    (client.folder / "keywords.txt").write_text("heron\n")
    done = client.run("seed", site.grow(9).url, "--keywords-file", "keywords.txt", "--exclude", "/p8", "--wait")
    assert "8 pages" in done.stderr
    assert len(admin.get("rows", table="keywords")["rows"]) == 8
    site["/p3"] = "a new text"
    assert "1 changed" in client.run("recrawl").stderr
    client.run("delete", "--yes")
    assert admin.get("crawls") == []
