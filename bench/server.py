"""A private nginx that serves one copy of a site on each of many loopback addresses."""

import gzip
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import trustme

from bench.processes import BenchError, started, wait_until
from bench.sites import Pages, marked

WARM_UP_PAGE = "warm-up.html"

_ECHO_MODULE = Path("/usr/lib/nginx/modules/ngx_http_echo_module.so")
_CONFIG = """
{modules}
daemon off; master_process off; pid nginx.pid;
events {{ worker_connections 8192; }}
http {{
    client_body_temp_path tmp; proxy_temp_path tmp; fastcgi_temp_path tmp; uwsgi_temp_path tmp; scgi_temp_path tmp;
    log_format hits '$msec $request_time $server_addr $status $scheme://$server_addr:$server_port$request_uri';
    access_log access.log hits;
    types {{ text/css css; image/svg+xml svg; }} default_type 'text/html; charset=utf-8';
    sendfile on; keepalive_requests 100000;
    server {{
        root sites/$server_addr;
        {server}
    }}
}}
"""


class Hit(NamedTuple):
    arrived_at: float
    host: str
    status: int
    url: str


@dataclass
class Server:
    folder: Path
    seeds: list[str]
    urls: set[str]
    """Every page that a whole crawl finds."""
    ca_file: Path | None

    def take_hits(self) -> list[Hit]:
        """The requests since the last call, in order of arrival."""
        log = self.folder / "access.log"
        rows = [line.split(" ", 4) for line in log.read_text().splitlines()]
        log.write_text("")
        return sorted(Hit(float(end) - float(took), host, int(status), url) for end, took, host, status, url in rows)

    def check(self, who: str, urls: list[str]) -> None:
        """Fail unless these are all the pages, once each."""
        missing, extra = sorted(self.urls - set(urls)), sorted(set(urls) - self.urls)
        if missing or len(urls) != len(self.urls):
            raise BenchError(f"{who} got {len(urls)} pages of {len(self.urls)}: lacks {missing[:3]}, adds {extra[:3]}")


@contextmanager
def serving(
    pages: Pages, host_count: int, *, files: Pages | None = None, https_gzip: bool = False, latency_s: float = 0
) -> Iterator[Server]:
    hosts = [f"127.0.{number // 250 + 1}.{number % 250 + 1}" for number in range(host_count)]
    with socket.create_server((hosts[0], 0)) as probe:
        port = probe.getsockname()[1]
    with TemporaryDirectory(prefix="bench-") as name:
        folder = Path(name)
        for host in hosts:
            _write_site(folder / "sites" / host, pages | (files or {}) | {WARM_UP_PAGE: b"<body>Ready"}, https_gzip)
        lines = [f"listen {host}:{port}{' ssl' if https_gzip else ''};" for host in hosts]
        ca_file = _write_certificates(folder, hosts) if https_gzip else None
        if https_gzip:
            lines.append("ssl_certificate site.pem; ssl_certificate_key site.pem; ssl_protocols TLSv1.2 TLSv1.3;")
            lines.append("gzip_static always;")
        if latency_s:
            if not _ECHO_MODULE.exists():
                raise BenchError("latency needs nginx's echo module: install libnginx-mod-http-echo")
            lines.append(f"location / {{ echo_sleep {latency_s}; echo_exec @files; }} location @files {{ }}")
        modules = f"load_module {_ECHO_MODULE};" if latency_s else ""
        (folder / "nginx.conf").write_text(_CONFIG.format(modules=modules, server="\n".join(lines)))
        with started(["nginx", "-p", folder, "-c", "nginx.conf", "-e", "stderr"]) as nginx:
            # The file is written once every address is bound.
            wait_until(lambda: (folder / "nginx.pid").exists() or nginx.poll(), "nginx")
            if nginx.poll():
                raise BenchError("nginx did not start")
            origins = [f"{'https' if https_gzip else 'http'}://{host}:{port}/" for host in hosts]
            urls = {origin + page for origin in origins for page in pages}
            yield Server(folder, [origin + "index.html" for origin in origins], urls, ca_file)


def _write_site(folder: Path, pages: Pages, packed: bool) -> None:
    folder.mkdir(parents=True)
    for name, page in pages.items():
        page = marked(page, folder.name)
        if packed:
            (folder / f"{name}.gz").write_bytes(gzip.compress(page, 6))
        else:
            (folder / name).write_bytes(page)


def _write_certificates(folder: Path, hosts: list[str]) -> Path:
    authority = trustme.CA()
    authority.issue_cert(*hosts).private_key_and_cert_chain_pem.write_to_path(folder / "site.pem")
    authority.cert_pem.write_to_path(folder / "ca.pem")
    return folder / "ca.pem"
