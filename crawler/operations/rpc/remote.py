"""The operations of an admin elsewhere, through its API."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO
from urllib.parse import urlsplit

import msgspec
import requests

from crawler.errors import CrawlerError, UsageError
from crawler.operations.rpc.calls import Export, Operation, Operations
from crawler.operations.rpc.endpoints import BY_OPERATION, EXPORT_PATH, result_type
from crawler.operations.rpc.token import TOKEN_VARIABLE
from crawler.web.secrets import masked

_CONNECT_TIMEOUT_S = 10
_SILENCE_TIMEOUT_S = 3600
"""A workbook's first byte comes only when all of it is made."""
_BLOCK_BYTES = 2**16


class _Refusal(msgspec.Struct):
    error: str


class RemoteOperations(Operations):
    """Operations that an admin elsewhere carries out."""

    def __init__(self, server: str, token: str) -> None:
        self._url = _admin_url(server)
        self._session = requests.Session()

        def sign(request: requests.PreparedRequest) -> requests.PreparedRequest:
            request.headers["Authorization"] = f"Bearer {token}"
            return request

        # As a plain header, it would give way to a login in .netrc.
        self._session.auth = sign

    def apply(self, operation: Operation, arguments: dict[str, Any]) -> Any:
        endpoint = BY_OPERATION[operation]
        with self._asking(endpoint.method, endpoint.path, arguments) as response:
            try:
                return msgspec.json.decode(response.content, type=result_type(endpoint))
            except msgspec.DecodeError as error:
                raise CrawlerError(f"{self._url} is not an admin of this release: {error}") from None

    def export(self, wanted: Export, out: BinaryIO, *, processes: int = 1) -> int | None:
        with self._asking("GET", EXPORT_PATH, msgspec.structs.asdict(wanted)) as response:
            if "Content-Disposition" not in response.headers:
                raise CrawlerError(f"{self._url} is not an admin: it sent no table")
            for block in response.iter_content(_BLOCK_BYTES):
                out.write(block)
        out.flush()
        return None

    def close(self) -> None:
        self._session.close()

    @contextmanager
    def _asking(self, method: str, path: str, arguments: dict[str, Any]) -> Iterator[requests.Response]:
        try:
            with self._session.request(
                method,
                self._url + path,
                params=arguments if method == "GET" else None,
                data=None if method == "GET" else msgspec.json.encode(arguments),
                headers={"Content-Type": "application/json"},
                timeout=(_CONNECT_TIMEOUT_S, _SILENCE_TIMEOUT_S),
                allow_redirects=False,
                stream=True,
            ) as response:
                if response.status_code != 200:
                    raise self._explained(response)
                yield response
        except UnicodeEncodeError:
            raise UsageError("an argument holds a character that is not text") from None
        except requests.exceptions.ChunkedEncodingError:
            raise CrawlerError(f"the admin at {self._url} broke off its answer; its log may say why") from None
        except requests.RequestException as error:
            raise CrawlerError(f"cannot reach the admin at {self._url}: {_root_cause(error)}") from None

    def _explained(self, response: requests.Response) -> CrawlerError:
        try:
            message = msgspec.json.decode(response.content, type=_Refusal).error
        except msgspec.DecodeError:
            return CrawlerError(f"{self._url} answered {response.status_code}, and not as an admin does")
        if response.status_code == 401:
            return CrawlerError(f"the admin at {self._url} refused the token: set {TOKEN_VARIABLE} to its own")
        return UsageError(message) if response.status_code in (400, 413) else CrawlerError(message)


def _admin_url(server: str) -> str:
    try:
        parts = urlsplit(server if "://" in server else f"http://{server}")
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and "@" not in parts.netloc:
            return f"{parts.scheme}://{parts.netloc}{parts.path.rstrip('/')}"
    except ValueError:
        pass
    raise UsageError(f"--server must be an admin's URL, such as http://127.0.0.1:8900, not {masked(server)!r}")


def _root_cause(error: BaseException) -> str:
    while (cause := error.__cause__ or error.__context__) is not None:
        error = cause
    return getattr(error, "strerror", None) or str(error)
