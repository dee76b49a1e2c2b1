"""A folder as a site on loopback: the sample site, or built HTML that is to be checked."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote, unquote_to_bytes

PAGE_ENDINGS = (".html", ".htm", ".xhtml")

PAGE_LIST = "/.sitemap-of-the-folder.txt"
"""Lists every page, so that one that nothing links to is found too."""

_INDEXES = ("index.html", "index.htm")
_REWRITTEN = (*PAGE_ENDINGS, ".css", ".xml")
_TYPES = {".html": "text/html", ".htm": "text/html", ".xhtml": "application/xhtml+xml", ".css": "text/css"}


class ServedFolder(NamedTuple):
    """Maps URLs to files as hosts of static sites do: `/a/` is `a/index.html`, and `/a` may be `a.html`."""

    folder: Path
    origin: str
    prefix: str
    """The path of the folder in the site, with a slash at each end."""
    published_at: str = ""
    """The origin that the site's own absolute links name."""

    def file_at(self, path: str) -> Path | None:
        if not (path + "/").startswith(self.prefix):
            return None
        names = os.fsdecode(unquote_to_bytes(path[len(self.prefix) :])).split("/")
        if ".." in names:
            return None
        place = self.folder.joinpath(*names)
        alone = [place, Path(f"{place}.html")] if names[-1] else []
        return next(filter(os.path.isfile, [*alone, *(place / name for name in _INDEXES)]), None)

    def url_of(self, file: Path) -> str:
        """The one URL at which a page is served, so that it is checked once."""
        path = quote(os.fsencode(file.relative_to(self.folder).as_posix()), safe="/!$&'()*+,=:@")
        is_index = file.name in _INDEXES and self.file_at(self.prefix + path.removesuffix(file.name)) == file
        return self.origin + self.prefix + (path.removesuffix(file.name) if is_index else path)

    def pages(self) -> Iterator[str]:
        files = (file for file in self.folder.rglob("*") if file.suffix.lower() in PAGE_ENDINGS and file.is_file())
        return map(self.url_of, files)

    def content_of(self, file: Path) -> bytes:
        """The site's absolute links to itself are made to lead here."""
        if file.suffix.lower() not in _REWRITTEN or not self.published_at:
            return file.read_bytes()
        site = re.escape((self.published_at.partition("//")[2] + self.prefix[:-1]).encode())
        own_link = rb"(?<![\w:/])(?:https?:)?//" + site + rb"(?=[/#?\"'\s)<>])"
        return re.sub(own_link, lambda _: (self.origin + self.prefix[:-1]).encode(), file.read_bytes())


@contextmanager
def sample_site() -> Iterator[str]:
    with serving(Path(__file__).with_name("sample_site")) as site:
        yield f"{site.origin}/"


@contextmanager
def serving(
    folder: Path, host: str = "127.0.0.1", prefix: str = "/", published_at: str = "", *, robots: bool = True
) -> Iterator[ServedFolder]:
    """By a process rather than a thread, since the crawl forks. Without `robots`, a robots.txt is served empty."""
    import mimetypes
    import multiprocessing
    import signal
    from http.server import BaseHTTPRequestHandler
    from socketserver import ThreadingTCPServer

    class FileHandler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_GET(self) -> None:
            if self.path == PAGE_LIST:
                return self._answer(200, {"Content-Type": "text/plain"}, "\n".join(site.pages()).encode())
            if (file := site.file_at(self.path.partition("?")[0])) is None:
                return self._answer(404)
            ending = file.suffix.lower()
            if ending in PAGE_ENDINGS and (url := site.url_of(file)) != site.origin + self.path:
                return self._answer(302, {"Location": url})
            kind = _TYPES.get(ending) or mimetypes.guess_type(file.name)[0] or "application/octet-stream"
            # A file that nobody reads, such as a film, needs only to be there.
            is_read = kind.startswith("text/") or kind.endswith("xml")
            try:
                body = site.content_of(file) if is_read and (robots or self.path != "/robots.txt") else b""
            except OSError:
                return self._answer(403)
            return self._answer(200, {"Content-Type": kind}, body)

        def _answer(self, status: int, headers: dict[str, str] | None = None, body: bytes = b"") -> None:
            self.send_response_only(status)
            for name, value in {**(headers or {}), "Content-Length": str(len(body))}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

    class QuietServer(ThreadingTCPServer):
        daemon_threads = True
        timeout = 1

        def handle_error(self, *_: Any) -> None:
            """The crawler hangs up on what it need not read."""

    def serve(parent: int) -> None:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        while os.getppid() == parent:
            server.handle_request()

    with QuietServer(("127.0.0.1", 0), FileHandler) as server:
        site = ServedFolder(folder, f"http://{host}:{server.server_address[1]}", prefix, published_at)
        process = multiprocessing.get_context("fork").Process(target=serve, args=(os.getpid(),))
        process.start()
        try:
            yield site
        finally:
            process.terminate()
            process.join()
