"""The process behind `SlowReads`. Its standard input is a socket to the admin."""

import signal
import sys
from contextlib import suppress
from multiprocessing.connection import Connection

import msgspec

from crawler.errors import CrawlerError
from crawler.operations.rpc.calls import LocalOperations


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # A Ctrl-C reaches the admin too, which ends this process.
    admin = Connection(sys.stdin.fileno())
    with suppress(EOFError, ConnectionError):
        while True:
            settings, operation, arguments = admin.recv()
            try:
                with LocalOperations(settings) as operations:
                    admin.send(msgspec.json.encode(operations.apply(operation, arguments)))
            except CrawlerError as error:
                admin.send(error)


if __name__ == "__main__":
    main()
