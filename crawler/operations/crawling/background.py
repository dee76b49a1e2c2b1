"""The process behind `running.start_in_background`."""

import os
import select
import signal
import sys
from collections.abc import Mapping

import msgspec

from crawler.errors import CrawlerError
from crawler.operations.crawling.running import OUT_OF_PATIENCE, take_store, tell_webhook
from crawler.operations.monitoring.status import status
from crawler.runtime.embedded import run_embedded
from crawler.runtime.logs import start_logging
from crawler.settings import Settings
from crawler.store import open_store


def _stop_if_abandoned(_counts: Mapping[str, int]) -> None:
    if select.select([sys.stdin], [], [], 0)[0]:
        os.kill(os.getpid(), signal.SIGTERM)


def main() -> None:
    settings, name, fetch = msgspec.json.decode(sys.stdin.buffer.readline(), type=tuple[Settings, str, bool])
    start_logging()
    try:
        with open_store(settings) as db:
            take_store(db)
            ending = run_embedded(db, settings, name, _stop_if_abandoned, fetch=fetch)
            tell_webhook(db, name, interrupted=ending == "interrupted")
            if ending == "waiting":
                print("Out of patience.", *status(db, name, hosts=0).waiting[:1])
                sys.exit(OUT_OF_PATIENCE)
    except CrawlerError as error:
        print(error)
        sys.exit(1)


if __name__ == "__main__":
    main()
