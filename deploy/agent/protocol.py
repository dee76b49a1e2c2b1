"""What the operator's machine and a host tell each other, as JSON."""

from dataclasses import dataclass, field, replace

ROLES = ("scheduler", "downloader", "renderer", "parser", "admin")
REQUEST_FILE = "request.json"
RELEASE_FOLDER = "release"
ANSWER_MARK = "deploy-answer:"
"""Starts the line that holds the answer, for a login script may print too."""
PULSE_S = 5
KEPT_RELEASES = 5
"""Besides the one that runs."""


@dataclass(frozen=True)
class State:
    """What a host is meant to run."""

    release: str | None = None
    earlier: list[str] = field(default_factory=list)
    """The releases that it can go back to, the latest first."""
    name: str = ""
    counts: dict[str, int] = field(default_factory=dict)

    @property
    def uses_store(self) -> bool:
        return bool(self.counts.get("scheduler") or self.counts.get("admin"))

    @property
    def releases(self) -> list[str]:
        """The one that runs and the earlier ones, as they were built."""
        return [as_built(each) for each in (self.release, *self.earlier) if each]

    def forward_to(self, release: str) -> "State":
        return replace(
            self, release=release, earlier=[each for each in self.releases if each != release][:KEPT_RELEASES]
        )

    def back_to(self, release: str) -> "State":
        return replace(self, release=release, earlier=self.releases[self.releases.index(as_built(release)) + 1 :])


def as_built(release: str) -> str:
    """`A+B` is a copy of the release A that connects as B does, as after a change of password."""
    return release.partition("+")[0]


class HostError(Exception):
    """A host could not do what was asked."""


class BadRelease(HostError):
    """The release itself does not work, so no other host should get it."""
