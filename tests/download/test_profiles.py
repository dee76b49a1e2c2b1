"""Where a rule's secrets go."""

import pytest

from crawler.download import profiles as sites
from crawler.download.fetcher import Request
from crawler.settings import Settings, SiteRule


class Recorder:
    capacity = 1

    def __init__(self, name, session):
        self._session = session

    def start(self, request, on_sent, on_done):
        return self._session, dict(request.headers)


@pytest.mark.parametrize(
    ("url", "allow_http", "is_sent"),
    [
        ("https://members.example/", False, True),
        ("http://members.example/", False, False),
        ("http://members.example:443/", False, False),
        ("http://10.0.0.7/", False, False),
        ("http://localhost.example/", False, False),
        ("http://members.example/", True, True),
        ("http://localhost:8000/", False, True),
        ("http://127.0.0.9/", False, True),
        ("http://[::1]/", False, True),
    ],
)
def test_a_login_crosses_no_network_unencrypted_without_leave(monkeypatch, caplog, url, allow_http, is_sent):
    monkeypatch.setattr(sites, "CurlFetcher", lambda: Recorder("curl", None))
    monkeypatch.setattr(sites, "_session_fetcher", lambda session: Recorder("requests", session))
    headers = {"x-api-key": "k3y", "accept-language": "de"}
    rule = SiteRule("*", headers, "me", "hunter2", session="mine:log_in", allow_http=allow_http)
    profile = sites.SiteProfiles(Settings(site=(rule,))).profile("any.example")
    session, sent = profile.fetcher.start(Request(url, profile.headers, 1000, None, None), None, None)
    assert [session is not None, "Authorization" in sent, "X-Api-Key" in sent] == [is_sent] * 3
    assert sent["Accept-Language"] == "de"
    assert ("allow_http = true" in caplog.text) != is_sent
