"""`crawler check`, as a site's owner and their CI run it."""

from xml.etree import ElementTree

import pytest

from tests.support.command import FLAT_OUT
from tests.support.site import Answer, linking, redirect, text

NEAR = ("--allow-network", "127.0.0.0/8", "--retries", "0", *FLAT_OUT)
GIGABYTE = {"Content-Length": 2**30}


@pytest.mark.parametrize("fetcher", ["curl", "requests"])
def test_a_site_with_faults(cli, site, new_site, fetcher):
    other = new_site()
    other["/robots.txt"] = text("User-agent: *\nDisallow: /private")
    other["/fine"], other["/guarded"] = linking("/never"), Answer(status=403)
    # These announce a body that never comes, so a check that waited for it would fail them.
    other["/film"] = Answer(headers=GIGABYTE)
    site["/download"] = Answer(headers=GIGABYTE | {"Content-Type": "application/zip"})
    elsewhere = [other.url + path for path in ("/fine", "/guarded", "/private", "/film", "/lost")]
    site["/"] = '<link rel="stylesheet" href="s.css">' + linking("/a#nowhere", "/old", "/download", *elsewhere)
    site["/a"] = '<img src="no.png" alt="`A` <map> | &amp;">' + linking(other.url + "/fine", "/skip-me")
    site["/old"] = redirect("/a", 301)
    site["/s.css"] = Answer("p { background: url(no.gif) }", headers={"Content-Type": "text/css"})

    words = ("check", site.url, "--fetcher", fetcher, "--ignore", "skip-", *NEAR)
    done = cli.run(*words, "-o", "links.xml", expect=1)
    assert "Checked 2 pages: 4 broken links, 2 not judged, 1 moved." in done.stderr
    assert f"Broken on {site.url}/a\n  {site.url}/no.png (`A` <map> | &): http 404\n" in done.stdout
    assert f"{site.url}/old -> {site.url}/a: permanent redirect; on {site.url}/" in done.stdout
    cases = ElementTree.parse(cli.folder / "links.xml").iter("testcase")
    assert {case.get("name"): case[0].tag for case in cases} == {
        **dict.fromkeys([site.url + path for path in ("/a#nowhere", "/no.png", "/no.gif")], "failure"),
        other.url + "/lost": "failure",
        **dict.fromkeys([other.url + "/guarded", other.url + "/private"], "skipped"),
        "the site": "system-out",
    }
    assert other.paths == ["/film", "/fine", "/guarded", "/lost"]

    site["/"] = linking("/a", says="Mended")
    assert "(`` `A` <map> | & ``): http 404" in cli.run(*words, "--format", "markdown", expect=1).stdout
    site["/no.png"] = Answer(b"\x89PNG", headers={"Content-Type": "image/png"})
    assert cli.run(*words).stdout == ""


def test_a_site_that_keeps_us_waiting_fails_the_check_only_if_it_is_our_own(cli, site, new_site):
    other, rest = new_site(), Answer(status=429, headers={"Retry-After": 3600})
    site["/"], other["/busy"] = linking(other.url + "/busy"), rest
    words = ("check", site.url, "--allow-network", "127.0.0.0/8", "--patience", "0", *FLAT_OUT)
    assert f"Could not be judged\n  {other.url}/busy" in cli.run(*words).stdout
    site["/"], site["/busy"] = linking("/busy"), rest
    assert f"Could not be judged\n  {site.url}/busy" in cli.run(*words, expect=3).stdout


def test_a_check_replaces_only_a_check_and_fails_on_a_dead_seed(cli, site):
    cli.run("crawl", site.grow(2).url, "--name", "check", *FLAT_OUT)
    assert "not a link check" in cli.run("check", site.url, *NEAR, expect=2).stderr
    assert cli.status("--name", "check")["pages"] == 2
    assert "http 404" in cli.run("check", site.url + "/none", "--name", "other", *NEAR, expect=1).stdout


def test_a_folder_of_built_html(cli, site):
    own = "https://example.test/manual"
    fine = [
        "guide/",
        "guide",
        "guide/index.html#top",
        "/manual/about",
        "茶 1.html",
        f"{own}/about.html#us",
        "https://b.test",
    ]
    files = {
        "index.html": linking(*fine, "empty/", "/about.html", f"{own}/gone.html"),
        "about.html": '<p id="us">',
        "茶 1.html": '<img src="guide/a.png">',
        "guide/index.html": linking("../about#them"),
        "guide/a.png": "",
        "empty/.keep": "",
        "logout.html": f'<meta http-equiv="refresh" content="0; url={site.url}">',
        "404.html": "<title>404 Not Found</title><h1>Page not found</h1>",
        "orphan.html": linking("nothing.pdf"),
        "robots.txt": "User-agent: *\nDisallow: /",
    }
    for name, content in files.items():
        (path := cli.folder / "public" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content, encoding="utf-8")
    assert cli.run("check", "public", "--offline", "--base-url", own, *NEAR, expect=1).stdout.splitlines() == [
        "Broken on public/index.html",
        f"  {own}/empty/ (on): http 404",
        "  https://example.test/about.html (on): http 404",
        f"  {own}/gone.html (on): http 404",
        "",
        "Broken on public/guide/index.html",
        f"  {own}/about#them (on) -> {own}/about.html: no such fragment",
        "",
        "Broken on public/orphan.html",
        f"  {own}/nothing.pdf (on): http 404",
        "",
    ]
    assert not site.visits
    assert "no folder" in cli.run("check", "./build", expect=2).stderr


def test_the_service_checks_links_too(cli, site, broker_url):
    for role in ("scheduler", "downloader", "parser"):
        cli.start(role)
    site["/"] = '<link rel="stylesheet" href="s.css">' + linking("#nowhere")
    site["/s.css"] = Answer("@import 'no.css';", headers={"Content-Type": "text/css"})
    cli.run("seed", site.url, "--check-links", "site", "--wait", *NEAR)
    assert [row["target"].removeprefix(site.url) for row in cli.rows("broken")] == ["/#nowhere", "/no.css"]


def test_a_check_does_not_advise_an_option_that_it_lacks(cli, site):
    site["/"], site["/get"] = linking("/get"), Answer(b"%PDF-1.4", headers={"Content-Type": "application/pdf"})
    assert "--documents" not in cli.run("check", site.url, *NEAR).stderr
