"""ASP.NET's sessions without cookies: the site redirects every request into a folder such as `/(S(…))/`."""

from crawler.web.urls import ASP_SESSION_SEGMENT, host_of, origin_of, resolve

_MAX_ORIGINS = 10_000


class PathSessions:
    """URLs are known without the folder, and asked for with it. One that is forgotten costs a redirect."""

    def __init__(self) -> None:
        self._by_origin: dict[str, tuple[str, str]] = {}
        """The application's URL, and the folder that follows it."""

    def take_redirect(self, url: str, location: bytes, target: str) -> None:
        written = location.decode("latin-1").partition("?")[0]
        if not (found := ASP_SESSION_SEGMENT.search(written)) or host_of(target) != host_of(url):
            return
        if application := resolve(url, written[: found.start()] + "/"):
            if len(self._by_origin) >= _MAX_ORIGINS:
                self._by_origin.clear()
            self._by_origin[origin_of(target)] = application, found[0]

    def address_of(self, url: str) -> str | None:
        """What to ask for in place of the URL, if it lies in a session."""
        if self._by_origin and (session := self._by_origin.get(origin_of(url))):
            application, folder = session
            if url.lower().startswith(application.lower()):
                return url[: len(application) - 1] + folder + url[len(application) - 1 :]
        return None
