"""What the scale benchmarks stand on: an endless supply of hosts, a ready-made frontier, and a look at processes."""

import base64
import random
import re
import socket
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from ipaddress import IPv4Address
from pathlib import Path
from typing import Any

import psutil

from bench.processes import PROJECT, BenchError, started, wait_until
from crawler.messages import Seed
from crawler.operations.crawling.control import submit
from crawler.operations.crawling.seeding import seed_commands
from crawler.operations.monitoring.status import Status, status
from crawler.settings import DEFAULT_CRAWL, Settings
from crawler.store import open_store

TREE_PAGES = 11_111
"""Below `/tree` on each host."""

_PATIENCE_S = 3600
_PROSE = "Herons wade through shallow water and wait for fish, while storks walk the meadows beside the river. " * 20
# So many addresses need a wildcard listener, which hangs up on all but loopback.
_CONFIG = """
daemon off; master_process off; pid nginx.pid;
events {{ worker_connections 12000; }}
http {{
    client_body_temp_path tmp; proxy_temp_path tmp; fastcgi_temp_path tmp; uwsgi_temp_path tmp; scgi_temp_path tmp;
    access_log off; types {{ }} default_type 'text/html; charset=utf-8';
    sendfile on; keepalive_requests 100000; send_timeout 900;
    server {{
        listen {port} backlog=4096; root .;
        if ($remote_addr !~ ^127[.]) {{ return 444; }}
        location = /robots.txt {{ return 404; }}
        location /large {{ try_files /large.html =404; }}
        location ~ "^/tree[0-9]{{0,3}}$" {{ return 200 '{page}{links}'; }}
        location / {{ return 200 '{page}'; }}
    }}
}}
"""


@contextmanager
def hosts(folder: Path, count: int, large_bytes: int = 0) -> Iterator[list[str]]:
    """The origins of a private nginx. Each page has a word of its own; those below `/large` hardly compress."""
    with socket.create_server(("", 0)) as probe:
        port = probe.getsockname()[1]
    page = f'<title>$uri</title><p>At $server_addr, bird$request_id. {_PROSE}<a href="$uri">Here</a>'
    links = "".join(f'<a href="${{uri}}{digit}">Down</a>' for digit in range(10))
    (folder / "nginx.conf").write_text(_CONFIG.format(port=port, page=page, links=links))
    noise = base64.b64encode(random.Random(0).randbytes(large_bytes))
    (folder / "large.html").write_bytes((b"<p>A large page<!--" + noise)[:large_bytes])
    (folder / "nginx.pid").unlink(missing_ok=True)
    with started(["nginx", "-p", folder, "-c", "nginx.conf", "-e", "stderr"]) as nginx:
        wait_until(lambda: (folder / "nginx.pid").exists() or nginx.poll(), "nginx")
        yield [f"http://{IPv4Address('127.64.0.1') + number}:{port}" for number in range(count)]


class Job:
    """A crawl of loopback hosts, as fast as it goes, in a store of its own."""

    def __init__(self, data: Path, seeds: Sequence[str], **options: Any) -> None:
        self.data = data
        self.env = {"CRAWLER_DATA": str(data), "PYTHONPATH": str(PROJECT)}
        self._settings = Settings(str(data))
        options |= {"rate": None, "allow_network": ["127.0.0.0/8"]}
        with open_store(self._settings, create=True) as db:
            submit(db, self._settings, seed_commands(DEFAULT_CRAWL, (Seed(url, url) for url in seeds), options, ()))

    def multiply(self, times: int) -> None:
        """Make each seed this many pending URLs, in SQL, which is far quicker than finding them."""
        with open_store(self._settings) as db:
            db.rows("PRAGMA journal_mode = OFF")
            with db.transaction():
                first_id = db.new_id()
                changed = {"id": f"{first_id} + id * {times} + n", "url": "url || n", "depth": "1", "found_on": "url"}
                values = ", ".join(changed.get(row[1], row[1]) for row in db.rows("PRAGMA table_info(urls)"))
                db.run("CREATE TEMP TABLE seed_rows AS SELECT * FROM urls ORDER BY url")
                numbers = (
                    f"WITH RECURSIVE copy (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM copy WHERE n < {times - 1})"
                )
                db.run(f"{numbers} INSERT INTO urls SELECT {values} FROM seed_rows CROSS JOIN copy")
                db.run("UPDATE hosts SET pending = pending * ?", times)
                db.run("UPDATE tallies SET count = count * ?", times)
                db.set_meta("next_id", str(db.value("SELECT max(id) + 1 FROM urls")))
            db.rows("PRAGMA journal_mode = WAL")

    def status(self) -> Status:
        with open_store(self._settings) as db:
            return status(db, DEFAULT_CRAWL, hosts=0)

    def watch(self, process: "subprocess.Popen[bytes]", until: Callable[[Status], object]) -> Iterator[Status]:
        """The status ten times a second, up to the first that meets the condition."""
        give_up_at = time.monotonic() + _PATIENCE_S
        while True:
            ended, now = process.poll() is not None, self.status()
            yield now
            if until(now):
                return
            if ended or time.monotonic() > give_up_at:
                raise BenchError(f"the crawl got no further than {now}")
            time.sleep(0.1)

    def reach(self, process: "subprocess.Popen[bytes]", pages: int) -> int:
        return max(now.pages for now in self.watch(process, lambda now: now.pages >= pages))


def cpu_s(pid: int) -> float:
    return float(sum(psutil.Process(pid).cpu_times()[:2]))


def memory_mb(pid: int, field: str = "VmHWM") -> float:
    """Resident memory: by default, the most that the process has ever had. Zero once it has ended."""
    with suppress(OSError):
        if found := re.search(rf"{field}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text()):
            return int(found[1]) * 1024 / 1e6
    return 0


def workers_of(pid: int) -> dict[str, int]:
    """The processes of an embedded crawl that is under way, by role."""
    workers = {"scheduler": pid}
    for child in psutil.Process(pid).children():
        role = "downloader" if "pycurl" in Path(f"/proc/{child.pid}/maps").read_text() else "parser"
        workers[f"{role} {1 + sum(name.startswith(role) for name in workers)}"] = child.pid
    return workers
