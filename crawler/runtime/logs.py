"""Log lines on standard error, with no password in them."""

import json
import logging
from datetime import UTC, datetime

from crawler.web.secrets import masked


class _Masking(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return masked(super().format(record))


class _Json(logging.Formatter):
    def __init__(self, labels: dict[str, str]) -> None:
        super().__init__()
        self._labels = labels

    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        line = {"time": time, "level": record.levelname.lower(), **self._labels, "pid": record.process}
        line |= {"logger": record.name, "message": masked(record.getMessage())}
        if record.exc_info:
            line["exception"] = masked(self.formatException(record.exc_info))
        return json.dumps(line)


def start_logging(role: str | None = None, *, json_labels: dict[str, str] | None = None) -> None:
    """A worker of the service, which has a `role`, dates its lines and says more. With labels, each line is JSON."""
    handler = logging.StreamHandler()
    layout = f"%(asctime)s {role} %(levelname)s %(message)s" if role else "%(message)s"
    handler.setFormatter(_Json(json_labels) if json_labels else _Masking(layout))
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.captureWarnings(bool(json_labels))
    logging.getLogger("crawler").setLevel(logging.INFO if role else logging.WARNING)
