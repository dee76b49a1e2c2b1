"""The page, in Chromium."""

import re
from pathlib import Path

import crawler.admin
from tests.admin.rig import HOSTILE_TITLE, LOOPBACK
from tests.admin.screen import expect
from tests.support.parts import wait_for

STATIC = Path(crawler.admin.__file__).parent / "static"


def test_a_whole_job_with_no_terminal(admin, site, new_screen):
    screen = new_screen()
    page, main = screen.page, screen.main
    page.goto(f"{admin.url}/#ticket={admin.ticket}")
    screen.follow("New crawl")
    assert admin.ticket not in page.url
    screen.follow(re.compile("^A plain crawl"))
    screen.fill(seeds=site.grow(150).url, name="池塘")
    main.get_by_text("More options").click()
    screen.fill(allow_network=LOOPBACK)
    screen.press("Start crawl")

    count = main.locator("[data-figure=pages]")
    expect(count).not_to_have_text("0")
    before = int(count.inner_text())
    wait_for(lambda: int(count.inner_text()) > before)

    screen.open("Hosts")
    main.get_by_label(f"Rate for {site.host}").fill("500")
    page.keyboard.press("Enter")
    screen.expect_toast("is now 500")
    assert admin.get("rates")["hosts"] == {site.host: 500}
    screen.open("Overview")
    expect(main.locator("h1")).to_have_text("池塘 finished")
    expect(count).to_have_text("150")

    screen.open("Pages")
    screen.follow("Next")
    expect(main.locator(".pager")).to_contain_text("51–100 of 150")
    screen.sort_by("Title")
    expect(main.locator("tbody a").nth(2)).to_have_text("Page 10")

    site["/p149"] = "<title>Page 149</title>write to new@example.org <a href='/'>on</a>"
    screen.open("Changes")
    expect(main).to_contain_text("Not recrawled yet")
    screen.press("Recrawl")
    expect(main.locator(".chips > *")).to_have_text(["+ new@example.org", "− desk149@example.org"])

    screen.open("Crawls")
    screen.choose("More", "Delete")
    screen.confirm("Delete")
    expect(main).to_contain_text("No crawls yet")
    admin.close()
    expect(page.locator(".connection")).to_contain_text("does not answer")


def test_a_table_gets_a_screen_from_its_declaration(library, new_screen):
    screen = new_screen(library)
    screen.open("Links")
    expect(screen.main.locator("th")).to_have_text(["url", "target"])
    screen.search("/deeper")
    screen.page.reload()
    assert screen.column(2) == [f"{library.site.url}/deeper".removeprefix("http://")]
    screen.search("no such link")
    expect(screen.main).to_contain_text("Nothing matches")


def test_search_and_download_in_chinese(library, new_screen):
    screen = new_screen(library, locale="zh-CN")
    page, main = screen.page, screen.main
    screen.open("搜索")
    page.keyboard.press("/")
    page.keyboard.type("杭州")
    page.keyboard.press("Enter")
    expect(main.locator("mark")).to_have_text(["杭州"])
    screen.follow("绿茶的冲泡方法")
    expect(main.locator(".prose")).to_contain_text("龙井是中国著名的绿茶")

    screen.open("联系方式")
    name, rows = screen.download_csv("联系方式", menu="下载")
    assert name == "default-emails.csv"
    assert [row["email"] for row in rows] == ["ann@example.org", "desk@example.org"]

    page.get_by_role("button", name="English").click()
    screen.open("Top words")
    screen.follow(re.compile(r"^heron \d"))
    expect(main.locator(".pager")).to_contain_text("1–3 of 3")
    page.get_by_role("button", name="Sign out").click()
    screen.fill(token="stale")
    screen.press("Sign in")
    screen.expect_toast("wrong")


def test_a_named_token_signs_in_and_a_read_only_one_changes_nothing(library, new_screen):
    screen = new_screen(library, token=library.cli.run("token", "add", "guest", "--read-only").stdout.strip())
    screen.visit("overview?crawl=default")
    screen.press("Recrawl")
    screen.expect_toast("read")
    assert library.get("status")["finished"]


def test_every_view_fits_a_phone_and_shows_hostile_text_as_text(library, new_screen):
    screen, hostile = new_screen(library, phone=True), f"{library.site.url}/hostile"
    shown = {
        "overview": HOSTILE_TITLE,
        "pages": HOSTILE_TITLE,
        "search?q=onerror": HOSTILE_TITLE,
        f"page?url={hostile}": HOSTILE_TITLE,
        f"rules?url={hostile}": HOSTILE_TITLE,
        "keywords": "<img src=x",
        "contacts": "ann@example.org",
        "sites": "With an address",
        "words": "heron",
        "links": "/deeper",
        "broken": "http 404",
        "urls?reason=depth+limit": "/deeper",
        f"why?url={library.site.url}/deeper": "raise “Depth”",
        "why?url=javascript:window.hacked=1": "only http and https",
        "changes": "Not recrawled yet",
        "crawls": "finished",
        "start": "A link check",
        "start?job=watch": "How often",
        "hosts": library.site.host,
        "proxies": "No proxies",
        "workers": "No broker answers",
    }
    for view, text in shown.items():
        screen.visit(view)
        expect(screen.main).to_contain_text(text)
        assert screen.main.locator("img, script").count() == 0
        assert (screen.page.evaluate("window.hacked"), screen.overflow_px()) == (None, 0), view


def test_all_of_the_page_is_translated():
    chinese = (STATIC / "chinese.js").read_text()
    used = {text for path in STATIC.rglob("*.js") for text in re.findall(r'\bt\(\s*"([^"]+)"', path.read_text())}
    known = dict(re.findall(r'"([^"\n]+)": "([^"]+)"', chinese))
    assert len(used) > 100
    assert used - set(known) == set()
    for english, translated in known.items():
        assert sorted(re.findall(r"{\w+}", english)) == sorted(re.findall(r"{\w+}", translated))
