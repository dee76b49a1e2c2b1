"""Whether the workers that a host has just started are sound."""

import time
from typing import Any

from deploy.agent.protocol import BadRelease, HostError, State
from deploy.agent.release import Release
from deploy.agent.supervisor import Program, Supervisor

_POLL_S = 0.3
_LOG_LINES = 8


def silent(programs: list[Program], live_workers: list[dict[str, Any]], state: State) -> list[Program]:
    """Those that have not reported in. A worker of another host, release or process does not count for them."""
    reported = {(each["host"], each["release"], each["role"], each["pid"]) for each in live_workers}
    return [
        each for each in workers_among(programs) if (state.name, state.release, each.role, each.pid) not in reported
    ]


def workers_among(programs: list[Program]) -> list[Program]:
    """The admin page does not report in, and the crawl does not depend on it."""
    return [program for program in programs if program.role != "admin"]


def watch(supervisor: Supervisor, release: Release, state: State, watch_s: float, timeout_s: float) -> None:
    """Return once every worker has run for `watch_s` and reported in."""
    give_up_at = time.monotonic() + watch_s + timeout_s
    exits = {program.name: program.exited_at for program in supervisor.programs()}

    def unbroken() -> list[Program]:
        if not (programs := supervisor.programs()) and any(state.counts.values()):
            raise HostError("supervisord has stopped")
        for program in workers_among(programs):
            if program.exited_at != exits[program.name] or program.state in ("BACKOFF", "EXITED", "FATAL"):
                raise BadRelease(_with_log(supervisor, program, f"of release {release.name} crashed"))
        return workers_among(programs)

    while True:
        time.sleep(_POLL_S)
        is_late = time.monotonic() > give_up_at
        if not is_late and any(each.state != "RUNNING" or each.uptime_s < watch_s for each in unbroken()):
            continue
        try:
            live_workers = release.live_workers()
        except HostError:
            if is_late:
                raise
            continue
        if not (missing := silent(unbroken(), live_workers, state)):
            return
        if is_late:
            what = f"of release {release.name} did not report in within {timeout_s:g} s"
            raise BadRelease(_with_log(supervisor, missing[0], what))


def _with_log(supervisor: Supervisor, program: Program, what: str) -> str:
    log = supervisor.log_tail(program.name, _LOG_LINES)
    return f"{program.name} {what}" + (f". Its log ends:\n{log}" if log else "")
