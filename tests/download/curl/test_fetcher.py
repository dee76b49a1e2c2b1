"""What only the libcurl fetcher has."""

import subprocess
from contextlib import closing

import pytest

from crawler.download.curl import multi as curl_multi
from crawler.download.curl.fetcher import CurlFetcher
from crawler.reasons import Fault
from crawler.web.urls import port_of
from tests.support.parts import free_port, is_listening, kill_group, need_program, wait_for
from tests.support.relay import Relay
from tests.support.wire import Driver, reply


@pytest.fixture
def driver():
    with closing(Driver(CurlFetcher())) as made:
        yield made


@pytest.fixture
def http2_url(tmp_path, certificate):
    port = free_port()
    certificate.private_key_and_cert_chain_pem.write_to_path(tmp_path / "site.pem")
    (tmp_path / "big").write_bytes(bytes(3_000_000))
    folders = "".join(f"{kind}_temp_path {tmp_path};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    (tmp_path / "nginx.conf").write_text(f"""daemon off; master_process off; pid {tmp_path}/pid; events {{}}
        http {{ access_log off; {folders} server {{
            listen 127.0.0.1:{port} ssl http2; ssl_certificate site.pem; ssl_certificate_key site.pem;
            location /big {{ root {tmp_path}; }}
            location /upgrade {{ add_header Upgrade h2,h2c; return 200 "read"; }}
            location / {{ return 200 "$connection $request_uri"; }} }} }}""")
    command = [need_program("nginx"), "-e", "stderr", "-c", tmp_path / "nginx.conf"]
    process = subprocess.Popen(command, start_new_session=True)
    try:
        wait_for(lambda: is_listening(port))
        yield f"https://127.0.0.1:{port}/"
    finally:
        kill_group(process)


def test_http2_shares_a_connection_and_one_refused_stream_harms_no_other(driver, http2_url, ca_pem):
    first = driver.get(http2_url, ca_pem=ca_pem)
    assert first.head.startswith(b"HTTP/2 200")
    connection = first.body.take().split()[0]
    big, *small = driver.get_all([http2_url + "big", *(f"{http2_url}%7e{n}?" for n in range(20))], ca_pem=ca_pem)
    assert big.fault is Fault.TOO_LARGE
    assert [response.body.take() for response in small] == [b"%b /%%7e%d?" % (connection, n) for n in range(20)]
    assert driver.get(http2_url + "big", ca_pem=ca_pem, max_bytes=3_000_000).body.take() == bytes(3_000_000)


def test_headers_that_http2_forbids_are_read_over_http1(driver, http2_url, ca_pem):
    response = driver.get(http2_url + "upgrade", ca_pem=ca_pem)
    assert (response.head[:12], response.body.take()) == (b"HTTP/1.1 200", b"read")


def test_a_retry_does_not_go_down_a_silent_http2_connection(driver, http2_url, ca_pem):
    with Relay(port_of(http2_url)) as relay:
        url = f"https://127.0.0.1:{relay.port}/"
        assert driver.get(url, ca_pem=ca_pem).head.startswith(b"HTTP/2 200")
        relay.black_hole()
        relay.heal()
        assert driver.get(url, ca_pem=ca_pem, timeout_s=0.5).fault is Fault.TIMEOUT
        assert driver.get(url, ca_pem=ca_pem).status == 200


def test_it_runs_without_epoll(driver, serve, monkeypatch):
    monkeypatch.setattr(curl_multi, "Poller", curl_multi._Selector)
    responses = driver.get_all([serve(reply()).url] * 5)
    assert [response.body.take() for response in responses] == [b"hello"] * 5
