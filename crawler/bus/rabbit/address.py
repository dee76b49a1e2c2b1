"""A broker's URL, read into pika's parameters. No message from here holds any part of a password."""

from collections.abc import Sequence
from urllib.parse import parse_qs, urlsplit

import pika

from crawler.errors import UsageError

HEARTBEAT_S = 10
# No RabbitMQ takes more. pika hangs up on a message over its own limit, and would then be given it again for ever.
_LARGEST_BODY_BYTES = 512 * 2**20


def read_broker_urls(urls: Sequence[str]) -> list[pika.URLParameters]:
    if not urls:
        raise UsageError("No broker URL was given")
    return [read_broker_url(url) for url in urls]


def read_broker_url(url: str) -> pika.URLParameters:
    url = url.strip()
    if not url.startswith(("amqp://", "amqps://")):
        raise _malformed("it must start with amqp:// or amqps://")
    try:
        parts = urlsplit(url)
        if "@" in parts.path + parts.query + parts.fragment:
            raise _malformed("write / ? # and @ in a password or virtual host as %2F %3F %23 and %40")
        if not parts.hostname or parts.port == 0:
            raise ValueError
        parts.hostname.encode("idna")
    except ValueError:
        raise _malformed("its host or port is not valid") from None
    if parts.path.count("/") > 1:
        raise _malformed("write / in a virtual host as %2F")
    try:
        parameters = pika.URLParameters(url)
    except OSError as error:
        raise _malformed(f"a file in its ssl_options cannot be used: {error.strerror}") from None
    except (ValueError, TypeError, SyntaxError, AttributeError):
        raise _malformed(f"check its options ({', '.join(parse_qs(parts.query))})") from None
    if parameters.heartbeat is None:
        parameters.heartbeat = HEARTBEAT_S
    parameters.max_inbound_message_body_size = _LARGEST_BODY_BYTES
    return parameters


def _malformed(why: str) -> UsageError:
    return UsageError(f"The broker's URL is not of the form amqp://user:password@host:5672/vhost: {why}")
