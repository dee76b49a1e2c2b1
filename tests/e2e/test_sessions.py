"""Headers, passwords, cookies and logins for chosen hosts."""

import shutil
from base64 import b64encode
from contextlib import closing
from pathlib import Path
from urllib.parse import parse_qsl

import pytest

from tests.e2e.rig import LOOPBACK, rows
from tests.support.command import FLAT_OUT
from tests.support.site import Answer, linking, redirect
from tests.support.wire import CLOSE, WireServer, reply

FORM = b"""<html><form method=post action=/session><input type=hidden name=csrf value=t0ken>
<input name=username><input name=password type=password></form>"""


def everything_kept(cli):
    return cli.log.encode() + b"".join(path.read_bytes() for path in cli.data.rglob("*") if path.is_file())


def test_site_rules_reach_their_hosts_only(every_way, cli, site, new_site):
    other = new_site().grow(1)
    site["/"] = linking("/away", "/inner")
    site["/away"], site["/inner"] = redirect(other.url), "inside"
    cookies = f"#HttpOnly_{site.host}\tFALSE\t/\tFALSE\t0\tid\tc00kie\r\n{other.host}\tFALSE\t/\tFALSE\t0\tx\ty\r\n"
    (cli.folder / "cookies.txt").write_bytes(cookies.encode("utf-8-sig"))
    cli.configure(f"""
        contact = "https://example.org/bot"
        [[site]]
        hosts = "{site.host}"
        headers = {{ X-Api-Key = "k3y-k3y" }}
        user = "me"
        password = "hunter2"
        cookies = "cookies.txt"
    """)
    every_way.crawl(site.url, "--scope", "any", *LOOPBACK, *FLAT_OUT)
    basic = b64encode(b"me:hunter2").decode()
    secrets = {"x-api-key": "k3y-k3y", "authorization": f"Basic {basic}", "cookie": "id=c00kie"}
    assert all(secrets.items() <= visit.headers.items() for visit in site.visits)
    assert other.paths == ["/"]
    assert not any(secrets.keys() & visit.headers.keys() for visit in other.visits)
    assert other.visits[0].headers["user-agent"].endswith("(+https://example.org/bot)")
    assert not any(secret.encode() in everything_kept(cli) for secret in ("hunter2", basic, "k3y-k3y"))


def test_a_cookie_that_a_site_renews_is_kept_for_the_next_run(cli, site):
    (cli.folder / "cookies.txt").write_text(f"# Netscape HTTP Cookie File\n{site.host}\tFALSE\t/\tFALSE\t0\tid\told\n")
    cli.configure(f'[[site]]\nhosts = "{site.host}"\ncookies = "cookies.txt"')
    site["/"], site["/next"] = Answer(linking("/next"), headers={"Set-Cookie": "id=new; Path=/"}), "next"
    cli.run("crawl", site.url, "--depth", 0, *FLAT_OUT)
    cli.run("crawl", "--depth", 1)
    assert [visit.headers["cookie"] for visit in site.page_visits] == ["id=old", "id=new"]


def members_area(heard):
    if heard.method == "POST":
        if dict(parse_qsl(heard.body.decode())) == {"csrf": "t0ken", "username": "me", "password": "hunter2"}:
            return reply(b"", 303, b"Location: /\r\nSet-Cookie: id=l0gged-in; Path=/\r\n")
    elif "id=l0gged-in" in heard.headers.get("cookie", ""):
        return reply(f"<html><title>Members {heard.target}</title><a href=/news>news</a>".encode())
    return reply(FORM)


def test_the_form_login_example(either_bus, cli, site):
    shutil.copy(Path(__file__).parents[2] / "examples/form_login.py", cli.folder)
    cli.configure('[[site]]\nhosts = "127.0.0.1"\nsession = "form_login:log_in"')
    with closing(WireServer(members_area)) as members:
        cli.env |= {"LOGIN_URL": members.url + "login", "LOGIN_USER": "me", "LOGIN_PASSWORD": "hunter2"}
        either_bus.crawl(members.url, site.grow(1).url, *FLAT_OUT)
    assert {row["title"] for row in rows(cli, "pages")} == {"Members /", "Members /news", "Page 0"}
    assert [heard.method for heard in members.heard].count("POST") == 1
    assert not any("cookie" in visit.headers for visit in site.visits)
    assert not any(secret in everything_kept(cli) for secret in (b"hunter2", b"l0gged-in"))


@pytest.mark.parametrize("answer", [reply(status=403), [CLOSE]], ids=["refused", "dropped"])
def test_a_failed_login_by_get_leaks_nothing(cli, answer):
    with closing(WireServer(answer)) as members:
        (cli.folder / "by_get.py").write_text(
            "def log_in(session):\n"
            f"    session.get('{members.url}login', params={{'pw': 'two hunter2'}}).raise_for_status()\n"
            "    return session\n"
        )
        cli.configure('[[site]]\nhosts = "127.0.0.1"\nsession = "by_get:log_in"')
        done = cli.run("crawl", members.url, "--retries", 0, expect=1)
    assert "login failed" in done.stderr
    assert [heard.target for heard in members.heard] == ["/login?pw=two+hunter2"]
    assert b"hunter2" not in done.stderr.encode() + everything_kept(cli)


@pytest.mark.parametrize(
    ("rule", "named"),
    [
        ('cookies = "missing.txt"', "cannot read the cookie file"),
        ('cookies = "crawler.toml"', "line 2: not a cookie"),
        ('session = "nowhere:log_in"', "could not be imported"),
        ('pasword = "hunter2"', "did you mean 'password'"),
    ],
)
def test_a_bad_rule_is_named_before_anything_is_fetched(cli, site, rule, named):
    cli.configure(f'# Rules\n[[site]]\nhosts = "*.example.org"\n{rule}')
    done = cli.run("crawl", site.url, expect=2)
    assert named in done.stderr
    assert "hunter2" not in done.stderr
    assert not site.visits


@pytest.mark.parametrize("allow_http", ["true", "false"])
def test_a_password_goes_over_http_only_where_the_rule_says_so(cli, site, allow_http):
    """The site stands in for a proxy, so that the host is not loopback."""
    cli.configure(f'[[site]]\nhosts = "members.example"\nuser = "me"\npassword = "x"\nallow_http = {allow_http}')
    done = cli.run("crawl", "http://members.example/", "--proxy", site.url, *FLAT_OUT, expect=1)
    assert {"authorization" in visit.headers for visit in site.visits} == {allow_http == "true"}
    assert done.stderr.count("allow_http = true") == (allow_http == "false")
