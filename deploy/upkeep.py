"""The commands that leave each host with the release and the roles that it has."""

from datetime import timedelta
from typing import Any

from crawler.errors import CrawlerError, UsageError
from crawler.inputs.options import unknown_key
from deploy.agent.protocol import ROLES, HostError, as_built
from deploy.fleet import Fleet
from deploy.inventory import HOSTS_FILE
from deploy.ssh import Remote

MAX_LOG_LINES = 10_000


def setup(fleet: Fleet) -> None:
    fleet.in_parallel(Remote.ensure_python)
    for name in fleet.in_parallel(lambda remote: remote.ask("setup")):
        fleet.tell(name, "ready, and will start the service at boot")


def restart(fleet: Fleet) -> None:
    for name in fleet.working:
        if fleet.in_parallel(lambda remote: remote.ask("restart"), [name]):
            fleet.tell(name, "restarted")


def stop(fleet: Fleet) -> None:
    for name in fleet.in_parallel(lambda remote: remote.ask("stop")):
        fleet.tell(name, "stopped")


def status(fleet: Fleet) -> None:
    hosts = fleet.in_parallel(lambda remote: remote.ask("status"))
    for name, found in hosts.items():
        fleet.tell(name, f"release {found['release']}")
        unwell = []
        for program in found["programs"]:
            line = f"  {program['name']:<14} {program['state']:<9}"
            if program["pid"]:
                line += f" pid {program['pid']}, up {timedelta(seconds=program['uptime_s'])}"
            fleet.tell(name, line + ", has not reported in" * program["silent"])
            if program["silent"] or program["state"] != "RUNNING":
                unwell.append(program["name"])
        if found["problem"] or unwell:
            fleet.fail(name, HostError(found["problem"] or f"not at work: {', '.join(unwell)}"))
    _check_whole(fleet, hosts)


def _check_whole(fleet: Fleet, hosts: dict[str, Any]) -> None:
    """The cluster must run one release, and only on the hosts of the file."""
    at_work = {name: release for found in hosts.values() for name, release in found["cluster"].items()}
    releases = at_work | {found["name"]: found["release"] for found in hosts.values()}
    known = {*fleet.remotes, *(found["name"] for found in hosts.values())}
    if fleet.inventory.is_whole and (strays := sorted(set(at_work) - known)):
        raise CrawlerError(
            f"at work, though not in {HOSTS_FILE}: {', '.join(strays)}. List each, or run `fab -H ADDRESS remove`"
        )
    if len(set(map(as_built, releases.values()))) > 1:
        listing = ", ".join(f"{name} {release}" for name, release in sorted(releases.items()))
        raise CrawlerError(f"hosts run different releases ({listing}): run `fab deploy` or `fab rollback`")


def logs(fleet: Fleet, role: str | None, lines: str) -> None:
    if role is not None and role not in ROLES:
        raise unknown_key(role, ROLES, "role")
    if not (lines.isascii() and lines.isdigit() and len(lines) < 10 and 1 <= int(lines) <= MAX_LOG_LINES):
        raise UsageError(f"--lines must be from 1 to {MAX_LOG_LINES}, not {lines!r}")
    for name, tails in fleet.in_parallel(lambda remote: remote.ask("logs", role=role, lines=int(lines))).items():
        for program, tail in tails.items():
            fleet.tell(f"{name} {program}", tail or "(nothing logged)")
