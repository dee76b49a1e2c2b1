"""The releases that hosts keep, and which of them a rollback goes to."""

from collections.abc import Mapping
from datetime import datetime

from crawler.errors import CrawlerError, UsageError
from deploy.agent.protocol import State
from deploy.fleet import Fleet


def show_releases(fleet: Fleet) -> None:
    for name, installed in fleet.in_parallel(lambda remote: remote.ask("releases")).items():
        for number, (release, at) in enumerate(installed.items()):
            fleet.tell(
                name, f"{release}  installed {datetime.fromtimestamp(at):%Y-%m-%d %H:%M}" + ", runs" * (not number)
            )


def rollback_target(states: Mapping[str, State], wanted: str | None) -> str:
    """The wanted release, or the latest that every host has and some host has gone past.

    So after a deploy that reached only some of the hosts, those go back and the others stay.
    """
    passed = list(dict.fromkeys(release for state in states.values() for release in state.releases[1:]))
    if wanted is not None:
        kept = {release for state in states.values() for release in state.releases}
        passed = [
            release for release in kept if release.startswith(wanted) or release.partition("-")[2].startswith(wanted)
        ]
        if len(passed) != 1:
            raise UsageError(f"{wanted!r} names {'several releases' if passed else 'no release'}: see `fab releases`")
    if not passed:
        raise CrawlerError("there is no earlier release to go back to")
    if shared := [release for release in passed if all(release in state.releases for state in states.values())]:
        return min(shared, key=lambda release: sum(state.releases.index(release) for state in states.values()))
    lacking = ", ".join(name for name, state in states.items() if passed[0] not in state.releases)
    raise CrawlerError(
        f"release {passed[0]} is not on {lacking}, and no host was taken back: "
        "deploy its checkout again, or first take those hosts out with `fab -H HOST remove`"
    )
