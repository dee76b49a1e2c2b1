import asyncio
import contextlib
import gzip
import os
import select
import socket

import psutil
import pytest

from crawler.download.browser import chromium, page_requests
from crawler.download.fetcher import Pacing
from crawler.parse.readers import read_document
from crawler.reasons import Fault
from crawler.settings import SiteRule
from crawler.web.rendering import unloaded_in
from tests.support.parts import wait_for
from tests.support.proxies import tinyproxy
from tests.support.site import Answer, redirect, text

OPEN_TO_ALL = {"Access-Control-Allow-Origin": "*", "Content-Type": "text/plain"}


def app(code):
    say = "const say = words => document.body.insertAdjacentHTML('beforeend', `<p>${words}</p>`);"
    get = "const get = (url, how) => fetch(url, how).then(answer => answer.text()).catch(() => 'refused');"
    return f"<body><noscript>Turn scripts on</noscript><script type=module>{say}{get}{code}</script>"


def script(code, **headers):
    return Answer(code, headers={"Content-Type": "text/javascript", **headers})


def read(browser, site, path="/", **options):
    return read_document(site.url + path, browser.markup(site, path, **options).encode(), "text/html")


def browser_processes():
    found = []
    for process in psutil.Process().children(recursive=True):
        with contextlib.suppress(psutil.Error):
            words = " ".join(process.cmdline())
            if "--remote-debugging-pipe" in words and "--type=" not in words and not words.startswith("/bin/sh"):
                found.append(process)
    return found


def only_process(browser):
    """Earlier browsers end while the loop runs."""
    wait_for(lambda: browser.run(asyncio.sleep(0.02)) or len(browser_processes()) == 1)
    return browser_processes()[0]


def test_the_document_is_read_once_its_scripts_have_done(browser, site):
    site["/"] = Answer(
        app("""
            say((await import('/old.js')).word);
            say(await get('/data?utm_source=app'));
            const box = document.body.appendChild(document.createElement('div'));
            box.attachShadow({mode: 'open'}).innerHTML = '<a href="next">shadow 鹭</a>';
            history.pushState({}, '', '/moved/');
            alert('no one answers');
            setTimeout(() => requestAnimationFrame(async () => say(await get('/late'))), 3000);
        """),
        headers={"Content-Type": "text/html", "ETag": '"shell"'},
    )
    site["/old.js"] = redirect("/lib/new.js")
    site["/lib/new.js"] = script("export {word} from './word.js'")
    site["/lib/word.js"] = script(gzip.compress(b"export const word = 'heron'"), **{"Content-Encoding": "gzip"})
    site["/data?utm_source=app"] = Answer("slow", delay_s=0.7)
    site["/late"] = text("late")
    answer = browser.get(site)
    document = read_document(site.url + "/", answer.body.take(), "text/html; charset=utf-8")
    assert document.text == "heron\nslow\nshadow 鹭\nlate"
    assert (document.hrefs, document.base) == (["next"], site.url + "/moved/")
    assert b"shell" not in answer.head
    assert site.paths.count("/") == 1
    assert all(visit.headers["user-agent"].startswith("rabbit-crawler/") for visit in site.visits)


def test_a_legacy_encoding_comes_out_as_utf8(browser, site):
    site["/"] = Answer(("<meta charset=gbk>" + app("say('白鹭')")).encode("gbk"), headers={"Content-Type": "text/html"})
    assert "<p>白鹭</p>" in browser.markup(site)


def test_images_media_fonts_frames_and_writes_are_not_sent(browser, site):
    site["/"] = app("navigator.sendBeacon('/beacon'); say(await get('/post', {method: 'DELETE'}))") + (
        "<style>@font-face {font-family: f; src: url(/font)} p {font-family: f; background: url(/back)}</style>"
        "<img src=/image><video src=/video autoplay></video><iframe src=/frame></iframe><link rel=icon href=/icon>"
    )
    document = read(browser, site)
    assert (document.text, document.hrefs, site.paths) == ("refused", ["/frame"], ["/"])


@pytest.mark.parametrize(
    "page", [redirect("/there"), app("location.replace('/there')"), "<meta http-equiv=refresh content='0;/there'>"]
)
def test_a_redirect_is_handed_back_and_not_followed(browser, site, page):
    site["/"] = page
    answer = browser.get(site)
    assert (answer.status, site.paths) == (302, ["/"])
    assert b"/there\r\n" in answer.head


@pytest.mark.parametrize("page", [Answer("<script>gone</script>", 404), text("plain")])
def test_what_is_no_page_comes_back_as_it_is(browser, site, page):
    site["/"] = page
    answer = browser.get(site)
    assert (answer.status, answer.body.take()) == (page.status, page.body.encode())


def test_a_page_reads_its_data_by_post(browser, site, new_site):
    api, closed = new_site(), new_site()
    headers = OPEN_TO_ALL | {"Access-Control-Allow-Headers": "*"}
    site["/q"] = api["/q"] = lambda visit: Answer(visit.body, headers=headers)
    closed["/q"] = text("no leave")
    site["/"] = app(f"""
        const headers = {{'Content-Type': 'application/json'}};
        const post = (url, body) => get(url, {{method: 'POST', body, headers}});
        for (const word of ['one', 'two', 'three', '白鹭']) say(await post('/q', word));
        say(await post('{api.url}/q', 'far')); say(await post('{closed.url}/q', 'barred'));
    """)
    assert read(browser, site, allow=[api, closed]).text == "one\ntwo\nthree\n白鹭\nfar\nrefused"
    assert [visit.method for visit in api.visits + closed.visits] == ["OPTIONS", "POST", "OPTIONS"]


@pytest.mark.parametrize(
    "page",
    [
        "<p>before</p><script>document.write('<p>written</p>')</script>",
        "<p>before</p><script src=/write.js></script>",
        "<p>before</p><script>document.write('<script src=/write.js><\\/script>')</script>",
        "<p>before</p><iframe id=f></iframe><script>f.contentDocument.write('written')</script>",
        "<script>onload = () => document.write('<p>before</p><p>written</p>')</script>",
        "<script>setTimeout(() => { document.write('<p>before<p>written'); document.close() }, 900)</script>",
    ],
)
def test_what_document_write_adds_is_kept(browser, site, page):
    site["/"], site["/write.js"] = page, script("document.write('<p>written</p>')")
    assert read(browser, site).text == "before\nwritten"


def test_a_pages_requests_keep_the_pace_and_robots_txt(browser, site):
    site["/robots.txt"], site["/rules"] = redirect("/rules"), text("User-agent: *\nDisallow: /secret")
    site.fallback = text("x")
    site["/"] = app("""say((await Promise.all([...Array(20).keys()].map(n => get('/d' + n)))).join(''));
        say(await get('/secret?key=k3y'))""")
    pacing = Pacing(address_gap_s=0.05)
    answer = browser.get(site, pacing=pacing)
    assert f"<p>{'x' * 20}</p><p>refused</p>".encode() in answer.body.take()
    page, *others = (visit.at for visit in site.visits)
    assert all(at - page > 0.049 * number for number, at in enumerate(sorted(others)))
    assert pacing.further_requests == len(others) == 22
    assert unloaded_in(answer.head.decode()) == [(site.url + "/secret", "disallowed by robots.txt", True, False)]
    browser.get(site, pacing=Pacing())
    assert [visit.path for visit in site.visits].count("/rules") == 1
    assert read(browser, site, pacing=Pacing(obeys_robots=False)).text == "x" * 20 + "\nx"


def test_the_guard_covers_every_way_out(browser, site):
    with socket.create_server(("127.0.0.1", 0)) as tcp, socket.socket(type=socket.SOCK_DGRAM) as udp:
        udp.bind(("127.0.0.1", 0))
        private, datagrams = (f"127.0.0.1:{each.getsockname()[1]}" for each in (tcp, udp))
        site["/hop"] = redirect(f"http://{private}/")
        site["/worker.js"] = script(f"fetch('http://{private}/').catch(() => postMessage('refused'))")
        markup = f"<link rel=preconnect href=http://{private}><iframe src=http://{private}></iframe>"
        site["/"] = markup + app(f"""
            say(await get('http://{private}/'));
            say(await get('/hop'));
            new WebSocket('ws://{private}/');
            new EventSource('http://{private}/');
            new WebTransport('https://{datagrams}/').ready.catch(() => 0);
            window.open('http://{private}/');
            const servers = [{{urls: 'stun:{datagrams}'}},
                             {{urls: 'turn:{private}?transport=tcp', username: 'a', credential: 'b'}}];
            const peer = new RTCPeerConnection({{iceServers: servers}});
            peer.createDataChannel('a');
            await peer.setLocalDescription();
            new Worker('/worker.js').onmessage = async event => say(event.data);
            await get('/slow');
        """)
        site["/slow"] = Answer(delay_s=1.5)
        assert read(browser, site).text.split() == ["refused"] * 3
        assert select.select([tcp, udp], [], [], 0)[0] == []


def test_every_request_goes_through_the_proxy(browser, site, tmp_path):
    site["/"], site["/data"] = app("say(await get('/data'))"), text("heron")
    with tinyproxy(tmp_path) as proxy:
        assert read(browser, site, proxy=proxy.url).text == "heron"
    assert ["via" in visit.headers for visit in site.visits] == [True, True]


def test_a_script_is_fetched_once_if_its_site_allows(browser, site):
    site["/"] = site["/b"] = "<script src=/kept.js></script><script src=/fresh.js></script>"
    site["/kept.js"] = script("document.write('heron')", **{"Cache-Control": "public, max-age=600"})
    site["/fresh.js"] = script("")

    assert [read(browser, site, path).text for path in ("/", "/b")] == ["heron", "heron"]
    assert site.paths == ["/", "/b", "/fresh.js", "/fresh.js", "/kept.js"]


def test_logins_and_cookies_stay_with_their_site(browser, site, new_site):
    other = new_site()
    rules = (SiteRule(site.host, headers={"X-Key": "ours"}), SiteRule(other.host, headers={"X-Key": "theirs"}))
    site["/"] = Answer(
        app(f"""
            say(document.cookie);
            for (const url of ['/own', '/hop', '{other.url}/closed']) say(await get(url));
            say(await get('{other.url}/open', {{headers: {{'X-App': 'asked'}}}}));
        """),
        headers={"Set-Cookie": "fresh=2"},
    )
    site["/own"], site["/hop"] = text("own"), redirect(other.url + "/open")
    other["/open"], other["/closed"] = Answer("open", headers=OPEN_TO_ALL), text("closed")
    document = read(browser, site, allow=[other], rules=rules, headers=(("Cookie", "kept=1"),))
    assert document.text.split() == ["fresh=2", "own", "open", "refused", "open"]
    assert (site.visits[1].headers["x-key"], site.visits[1].headers["cookie"]) == ("ours", "kept=1; fresh=2")
    assert not any({"x-key", "cookie"} & visit.headers.keys() for visit in other.visits)
    site["/next"] = app("say(`[${document.cookie}]`)")
    assert read(browser, site, "/next").text == "[]"


def test_a_page_has_limits_of_requests_and_bytes(browser, site, monkeypatch):
    monkeypatch.setattr(page_requests, "MAX_REQUESTS", 12)
    site["/"] = app("say(await get('/bomb')); setInterval(() => get('/poll'), 100); for (let n = 0; n < 8; n++) get(n)")
    site["/bomb"] = Answer(gzip.compress(bytes(2**21)), headers={"Content-Encoding": "gzip"})
    assert read(browser, site).text == "refused"
    assert (len(site.paths), site.paths.count("/poll")) == (13, page_requests.MAX_REPEATS)
    site["/grows"] = app("say('heron '.repeat(1e4))")
    assert browser.get(site, "/grows", max_bytes=10_000).fault is Fault.TOO_LARGE


def test_a_request_that_never_ends_costs_only_itself(browser, site):
    site["/"], site["/poll"] = app("say('heron'); get('/poll')"), Answer(delay_s=30)
    assert read(browser, site, timeout_s=5).text == "heron"


def test_an_endless_script_times_out_and_the_next_page_is_read(browser, site):
    site["/"], site["/next"] = app("for (;;);"), app("say('heron')")
    assert browser.get(site, timeout_s=1).fault is Fault.TIMEOUT
    assert read(browser, site, "/next").text == "heron"


@pytest.mark.parametrize("harm", ["kill", "suspend", "kill the driver"])
def test_a_dead_or_hung_browser_is_replaced(browser, site, monkeypatch, harm):
    monkeypatch.setattr(chromium, "_CLOSE_TIMEOUT_S", 1)
    browser.run(browser.chromium.start())
    process = only_process(browser)
    driver = next(parent for parent in process.parents() if parent.ppid() == os.getpid())

    def strike(_):
        driver.kill() if harm == "kill the driver" else getattr(process, harm)()
        return text("")

    site["/"], site["/strike"], site["/next"] = app("await get('/strike')"), strike, app("say('heron')")
    assert browser.get(site, timeout_s=3).fault in (Fault.BROWSER, Fault.TIMEOUT)
    assert read(browser, site, "/next").text == "heron"
    wait_for(lambda: process not in browser_processes())


def test_a_worn_browser_is_replaced_while_its_pages_finish(browser, site, monkeypatch):
    browser.run(browser.chromium.close())
    browser.run(browser.chromium.start())
    worn = only_process(browser)
    monkeypatch.setattr(chromium, "PAGES_PER_BROWSER", 2)
    site["/"] = app("say('heron')")

    async def load_three():
        return await asyncio.gather(*(browser.load(site) for _ in range(3)))

    assert all(b"<p>heron</p>" in answer.body.take() for answer in browser.run(load_three()))
    assert only_process(browser) != worn
