"""Log lines on standard error, with no password in them."""

import logging

from crawler.web.secrets import masked


class _Masking(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return masked(super().format(record))


def start_logging(role: str | None = None) -> None:
    """A worker of the service, which has a `role`, dates its lines and says more."""
    handler = logging.StreamHandler()
    handler.setFormatter(_Masking(f"%(asctime)s {role} %(levelname)s %(message)s" if role else "%(message)s"))
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("crawler").setLevel(logging.INFO if role else logging.WARNING)
