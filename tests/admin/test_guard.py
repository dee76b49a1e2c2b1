import http.client
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawler.admin.api import MAX_BODY_BYTES
from crawler.admin.guard import MAX_WRONG_TOKENS, WRONG_TOKEN_MEMORY_S, Guesses, Tickets
from crawler.operations.rpc.token import admin_token, token_path
from crawler.settings import Settings


def test_every_route_but_the_page_needs_the_token(library):
    paths = library.get("openapi.json")["paths"]
    assert {"/api/status", "/api/export", "/api/events", "/api/token", "/metrics"} <= set(paths)
    for path, methods in (paths | {"/api/openapi.json": ["get"]}).items():
        for method in methods:
            assert library.ask(method, path, signed=False).status_code == 401, path
    assert library.ask("GET", "/api/status", headers={"Authorization": "Bearer wröng"}).status_code == 401
    page = library.ask("GET", "/", signed=False)
    assert page.status_code == 200
    assert "default-src 'none'" in page.headers["Content-Security-Policy"]
    assert "unsafe" not in page.headers["Content-Security-Policy"]
    assert library.ask("GET", "/static/%2e%2e/guard.py", signed=False).status_code == 404


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "rebound.example"}, 403),
        ({"Host": "127.0.0.1.rebound.example:80"}, 403),
        ({"Host": "[broken"}, 403),
        ({"Host": "localhost:1234"}, 200),
        ({"Host": "Crawler.Example"}, 200),
        ({"Origin": "https://crawler.example"}, 200),
        ({"Origin": "https://other.example"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "same-site"}, 403),
    ],
)
def test_other_names_and_sites_are_refused_even_with_the_token(library, headers, status):
    assert library.ask("GET", "/api/status", headers=headers).status_code == status


def test_a_download_ticket_works_once_and_for_nothing_else(library):
    ticket = library.ask("POST", "/api/export/ticket?table=pages").json()["ticket"]
    assert library.ask("GET", f"/api/token?ticket={ticket}", signed=False).status_code == 401
    first, second = (library.ask("GET", f"/api/export?table=pages&ticket={ticket}", signed=False) for _ in range(2))
    assert (first.status_code, second.status_code) == (200, 401)
    assert first.headers["Content-Type"] == "application/octet-stream"
    assert first.headers["Content-Disposition"].startswith("attachment")


def test_a_large_upload_is_refused_before_it_is_sent(library):
    connection = http.client.HTTPConnection(library.url.removeprefix("http://"), timeout=30)
    headers = {"Authorization": f"Bearer {library.token}", "Content-Length": str(MAX_BODY_BYTES + 1)}
    connection.request("POST", "/api/crawls/start", headers=headers)
    assert connection.getresponse().status == 413
    connection.close()


def test_an_upload_of_unstated_length_meets_the_limit_too(library):
    blocks = (b" " * 2**20 for _ in range(MAX_BODY_BYTES // 2**20 + 1))
    assert library.ask("POST", "/api/crawls/start", data=blocks).status_code == 413


def test_a_fresh_admin_signs_in_once_by_its_link_and_stops_guessing(admin):
    assert admin.get("status")["state"] == "not started"
    assert admin.url.startswith("http://127.0.0.1:")
    assert admin.token not in admin.cli.log
    first, second = (admin.ask("GET", f"/api/token?ticket={admin.ticket}", signed=False) for _ in range(2))
    assert (first.json(), second.status_code) == ({"token": admin.token}, 401)
    taken = admin.cli.run("admin", "--port", admin.url.rpartition(":")[2], expect=1)
    assert "in use" in taken.stderr
    for number in range(MAX_WRONG_TOKENS):
        headers = {"Authorization": f"Bearer guess{number}", "X-Forwarded-For": f"127.0.9.{number}"}
        assert admin.ask("GET", "/api/status", headers=headers).status_code == 401
    assert admin.ask("GET", "/api/status").status_code == 429


@given(st.lists(st.tuples(st.sampled_from("ab"), st.integers(0, 14), st.sampled_from([0, 0, 0, 1, 25])), min_size=30))
def test_only_distinct_recent_guesses_from_an_address_count(steps):
    now, noted = 0, []
    guesses = Guesses(lambda: now)
    for address, guess, wait_s in steps:
        now += wait_s
        recent = {each for at, who, each in noted if who == address and now - at < WRONG_TOKEN_MEMORY_S}
        assert guesses.too_many(address) == (len(recent) >= MAX_WRONG_TOKENS)
        guesses.note(address, bytes([guess]))
        noted.append((now, address, guess))


def test_a_ticket_expires():
    now = 0
    tickets = Tickets(lambda: now)
    early, late = tickets.issue("/a", 60), tickets.issue("/a", 60)
    assert tickets.redeem("/a", early)
    now = 60
    assert not tickets.redeem("/a", late)


def test_admins_that_start_together_share_one_private_token(tmp_path, monkeypatch):
    monkeypatch.delenv("CRAWLER_ADMIN_TOKEN", raising=False)
    settings = Settings(data=str(tmp_path / "data"))
    with ThreadPoolExecutor(8) as pool:
        assert len(set(pool.map(admin_token, [settings] * 8))) == 1
    assert stat.S_IMODE(token_path(settings).stat().st_mode) == 0o600
    assert [path.name for path in (tmp_path / "data").iterdir()] == ["admin-token"]
    monkeypatch.setenv("CRAWLER_ADMIN_TOKEN", "chosen\n")
    assert admin_token(settings) == "chosen"
