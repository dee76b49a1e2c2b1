"""Messages to envelopes and back."""

import os
from typing import Any, Generic, TypeVar

import msgspec

from crawler.bus.base import PARSED_STATUSES, Envelope
from crawler.messages import MAX_MESSAGE_BYTES, VERSION, Message, ResponseHead

_FAMILY = "application/vnd.rabbit-crawler."
CONTENT_TYPE = f"{_FAMILY}v{VERSION}+msgpack"
_PAGE_HEADER = f"page-v{VERSION}"
_MAX_ROUTING_KEY_BYTES = 255

_encode = msgspec.msgpack.Encoder().encode
_encode_json = msgspec.json.Encoder().encode
_decode_page = msgspec.json.Decoder(ResponseHead).decode

T = TypeVar("T")


class BadMessage(Exception):
    """A message that this version cannot understand."""


class Part(Message):
    """A slice of a message that is too large for the broker."""

    whole: bytes
    index: int
    count: int
    data: bytes


def seal(message: Message) -> Envelope:
    return Envelope(_encode(message), content_type=CONTENT_TYPE)


def seal_in_parts(message: Message) -> list[Envelope]:
    envelope = seal(message)
    if len(envelope.body) <= MAX_MESSAGE_BYTES:
        return [envelope]
    whole, size = os.urandom(16), MAX_MESSAGE_BYTES - 256
    starts = range(0, len(envelope.body), size)
    return [seal(Part(whole, index, len(starts), envelope.body[at : at + size])) for index, at in enumerate(starts)]


def is_ours(envelope: Envelope) -> bool:
    return (envelope.content_type or "").startswith(_FAMILY)


class Opener(Generic[T]):
    """Reads envelopes that should hold one of the given types."""

    def __init__(self, expected: Any) -> None:
        self._decoder: msgspec.msgpack.Decoder[T] = msgspec.msgpack.Decoder(expected)

    def __call__(self, envelope: Envelope) -> T:
        if envelope.content_type != CONTENT_TYPE:
            if is_ours(envelope):
                raise BadMessage(f"it is of another version than {VERSION}: run the same release on every worker")
            raise BadMessage("it is not a message of this program")
        try:
            return self._decoder.decode(envelope.body)
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            raise BadMessage(str(error)) from None


def routing_key(page: ResponseHead, host: str) -> str:
    # RFC 9110 §15: an unknown status counts as the x00 of its class.
    status = 200 if 200 <= page.status < 300 and page.status not in PARSED_STATUSES else page.status
    if page.stored or (page.request and status >= 400 and status in page.request.statuses):
        status = 200  # Its spider takes it for a page.
    return f"{page.kind}.{status}.{'.'.join(reversed(host.split('.')))}"[:_MAX_ROUTING_KEY_BYTES]


def seal_page(page: ResponseHead, body: bytes) -> Envelope:
    headers = {"url": page.url, "crawl": page.crawl.name, _PAGE_HEADER: _encode_json(page).decode()}
    media_type = page.content_type if page.content_type.isascii() and len(page.content_type) < 256 else None
    return Envelope(body, headers, media_type or None, page.encoding or None)


def open_page(envelope: Envelope) -> ResponseHead:
    try:
        return _decode_page(envelope.headers[_PAGE_HEADER])
    except KeyError:
        raise BadMessage(f"it has no {_PAGE_HEADER} header: run the same release on every worker") from None
    except (msgspec.DecodeError, UnicodeError) as error:
        raise BadMessage(str(error)) from None
