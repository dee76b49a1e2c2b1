"""What a host can be asked to do. Each method of `Agent` is one request."""

import json
import os
import sys
import threading
import time
from contextlib import suppress
from dataclasses import asdict, replace
from typing import Any
from zipfile import ZipFile

from deploy.agent import health
from deploy.agent.boot import start_at_boot
from deploy.agent.home import Home
from deploy.agent.protocol import ANSWER_MARK, PULSE_S, REQUEST_FILE, BadRelease, HostError, State
from deploy.agent.release import Release
from deploy.agent.supervisor import Supervisor


class Agent:
    """One host, as `fab` sees it."""

    def __init__(self, bundle: ZipFile, root: str, watch_s: float, timeout_s: float) -> None:
        self._bundle = bundle
        self._home = Home(root)
        self._supervisor = Supervisor(self._home)
        self._watch_s = watch_s
        self._timeout_s = timeout_s

    def setup(self) -> None:
        with self._home.locked():
            start_at_boot(self._home)

    def state(self) -> dict[str, Any]:
        return asdict(self._home.state())

    def has(self, release: str) -> bool:
        return Release(self._home, release).is_installed

    def install(self, release: str, pins_key: str, variables: dict[str, str], brokers: list[str]) -> None:
        with self._home.locked():
            if not self.has(release):
                Release(self._home, release).install(self._bundle, pins_key, variables, brokers)

    def try_out(self, release: str) -> list[str]:
        """Check that the release starts and reaches its broker. Return the hosts that run a scheduler."""
        candidate = Release(self._home, release)
        candidate.try_out()
        return [worker["host"] for worker in candidate.live_workers() if worker["role"] == "scheduler"]

    def prove(self, release: str) -> None:
        Release(self._home, release).prove()

    def places(self, release: str) -> dict[str, Any]:
        return Release(self._home, release).places()

    def connect_as(self, release: str, other: str) -> str:
        with self._home.locked():
            return Release(self._home, release).connected_as(Release(self._home, other)).name

    def check_store(self, release: str) -> None:
        Release(self._home, release).open_store()

    def backup_for(self, release: str) -> str:
        return self._running().backup_for(Release(self._home, release))

    def restore(self, backup: str) -> None:
        with self._home.locked():
            self._running().restore(backup)

    def fleet(self) -> dict[str, dict[str, str]]:
        return self._home.fleet()

    def record_fleet(self, hosts: dict[str, dict[str, str]]) -> None:
        with self._home.locked():
            self._home.record_fleet(hosts)

    def releases(self) -> dict[str, float]:
        """When each was installed, from the one that runs back."""
        return {name: (self._home.releases / name / "bin").stat().st_mtime for name in self._deployed().releases}

    def retire(self) -> None:
        """Drain, and start no more at boot. Its data and its logs stay."""
        with self._home.locked():
            self._become(State(name=self._home.state().name))

    def switch(self, wanted: dict[str, Any], migrate: bool, fallback: str | None) -> dict[str, Any]:
        """Run what is wanted or, if that does not work, the fallback with the roles that it had."""
        with self._home.locked():
            before, after = self._home.state(), State(**wanted)
            pids = self._worker_pids()
            if after.release and after.release != before.release:
                # The hosts before this one took time, and the broker may have gone since the first look.
                Release(self._home, after.release).live_workers()
            try:
                self._become(after, migrate=migrate)
            except (HostError, OSError) as error:
                if after == before:
                    raise HostError(str(error)) from None
                kind = BadRelease if isinstance(error, BadRelease) else HostError
                outcome = self._go_back(replace(before, release=fallback or before.release), verify=kind is BadRelease)
                raise kind(f"{error}\n{outcome}") from None
            return {"changed": after != before or self._worker_pids() != pids, "warning": self._admin_trouble()}

    def restart(self) -> None:
        with self._home.locked():
            state = self._deployed()
            self._supervisor.shut_down()
            self._become(state)

    def stop(self) -> None:
        with self._home.locked():
            self._supervisor.shut_down()

    def status(self) -> dict[str, Any]:
        state = self._deployed()
        programs, problem, live_workers = self._supervisor.programs(), None, []
        try:
            live_workers = self._running().live_workers()
            silent = health.silent(programs, live_workers, state)
        except HostError as error:
            silent, problem = health.workers_among(programs), str(error)
        if not programs:
            problem = "the service is stopped"
        rows = [asdict(program) | {"silent": program in silent} for program in programs]
        cluster = {worker["host"]: worker["release"] for worker in live_workers if worker["release"]}
        return {"name": state.name, "release": state.release, "programs": rows, "problem": problem, "cluster": cluster}

    def logs(self, role: str | None, lines: int) -> dict[str, str]:
        counts = self._deployed().counts
        names = [f"{each}-{number}" for each in counts if role in (None, each) for number in range(counts[each])]
        return {name: self._supervisor.log_tail(name, lines) for name in names}

    def _running(self) -> Release:
        return Release(self._home, self._deployed().release or "")

    def _deployed(self) -> State:
        if not (state := self._home.state()).release:
            raise HostError(f"nothing is deployed in {self._home.root}: run `fab deploy`")
        return state

    def _become(self, state: State, *, migrate: bool = False, verify: bool = True) -> None:
        before = self._home.state()
        if (state.release, state.name) != (before.release, before.name):
            self._supervisor.shut_down()
        if state != before:
            self._home.record(state)
        if state.release:
            release = Release(self._home, state.release)
            if migrate:
                release.open_store()
            self._supervisor.apply(release, state.counts)
            if verify:
                health.watch(self._supervisor, release, state, self._watch_s, self._timeout_s)

    def _go_back(self, state: State, *, verify: bool) -> str:
        """With the broker or the store down there is nothing to verify: the workers will wait for it."""
        try:
            self._become(state, verify=False)
            if not state.release:
                return "There is no earlier release, so the service is stopped."
            if state.uses_store:
                self.check_store(state.release)
            self._become(state, verify=verify)
        except (HostError, OSError) as error:
            return f"Went back to release {state.release}, but: {error}"
        return f"Went back to release {state.release}."

    def _worker_pids(self) -> list[int]:
        return [program.pid for program in health.workers_among(self._supervisor.programs())]

    def _admin_trouble(self) -> str | None:
        for program in self._supervisor.programs():
            if program.role == "admin" and program.state != "RUNNING":
                why = self._supervisor.log_tail(program.name, 1) or "see `fab logs --role admin`"
                return f"the admin page is not running: {why}"
        return None


def main(bundle_path: str) -> None:
    os.umask(0o077)
    threading.Thread(target=_pulse, daemon=True).start()
    with ZipFile(bundle_path) as bundle:
        request = json.loads(bundle.read(REQUEST_FILE))
        try:
            agent = Agent(bundle, **request["host"])
            answer = {"result": getattr(agent, request["action"])(**request["values"])}
        except (HostError, OSError) as error:
            answer = {"error": str(error), "bad_release": isinstance(error, BadRelease)}
    sys.stdout.write(f"\n{ANSWER_MARK}{json.dumps(answer)}\n")


def _pulse() -> None:
    """So that the operator can tell a long job from a dead host. Standard output is kept for the answer."""
    with suppress(OSError):
        while True:
            time.sleep(PULSE_S)
            os.write(sys.stderr.fileno(), b"\n")
