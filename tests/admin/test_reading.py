"""Reading results on the page."""

import re

import pytest
from axe_playwright_python.sync_playwright import Axe

from tests.admin.screen import expect
from tests.admin.showroom import LONG_PATH, LONG_TEXT


@pytest.fixture
def screen(showroom, new_screen):
    return new_screen(showroom)


def test_the_chooser_names_the_crawl_that_is_shown(screen):
    chooser = screen.page.get_by_label("Crawl", exact=True)
    expect(chooser).to_have_value("firms")
    for name in ("news", "reading", "firms"):
        chooser.select_option(name)
        expect(screen.main.locator("h1")).to_have_text(f"{name} finished")
        expect(chooser).to_have_value(name)
    screen.page.go_back()
    expect(screen.main.locator("h1")).to_have_text("reading finished")
    expect(chooser).to_have_value("reading")


def test_a_crawl_that_does_not_exist_is_not_found(screen):
    for view in ("overview", "pages"):
        screen.visit(f"{view}?crawl=nowhere")
        expect(screen.main).to_contain_text("There is no crawl named “nowhere”")
    expect(screen.page.get_by_label("Crawl", exact=True).locator(":checked")).to_have_text("Choose a crawl")
    screen.follow("See the crawls")
    assert screen.column(1) == ["firms", "news", "reading"]


def test_a_filter_matches_what_is_shown(screen):
    screen.visit("pages?crawl=reading")
    for typed, title in (("/产品/龙井", "龙井"), ("école", "École")):
        screen.search(typed)
        assert screen.column(1) == [title]


def test_titles_and_addresses_sort_without_regard_to_case(screen):
    screen.visit("pages?crawl=reading")
    screen.sort_by("Title")
    assert screen.column(1) == ["apple", "Banana", "École", "Home", "Long", "Old", "Shop", "zebra", "龙井"]
    screen.open("URLs")
    screen.main.get_by_label("Reason").select_option("media file")
    screen.settle()
    for wanted in (["a.png", "m.png", "Z.png"], ["Z.png", "m.png", "a.png"]):
        screen.sort_by("Address")
        assert [url.rpartition("/")[2] for url in screen.column(1)] == wanted


def test_a_download_has_the_filter_and_order_of_the_screen(screen):
    screen.visit("pages?crawl=reading&q=E&sort=title&descending=true")
    shown = screen.column(1)
    assert shown[0] == "龙井" and "Banana" not in shown
    assert [row["title"] for row in screen.download_csv("Pages")[1]] == shown
    screen.visit("urls?crawl=reading&reason=media+file&sort=url")
    assert [row["url"].removeprefix("http://") for row in screen.download_csv("URLs")[1]] == screen.column(1)


def test_a_csv_has_no_cell_that_excel_would_spill(screen):
    screen.visit("pages?crawl=reading")
    _, rows = screen.download_csv("Pages")
    assert len(rows) == 9 and all(None not in row and None not in row.values() for row in rows)
    assert max(len(cell.encode("utf-16-le")) // 2 for row in rows for cell in row.values()) == 32_767
    (text,) = (row["text"] for row in rows if row["title"] == "Long")
    assert re.fullmatch(r"filler words\..*\[cut here: the xlsx and jsonl formats have all [\d,]+ characters\]", text)


def test_a_hit_far_down_a_long_page_is_shown_and_marked(screen):
    assert LONG_TEXT.index("art") > 50_000
    screen.visit("search?crawl=reading")
    screen.search("art 乌龙茶")
    screen.follow("Long")
    marks = screen.main.locator(".prose mark")
    expect(marks).to_have_text(["art", "烏龍茶"])
    expect(marks.first).to_be_in_viewport()
    screen.follow("Later text")
    expect(screen.main.locator(".prose")).to_contain_text(re.compile(r"more words\.\s*$"))
    expect(screen.main.get_by_role("link", name="Later text")).to_have_count(0)


def test_the_caret_and_the_focus_stay(screen):
    keyboard, box = screen.page.keyboard, screen.main.get_by_role("searchbox")
    screen.visit("pages?crawl=reading")
    box.click()
    keyboard.type("zra")
    for key in ("ArrowLeft", "ArrowLeft", "Enter"):
        keyboard.press(key)
    expect(screen.main).to_contain_text("Nothing matches")
    keyboard.type("eb")
    keyboard.press("Enter")
    assert screen.column(1) == ["zebra"]
    assert box.evaluate("(box) => [box === document.activeElement, box.value, box.selectionStart]") == [
        True,
        "zebra",
        3,
    ]

    menu = screen.main.locator("summary")
    menu.focus()
    for last_key in ("Escape", "Enter"):
        keyboard.press("Enter")
        keyboard.press("ArrowDown")
        expect(screen.main.get_by_role("group", name="Pages").get_by_role("button", name="CSV")).to_be_focused()
        keyboard.press(last_key)
        expect(screen.main.locator(".menu[open]")).to_have_count(0)
        expect(menu).to_be_focused()
    screen.page.go_back()
    expect(box).to_have_value("zra")

    screen.open("URLs")
    reason = screen.main.get_by_label("Reason")
    reason.focus()
    for wanted in ("http 404", "media file"):
        keyboard.press("ArrowDown")
        expect(reason).to_have_value(wanted)
        screen.settle()
        expect(reason).to_be_focused()


def test_a_phone_shows_the_page_that_holds_a_broken_link(showroom, new_screen):
    screen = new_screen(showroom, phone=True)
    screen.visit("broken?crawl=reading")
    for url in (LONG_PATH, f"{LONG_PATH}-gone"):
        link = screen.main.locator(f'a[title="{showroom.site.url}{url}"]')
        expect(link).to_be_visible()
        assert 100 < link.bounding_box()["width"] < 360
    for view in ("broken?crawl=reading", "urls?crawl=reading", "sites?crawl=firms", "overview?crawl=reading"):
        screen.visit(view)
        assert screen.overflow_px() == 0, view
        assert screen.page.evaluate(
            "[...document.querySelectorAll('.scroll')].every((it) => it.scrollWidth <= it.clientWidth)"
        ), view


def test_a_mistake_in_a_form_is_explained_in_chinese_at_its_field(showroom, new_screen):
    screen = new_screen(showroom, locale="zh-CN")
    screen.visit("start?job=pages")
    more = screen.main.locator("details.panel")
    more.locator("summary").click()
    screen.fill(seeds="https://site.example")
    for name, wrong, advice in (
        ("depth", "很深", "“深度”：请填写数字，如 2；不限则填 unlimited"),
        ("retries", "99", "“重试次数”：不能大于 20"),
        ("item", "div", "“记录规则”：规则“div”须以 css:、xpath: 或 json: 开头"),
        ("exclude", "re:(", "“跳过包含以下内容的网址”：“re:(”不是有效的正则表达式"),
        ("name", "a/b", "“名称”：名称只能包含"),
        ("seeds", "ftp://site.example", "“起始网址”：无法使用“ftp://site.example”：只能抓取 http 和 https 网址"),
    ):
        screen.fill(**{name: wrong})
        screen.press("开始抓取")
        expect(screen.main.get_by_role("alert")).to_contain_text(advice)
        expect(screen.field(name)).to_be_focused()
        expect(screen.field(name)).to_have_attribute("aria-invalid", "true")
        screen.fill(**{name: ""})
    assert "--" not in screen.main.inner_text()
    screen.open("代理")
    screen.fill(url="ftp://proxy.example")
    screen.press("添加代理")
    expect(screen.main.get_by_role("alert")).to_contain_text("“代理”：代理的协议须为")


def test_the_contact_sheet_counts_its_rows_and_says_why_some_have_no_address(screen):
    screen.visit("sites?crawl=firms")
    expect(screen.main.locator("[data-figure]")).to_have_text(["3", "1", "1", "2"])
    expect(screen.row("茶庄")).to_contain_text(re.compile(r"sales@tea-house.cn\+8657187654321"))
    expect(screen.panel("Why rows have no address")).to_contain_text("write through the form on the contact page")
    screen.follow("contact form only")
    assert screen.column(2) == ["Kiln"]
    assert [row["firm"] for row in screen.download_csv("Contact sheet")[1]] == ["Kiln"]


def test_trends_are_a_chart_with_its_numbers(screen):
    screen.visit("trends?crawl=news")
    expect(screen.main.locator(".key li")).to_have_text(["walrus", "seal"])
    chart = screen.main.get_by_role("img", name="Mentions a month")
    expect(chart.locator(".times span")).to_have_text(["Jan 2026", "Feb 2026", "Mar 2026"])
    expect(chart.locator(".trace.series-0")).to_have_attribute("d", "M0,75L50,100L100,50")
    assert (screen.column(1), screen.column(2)) == (["Mar 2026", "Jan 2026", "No date"], ["2", "1", "1"])
    screen.main.get_by_label("Keyword").select_option("seal")
    expect(screen.main.locator(".key li")).to_have_text(["seal"])


def test_a_rule_shows_its_rows_as_it_is_typed_and_fetches_nothing(showroom, screen):
    visits, rows = len(showroom.site.visits), screen.panel("Rows")
    screen.visit(f"page?crawl=reading&url={showroom.site.url}/shop")
    screen.follow("Try a rule")
    expect(screen.panel("The page's source")).to_contain_text("<script>window.hacked=1</script>")
    screen.field("item").press_sequentially("css:.card[")
    expect(rows).to_contain_text("“Item rule”: ")
    screen.page.keyboard.press("Backspace")
    screen.field("field").press_sequentially("name=css:h2\nprice:number=css:b")
    expect(rows.locator("td")).to_have_text(["Longjing", "1,200.5", "<img src=x onerror=window.hacked=1>", "80"])
    expect(screen.field("field")).to_be_focused()
    screen.fill(url=f"{showroom.site.url}/a")
    expect(rows).to_contain_text("matched nothing")
    screen.fill(url=f"{showroom.site.url}/never-fetched")
    expect(rows).to_contain_text("holds no page")
    assert (screen.page.evaluate("window.hacked"), screen.main.locator("img, script").count()) == (None, 0)
    assert len(showroom.site.visits) == visits


@pytest.mark.parametrize(
    "options", [{}, {"phone": True, "locale": "zh-CN", "color_scheme": "dark"}], ids=["desk", "phone"]
)
def test_no_view_has_a_serious_fault_of_accessibility(showroom, new_screen, options):
    screen, axe, faults = new_screen(reduced_motion="reduce", **options), Axe(), set()

    def check(view):
        for fault in axe.run(screen.page).response["violations"]:
            if fault["impact"] in ("serious", "critical"):
                faults.add((view, fault["id"], fault["nodes"][0]["html"][:150]))

    screen.page.goto(showroom.url)
    screen.field("token").wait_for()
    check("sign-in")
    screen.sign_in(showroom.url, showroom.token)
    shop = f"url={showroom.site.url}/shop"
    of_reading = (
        "overview?",
        "pages?",
        "search?q=tea&",
        f"page?{shop}&",
        f"why?{shop}&",
        f"rules?{shop}&",
        "contacts?",
    )
    of_reading += ("words?", "urls?", "broken?", "changes?", "hosts?", "start?extend=reading&")
    others = ("sites?crawl=firms", "trends?crawl=news", "articles?crawl=news", "crawls", "start", "proxies", "workers")
    for view in (*(f"{each}crawl=reading" for each in of_reading), *others):
        screen.visit(view)
        check(view)
    assert not faults
