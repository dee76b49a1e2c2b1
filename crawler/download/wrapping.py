"""Putting another fetcher in front of each site's own: one that times it, or a browser."""

import time
from collections.abc import Callable
from typing import Protocol

from crawler.download.curl.fetcher import CurlFetcher
from crawler.download.fetcher import Failure, Fetcher, Request, Response, Transfer
from crawler.download.profiles import SiteProfile


class ProfileSource(Protocol):
    """Gives each host its profile."""

    @property
    def client(self) -> CurlFetcher:
        """The plain fetcher, which also looks names up."""

    @property
    def default(self) -> SiteProfile: ...

    def profile(self, host: str) -> SiteProfile: ...

    def close(self) -> None: ...


class WrappedProfiles:
    """The same profiles, with `wrap(fetcher)` in place of each fetcher."""

    def __init__(self, inner: ProfileSource, wrap: Callable[[Fetcher], Fetcher]) -> None:
        self._inner = inner
        self._wrap = wrap
        self.client = inner.client
        self._wrappers: dict[Fetcher, Fetcher] = {}
        self.default = self._wrapped(inner.default)

    def profile(self, host: str) -> SiteProfile:
        return self._wrapped(self._inner.profile(host))

    def close(self) -> None:
        for wrapper in set(self._wrappers.values()):
            wrapper.close()
        self._inner.close()

    def _wrapped(self, profile: SiteProfile) -> SiteProfile:
        if profile.fetcher not in self._wrappers:
            self._wrappers[profile.fetcher] = self._wrap(profile.fetcher)
        return profile._replace(fetcher=self._wrappers[profile.fetcher])


class TimedFetcher:
    """Tells `record` the seconds from each request's start to its end."""

    def __init__(self, inner: Fetcher, record: Callable[[float], None]) -> None:
        self._inner = inner
        self._record = record

    @property
    def capacity(self) -> int:
        return self._inner.capacity

    def start(
        self, request: Request, on_sent: Callable[[], None], on_done: Callable[[Response | Failure], None]
    ) -> Transfer:
        started_at = time.monotonic()

        def done(answer: Response | Failure) -> None:
            self._record(time.monotonic() - started_at)
            on_done(answer)

        return self._inner.start(request, on_sent, done)

    def close(self) -> None:
        """The inner fetcher is its maker's to close."""
