"""A small internet in a network namespace with no way out: its own DNS, one nginx, and some dead domains."""

import random
import socket
import struct
import subprocess
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from ipaddress import IPv4Address
from pathlib import Path
from queue import SimpleQueue
from tempfile import TemporaryDirectory

import trustme

from bench.processes import BenchError, started, wait_until

NETWORK = "198.18.0.0/15"
"""RFC 2544 sets it aside for benchmarks."""

_SUFFIX = "co.uk"
"""A public suffix, so that each name is a site of its own, and one certificate can cover them all."""
_BLOCKS = {"live": "198.18.0.0/16", "no https": "198.19.0.0/17", "drops packets": "198.19.128.0/17"}
_SHARES = {"no such name": 4, "drops packets": 1, "no https": 2, "live": 93}
_LOOK_UP_S = 0.04

_FIREWALL = f"""
add table inet web; add chain inet web in {{ type filter hook input priority 0; }};
add rule inet web in ip daddr {_BLOCKS["drops packets"]} drop;
add rule inet web in ip daddr {_BLOCKS["no https"]} tcp dport 443 reject with tcp reset
"""
_NGINX = """
load_module /usr/lib/nginx/modules/ngx_http_echo_module.so;
daemon off; master_process off; pid nginx.pid;
events { worker_connections 16000; }
http {
    client_body_temp_path tmp; proxy_temp_path tmp; fastcgi_temp_path tmp; uwsgi_temp_path tmp; scgi_temp_path tmp;
    log_format hits '$msec $host $request_uri'; access_log access.log hits;
    types { text/plain txt; } default_type text/html; charset utf-8;
    # A round trip takes 40 ms, and a new connection costs one more, or two with TLS.
    map $connection_requests$scheme $delay { default 0.04; 1http 0.08; 1https 0.12; }
    server {
        listen 80 backlog=4096; listen 443 ssl backlog=4096;
        ssl_certificate site.pem; ssl_certificate_key site.pem; ssl_protocols TLSv1.2 TLSv1.3;
        root site;
        location / { echo_sleep $delay; echo_exec @files; }
        location @files { ssi on; try_files $uri /index.html; }
    }
}
"""
_HOST = '<!--# echo var="host" -->'


@dataclass
class Internet:
    """What a crawler is given, and what it should find."""

    folder: Path
    fates: dict[str, str]

    @property
    def addresses(self) -> set[str]:
        return {f"info@{name}" for name, fate in self.fates.items() if fate in ("live", "no https")}

    def take_contact_times(self) -> list[float]:
        """When each site's contact page was first served, since the last call."""
        log, first = self.folder / "access.log", dict[str, float]()
        for at, host, path in (line.split(" ", 2) for line in log.read_text().splitlines()):
            if path == "/contact":
                first.setdefault(host, float(at))
        log.write_text("")
        return sorted(first.values())


@contextmanager
def internet(count: int) -> Iterator[Internet]:
    """Call it in fresh network and mount namespaces."""
    if [name for _, name in socket.if_nameindex() if name != "lo" and _has_address(name)]:
        raise BenchError("this is no fresh network namespace")
    chance = random.Random(1)
    pattern = [fate for fate, share in _SHARES.items() for _ in range(share)]
    shuffled = [fate for _ in range(0, count, 100) for fate in chance.sample(pattern, 100)]
    fates = {f"firm{number}.{_SUFFIX}": fate for number, fate in enumerate(shuffled[:count])}
    addresses = {
        name: (IPv4Address(_BLOCKS[fate].partition("/")[0]) + 1 + number).packed
        for number, (name, fate) in enumerate(fates.items())
        if fate in _BLOCKS
    }
    with TemporaryDirectory(prefix="bench-") as name, socket.socket(type=socket.SOCK_DGRAM) as listener:
        folder = Path(name)
        _write_files(folder, fates, chance)
        _run("ip", "link", "set", "lo", "up")
        _run("ip", "route", "add", "local", NETWORK, "dev", "lo", "src", "127.0.0.1")
        _run("nft", _FIREWALL)
        _run("mount", "--bind", str(folder / "resolv.conf"), "/etc/resolv.conf")
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 2**22)
        listener.bind(("127.0.0.1", 53))
        threading.Thread(target=_serve_names, args=(listener, addresses), daemon=True).start()
        with started(["nginx", "-p", folder, "-c", "nginx.conf", "-e", "stderr"]) as nginx:
            wait_until(lambda: (folder / "nginx.pid").exists() or nginx.poll(), "nginx")
            yield Internet(folder, fates)


def _has_address(interface: str) -> bool:
    return bool(subprocess.run(["ip", "-o", "address", "show", interface], capture_output=True).stdout)


def _write_files(folder: Path, fates: dict[str, str], chance: random.Random) -> None:
    (folder / "resolv.conf").write_text("nameserver 127.0.0.1\n")
    (folder / "nginx.conf").write_text(_NGINX)
    (folder / "domains.txt").write_text("\n".join(fates))
    authority = trustme.CA()
    authority.issue_cert(f"*.{_SUFFIX}").private_key_and_cert_chain_pem.write_to_path(folder / "site.pem")
    authority.cert_pem.write_to_path(folder / "ca.pem")
    (site := folder / "site").mkdir()
    (site / "robots.txt").write_text("User-agent: *\nDisallow: /admin/\n")
    words = ["".join(chance.choices("etaoinshrdlucm", k=chance.randint(2, 9))) for _ in range(3000)]
    names = [*(f"product-{word}" for word in words[:16]), "news", "about", "careers", "contact"]
    menu = "".join(f'<li><a href="/{name}">{name.title()}</a>' for name in names)
    for name in ("index.html", *names):
        text = "".join(f"<p>{' '.join(chance.choices(words, k=60))}." for _ in range(12))
        address = f"<p>Write to info@{_HOST}" if name == "contact" else ""
        (site / name).write_text(f"<!doctype html><title>{_HOST}</title><ul>{menu}</ul><h1>{_HOST}</h1>{text}{address}")


def _serve_names(listener: socket.socket, addresses: dict[str, bytes]) -> None:
    """RFC 1035, as far as a stub resolver's A and AAAA questions need."""
    replies: SimpleQueue[tuple[float, bytes, tuple[str, int]]] = SimpleQueue()

    def reply_late() -> None:
        with suppress(OSError):
            while True:
                due_at, reply, client = replies.get()
                time.sleep(max(0, due_at - time.monotonic()))
                listener.sendto(reply, client)

    threading.Thread(target=reply_late, daemon=True).start()
    with suppress(OSError):
        while True:
            query, client = listener.recvfrom(512)
            labels, at = [], 12
            while length := query[at]:
                labels.append(query[at + 1 : at + 1 + length].decode())
                at += length + 1
            address = addresses.get(".".join(labels))
            is_a = query[at + 1 : at + 3] == b"\0\1"
            record = struct.pack("!HHHIH", 0xC00C, 1, 1, 300, 4) + address if address and is_a else b""
            head = struct.pack("!HHHHH", 0x8180 if address else 0x8183, 1, bool(record), 0, 0)
            replies.put((time.monotonic() + _LOOK_UP_S, query[:2] + head + query[12 : at + 5] + record, client))


def _run(*command: str) -> None:
    try:
        subprocess.run(command, check=True, capture_output=True, text=True)
    except (OSError, subprocess.CalledProcessError) as error:
        said = getattr(error, "stderr", error)
        raise BenchError(f"this needs root, iproute2 and nftables: {' '.join(command)}: {said}") from None
