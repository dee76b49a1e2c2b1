"""A TCP relay to a loopback port, whose connections a test can cut or black-hole."""

import socket
import threading
from contextlib import suppress


class Relay:
    """It runs on threads, so it serves tests with or without an event loop."""

    def __init__(self, target_port):
        self._target_port = target_port
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self.bytes_to_target = 0
        self._sockets = []
        self._deaf = set()
        self._swallowing = False
        self._lock = threading.Lock()
        self._acceptor = threading.Thread(target=self._accept, daemon=True)
        self._acceptor.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def cut(self):
        """End the present connections. New ones are served."""
        with self._lock:
            sockets, self._sockets = self._sockets, []
        for sock in sockets:
            _hang_up(sock)

    def black_hole(self):
        """Swallow all traffic, with no sign to either side. The connections that this touches never recover."""
        with self._lock:
            self._swallowing = True
            self._deaf.update(self._sockets)

    def heal(self):
        """Serve new connections again."""
        self._swallowing = False

    def close(self):
        _hang_up(self._listener)
        self._acceptor.join(5)
        self.cut()

    def _accept(self):
        while True:
            try:
                client, _ = self._listener.accept()
            except OSError:
                return
            try:
                target = socket.create_connection(("127.0.0.1", self._target_port))
            except OSError:
                client.close()
                continue
            with self._lock:
                self._sockets += [client, target]
                if self._swallowing:
                    self._deaf.update((client, target))
            for source, sink in ((client, target), (target, client)):
                sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                threading.Thread(target=self._carry, args=(source, sink, sink is target), daemon=True).start()

    def _carry(self, source, sink, to_target):
        with suppress(OSError):
            while data := source.recv(2**16):
                if source not in self._deaf:
                    if to_target:
                        with self._lock:
                            self.bytes_to_target += len(data)
                    sink.sendall(data)
        if source not in self._deaf:
            with suppress(OSError):
                sink.shutdown(socket.SHUT_WR)


def _hang_up(sock):
    with suppress(OSError):
        sock.shutdown(socket.SHUT_RDWR)
    sock.close()
