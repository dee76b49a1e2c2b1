"""What the operator's machine and a host tell each other, as JSON."""

from dataclasses import dataclass, field

ROLES = ("scheduler", "downloader", "renderer", "parser", "admin")
REQUEST_FILE = "request.json"
RELEASE_FOLDER = "release"
ANSWER_MARK = "deploy-answer:"
"""Starts the line that holds the answer, for a login script may print too."""
PULSE_S = 5


@dataclass(frozen=True)
class State:
    """What a host is meant to run."""

    release: str | None = None
    previous: str | None = None
    name: str = ""
    counts: dict[str, int] = field(default_factory=dict)

    @property
    def uses_store(self) -> bool:
        return bool(self.counts.get("scheduler") or self.counts.get("admin"))


class HostError(Exception):
    """A host could not do what was asked."""


class BadRelease(HostError):
    """The release itself does not work, so no other host should get it."""
