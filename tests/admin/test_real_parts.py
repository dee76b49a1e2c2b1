"""The page with real proxies, RabbitMQ and PostgreSQL."""

import re
from contextlib import closing

import pika
import trustme

from crawler.bus.base import URLS_EXCHANGE, Queue
from tests.admin.rig import LOOPBACK, Admin, fill_library
from tests.admin.screen import expect
from tests.support import proxies
from tests.support.broker import Broker
from tests.support.parts import free_port, wait_for

ROLES = ("scheduler", "downloader", "parser")


def start_service(cli, admin):
    """A shared broker also remembers the workers of earlier tests."""
    pids = {cli.start(role).pid for role in ROLES}
    wait_for(lambda: pids <= {each["pid"] for each in admin.get("workers") if not each["note"]}, 90)


def test_https_and_socks_proxies_added_on_the_page_carry_the_crawl(cli, new_site, new_screen, tmp_path):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    cli.env["SSL_CERT_FILE"] = str(tmp_path / "ca.pem")
    with (
        proxies.tinyproxy(tmp_path) as plain,
        proxies.https_proxy(plain, authority) as secure,
        proxies.microsocks() as socks,
        closing(Admin(cli)) as admin,
    ):
        screen = new_screen(admin)
        screen.open("Proxies")
        for proxy in (secure, socks):
            site, row = new_site().grow(4), screen.row(f"{proxy.scheme}://")
            screen.field("url").fill(proxy.url)
            screen.panel("Pools").locator("[name=pool]").fill(proxy.scheme)
            screen.press("Add proxy")
            expect(row.locator(".badge")).to_have_text("not yet known")
            admin.start(proxy.scheme, site)
            assert admin.wait_until_finished(proxy.scheme)["pages"] == 4
            assert {"tinyproxy" in visit.headers.get("via", "") for visit in site.visits} == {proxy is secure}
            expect(row.locator(".badge")).to_have_text("ready")
        expect(screen.main.locator(".badge")).to_have_text(["ready", "ready"])
        assert "s3cret" not in screen.page.content() + cli.log


def test_the_page_on_postgresql_with_one_crawl_stuck(cli, site, new_site, new_screen, postgres_url, broker_url):
    with closing(Admin(cli)) as admin:
        start_service(cli, admin)
        admin.start("stuck", new_site().grow(1), proxy=[f"http://127.0.0.1:{free_port()}"])
        admin.start("other", new_site().grow(3000), rate=2)
        screen = new_screen(admin)
        screen.visit("start?job=pages")
        screen.main.get_by_text("More options").click()
        screen.fill(
            seeds=fill_library(site).url, name="pond", keyword="heron", rate="unlimited", allow_network=LOOPBACK
        )
        screen.press("Start crawl")
        expect(screen.main.locator("h1")).to_have_text("pond finished")
        for view, text in {
            "pages?q=冲泡&sort=title": "绿茶的冲泡方法",
            "search?q=heron+tea": "drinks",
            "sites?": "With an address",
            "contacts?sort=page_count": "ann@example.org",
            "keywords?": "heron drinks",
            "words?": "heron",
            "broken?": "/missing",
            "urls?reason=http+404&sort=url": "/missing",
            "links?q=deep": "/deeper",
            f"rules?url={site.url}/tea": "<title>Tea</title>",
            "log?": "finished",
        }.items():
            screen.visit(f"{view}&crawl=pond")
            expect(screen.main).to_contain_text(text)
        screen.open("Changes")
        screen.press("Recrawl")
        expect(screen.main).to_contain_text("No changes")

        screen.visit("overview?crawl=stuck")
        expect(screen.main.locator(".notices")).to_contain_text("no working proxy")
        expect(screen.panel("Waiting")).to_contain_text("No proxy works in “stuck”")
        screen.visit("overview?crawl=other")
        expect(screen.main.locator("h1")).to_have_text("other running")
        for _ in range(2):
            expect(screen.figure("pages")).not_to_have_text(screen.figure("pages").inner_text())
            assert "proxy" not in screen.main.inner_text()


def test_dead_letters_say_why_they_died_and_go_singly_or_all(cli, new_screen, broker_url):
    def state_of(queue):
        return next(each for each in admin.get("queues") if each["name"] == queue.full_name)

    def depth():
        return state_of(Queue.DEAD)["depth"]

    with closing(Admin(cli)) as admin:
        cli.start("scheduler")
        wait_for(lambda: state_of(Queue.SEEDS)["consumers"], 90)
        with pika.Connection(pika.URLParameters(broker_url)) as connection:
            channel = connection.channel()
            for number in range(300):
                channel.basic_publish(URLS_EXCHANGE, Queue.SEEDS.value, f"ftp://site.example/{number}/")
        wait_for(lambda: depth() == 300, 90)
        screen, looking_on = new_screen(admin), new_screen(admin)
        for each in (screen, looking_on):
            each.open("Workers and queues")
        letters = screen.panel("Dead letters")
        expect(letters).to_contain_text("the first 100 of")
        name = letters.locator("td").first.inner_text()
        expect(screen.row(name)).to_contain_text("only http and https URLs can be crawled")
        screen.press("Delete", screen.row(name))
        screen.confirm("Delete")
        screen.expect_toast("Deleted: 1")
        expect(screen.row(name)).to_have_count(0)

        screen.press("Send back", letters.locator("tbody tr").first)
        screen.expect_toast("Sent back: 1")
        wait_for(lambda: cli.log.count("went to the dead letters") == 301 and depth() == 299, 90)
        screen.press("Delete all")
        screen.confirm("Delete")
        screen.expect_toast("Deleted: 299")
        expect(letters).to_contain_text("None so far")


def test_the_page_works_through_an_outage_of_the_broker(cli, site, new_screen, tmp_path):
    with Broker(tmp_path / "broker") as broker:
        cli.env["CRAWLER_BROKER"] = broker.url
        with closing(Admin(cli)) as admin:
            start_service(cli, admin)
            admin.start("default", site.grow(300), rate=2)
            screen = new_screen(admin)
            expect(screen.figure("pages")).not_to_have_text("0")
            broker.kill()
            expect(screen.main.locator(".notices")).to_contain_text("the broker is not available")
            screen.open("Pages")
            expect(screen.row("Page 0")).to_be_visible()
            screen.open("Hosts")
            screen.main.get_by_label(f"Rate for {site.host}").fill("unlimited")
            screen.page.keyboard.press("Enter")
            screen.expect_toast("is now unlimited")
            screen.open("Workers and queues")
            expect(screen.main).to_contain_text(re.compile("No broker answers.*waits until the broker is back"))

            broker.start()
            expect(screen.panel("Workers").locator(".badge")).to_have_text(["alive"] * 3, timeout=120_000)
            assert admin.wait_until_finished("default")["pages"] == 300
            screen.open("Overview")
            expect(screen.main.locator("h1")).to_have_text("default finished")
            expect(screen.main.get_by_role("alert")).to_have_count(0)
