import json
import random
import signal

import pytest

from tests.support.command import FLAT_OUT
from tests.support.parts import wait_for
from tests.support.site import Answer, linking, redirect, text

WORDS = ["heron", "otter", "lynx", "图书馆", "maple", "quartz"]


def counts(cli, *words):
    return {row["word"]: (row["count"], row["page_count"]) for row in cli.rows("words", *words)}


def validated(body, header, condition):
    def answer(visit):
        return Answer(status=304) if visit.headers.get(condition) == "v1" else Answer(body, headers={header: "v1"})

    return answer


def test_each_fate_of_a_page(cli, site, store_url):
    paths = ["/tag", "/date", "/bytes", "/markup", "/edited", "/gone", "/moved", "/ailing", "/mended"]
    site["/"] = linking(*paths)
    site["/tag"] = validated("<p>tagged</p>", "ETag", "if-none-match")
    site["/date"] = validated("<p>dated</p>", "Last-Modified", "if-modified-since")
    site["/bytes"], site["/markup"] = "<p>steady</p>", "<p>plain</p>"
    site["/edited"] = "<p>kept</p><p>heron old@example.org</p>"
    site["/gone"], site["/moved"], site["/ailing"] = "<p>lynx</p>", "<p>otter</p>", "<p>maple</p>"
    site["/mended"] = Answer(status=500)
    cli.run("crawl", site.url, "--keyword", "heron", "--keyword", "quartz", "--retries", "0", *FLAT_OUT)
    first = cli.by_path("pages", site)

    site["/markup"] = "<div><b>plain</b></div>"
    site["/edited"] = "<p>kept</p><p>quartz new@example.org</p><a href='/fresh'></a>"
    site["/gone"], site["/moved"], site["/ailing"] = Answer(status=410), redirect("/here"), Answer(status=503)
    site["/fresh"], site["/here"], site["/mended"] = "<p>fresh</p>", "<p>otter</p>", "<p>mended</p>"
    assert "3 new, 1 changed, 2 gone" in cli.run("recrawl").stderr

    changes = cli.by_path("changes", site)
    assert {path: row["change"] for path, row in changes.items()} == {
        **dict.fromkeys(["/fresh", "/here", "/mended"], "new"),
        **dict.fromkeys(["/gone", "/moved"], "gone"),
        "/edited": "changed",
    }
    assert changes["/edited"] == {
        "url": site.url + "/edited",
        "change": "changed",
        "diff": "-heron old@example.org\n+quartz new@example.org",
        "emails_added": ["new@example.org"],
        "emails_removed": ["old@example.org"],
        "keywords_added": ["quartz"],
        "keywords_removed": ["heron"],
        "old_title": None,
        "new_title": None,
        "links_added": [site.url + "/fresh"],
        "links_removed": [],
        "fields_changed": {},
        "items_added": [],
        "items_removed": [],
    }
    pages, urls, words = cli.by_path("pages", site), cli.by_path("urls", site), counts(cli)
    for path in ("/tag", "/date", "/bytes"):
        assert (urls[path]["state"], urls[path]["status"], pages[path]["text"]) == ("fetched", 200, first[path]["text"])
    assert (urls["/ailing"]["state"], pages["/ailing"]["status"], words["maple"]) == ("failed", 200, (1, 1))
    assert words["otter"] == (1, 1)
    assert not {"lynx", "heron"} & words.keys()
    assert cli.status()["pages"] == len(pages) == 10


def test_an_unchanged_page_is_not_parsed(cli, site):
    (cli.folder / "tally.py").write_text(
        "from crawler import ParserBase\n"
        "class Tally(ParserBase):\n"
        "    name = 'tally'\n"
        "    def parse(self, document):\n"
        "        print(document.url, file=open('parsed.log', 'a'))\n"
    )
    cli.configure("plugins = ['tally:Tally']")
    site.grow(10)
    site["/p1"] = validated("<p>tagged</p>", "ETag", "if-none-match")
    cli.run("crawl", site.url, *FLAT_OUT)
    cli.run("recrawl")
    assert (len(site.paths), len((cli.folder / "parsed.log").read_text().split())) == (14, 7)


def test_failed_visits_only_the_failures(cli, site):
    site["/"] = linking("/good", "/bad")
    site["/good"] = "<p>good</p>"
    cli.run("crawl", site.url, *FLAT_OUT)
    site["/bad"] = "<p>better</p>"
    cli.run("recrawl", "--failed")
    assert site.paths == ["/", "/bad", "/bad", "/good"]
    assert cli.status()["failed"] == 0


def test_robots_is_read_anew_and_a_full_crawl_is_still_revisited(cli, site):
    site.grow(10)
    cli.run("crawl", site.url, "--max-pages", "4", "--per-host", "1", *FLAT_OUT)
    fetched = site.paths
    site["/robots.txt"] = text("User-agent: *\nDisallow: /$")
    site.visits.clear()
    cli.run("recrawl")
    assert (site.paths, len(cli.rows("pages"))) == (fetched[1:], 4)


@pytest.mark.parametrize("where", ["embedded", "service"])
def test_repeating_visits_steady_pages_less_often(cli, site, where, request):
    site["/"] = lambda visit: linking("/steady", says=visit.at)
    site["/steady"] = "<p>steady</p>"
    if where == "service":
        request.getfixturevalue("broker_url")
        for role in ("scheduler", "downloader", "parser"):
            cli.start(role)
        cli.run("seed", site.url, "--wait", *FLAT_OUT)
    else:
        cli.run("crawl", site.url, *FLAT_OUT)
    repeating = cli.start("recrawl", "--every", "1s")
    wait_for(lambda: site.paths.count("/") >= 6, 90)
    cli.run("recrawl", "--every", "off")
    assert repeating.wait(60) == 0
    assert 3 <= site.paths.count("/steady") <= site.paths.count("/") - 2


def test_an_interrupted_recrawl_resumes(cli, site):
    site.grow(60)
    cli.run("crawl", site.url, *FLAT_OUT)
    cli.run("rate", "default", "20")
    site.pages["/"] += "<p>news</p>"
    running = cli.start("recrawl")
    wait_for(lambda: len(site.paths) >= 75)
    running.send_signal(signal.SIGINT)
    assert running.wait(20) == 130
    cli.run("rate", "default", "unlimited")
    assert "Resuming" in cli.run("recrawl").stderr
    assert 120 <= len(site.paths) <= 125
    assert list(cli.by_path("changes", site)) == ["/"]


@pytest.mark.parametrize("written", ["soon", "6", "0h", "5ms", "-1d"])
def test_a_bad_period_is_named(cli, written):
    assert "--every" in cli.run("recrawl", f"--every={written}", expect=2).stderr


def test_delete_asks_keeps_other_crawls_and_frees_the_disk(cli, site, store_url):
    noise = random.Random(1)
    site["/"] = linking(*(f"/{n}" for n in range(30)))
    site.fallback = lambda _: f"<p>heron {noise.randbytes(50_000).hex()}</p>"
    cli.run("crawl", site.url, *FLAT_OUT)
    cli.run("search", "heron")
    cli.run("crawl", site.url, "--name", "kept", "--depth", "0", *FLAT_OUT)
    cli.run("delete", input="", expect=2)
    cli.run("delete", input="n\n", expect=1)
    assert cli.status()["pages"] == 31
    cli.run("delete", input="y\n")
    assert "no crawl named" in cli.run("status", expect=1).stderr
    assert len(cli.rows("pages", "--name", "kept")) == 1
    if store_url is None:
        cli.run("crawl", site.url, "--data", "never-larger", "--depth", "0", *FLAT_OUT)
        left, least = (
            sum(each.stat().st_size for each in data.iterdir()) for data in (cli.data, cli.folder / "never-larger")
        )
        assert left < least + 200_000
    cli.run("crawl", site.url, "--depth", "0", *FLAT_OUT)
    assert cli.status()["pages"] == 1


def test_changes_hold_no_forgotten_address(cli, site):
    site["/"] = "<p>Ana@example.org or diana@example.org</p>"
    cli.run("crawl", site.url, *FLAT_OUT)
    site["/"] = "<p>now ana@example.org alone</p>"
    cli.run("recrawl")
    cli.run("forget", "ana@example.org")
    (row,) = cli.rows("changes")
    assert row["diff"] == "-[forgotten] or diana@example.org\n+now [forgotten] alone"
    assert (row["emails_added"], row["emails_removed"]) == ([], ["diana@example.org"])


def test_the_status_says_when_the_last_round_started(cli, site):
    cli.run("crawl", site.grow(1).url, *FLAT_OUT)
    first = json.loads(cli.run("status", "--json").stdout)
    cli.run("recrawl")
    second = json.loads(cli.run("status", "--json").stdout)
    assert first["round_started_at"] == first["started_at"] == second["started_at"]
    assert first["finished_at"] < second["round_started_at"] <= second["finished_at"]


def test_watching_for_new_pages_from_the_command_line(cli, site, new_site):
    listener, stories = new_site(), [f"/story/{number}" for number in range(8)]
    listener["/hook"] = Answer()
    site.pages |= {story: linking("/", says=f"About {WORDS[at % 6]} {story}") for at, story in enumerate(stories)}
    site["/"] = linking(*stories[:6])
    cli.run("crawl", site.url, "--max-pages", "7", *FLAT_OUT)
    site["/"] = linking(*stories)
    said = cli.run("recrawl", "--new-only").stderr
    assert "0 new" in said and "6 known pages were left alone" in said and "--max-new-pages" in said
    assert "cron expression" in cli.run("recrawl", "--every", "0 25 * * *", expect=2).stderr

    cli.configure(f'webhook = "{listener.url}/hook"\nallow_network = "127.0.0.0/8"')
    process = cli.start("recrawl", "--new-only", "--max-new-pages", "5", "--every", "0 8 29 2 *")
    wait_for(lambda: "It is repeated at '0 8 29 2 *'" in cli.log, timeout_s=90)
    cli.run("recrawl", "--every", "off")
    assert process.wait(60) == 0
    assert [json.loads(visit.body)["event"] for visit in listener.visits] == ["changed", "finished"]
