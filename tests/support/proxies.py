"""Private proxies on loopback, all of which ask for a password."""

import select
import socket
import socketserver
import ssl
import subprocess
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from urllib.parse import quote

from tests.support.parts import free_port, is_listening, kill_group, need_program, wait_for

USER = "crawler"


@dataclass(frozen=True)
class RunningProxy:
    scheme: str
    port: int
    password: str

    @property
    def url(self):
        return f"{self.scheme}://{USER}:{quote(self.password, safe='')}@127.0.0.1:{self.port}"


@contextmanager
def tinyproxy(folder):
    """Its log is `tinyproxy.log` in the folder. Its settings take only plain passwords."""
    proxy = RunningProxy("http", free_port(), "tiny-s3cret")
    settings = folder / "tinyproxy.conf"
    settings.write_text(
        f'Port {proxy.port}\nListen 127.0.0.1\nTimeout 30\nLogFile "{folder}/tinyproxy.log"\n'
        f"BasicAuth {USER} {proxy.password}\n"
    )
    with _running([need_program("tinyproxy"), "-d", "-c", settings], proxy.port):
        yield proxy


@contextmanager
def microsocks():
    proxy = RunningProxy("socks5", free_port(), "s3cret p@ss:/%#é")
    command = [need_program("microsocks"), "-i", "127.0.0.1", "-p", str(proxy.port), "-u", USER, "-P", proxy.password]
    with _running(command, proxy.port):
        yield proxy


@contextmanager
def https_proxy(behind, authority):
    """TLS in front of a running HTTP proxy, with a certificate from a trustme authority."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)

    class Relay(socketserver.BaseRequestHandler):
        def handle(self):
            with (
                suppress(OSError),
                context.wrap_socket(self.request, server_side=True) as outer,
                socket.create_connection(("127.0.0.1", behind.port)) as inner,
            ):
                _relay(outer, inner)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Relay) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield RunningProxy("https", server.server_address[1], behind.password)
        finally:
            server.shutdown()


def _relay(outer, inner):
    while ready := select.select([outer, inner], [], [], 30)[0]:
        for source in ready:
            data = source.recv(2**16)
            if not data:
                return
            (inner if source is outer else outer).sendall(data)


@contextmanager
def _running(command, port):
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, start_new_session=True)
    try:
        wait_for(lambda: is_listening(port))
        yield
    finally:
        kill_group(process)
