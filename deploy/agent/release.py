"""One release on a host: our wheel and settings, beside a link to an environment that holds its dependencies."""

import hashlib
import json
import os
import shlex
import shutil
import sys
from pathlib import Path
from typing import Any
from urllib.parse import urlencode, urlsplit
from zipfile import ZipFile

from deploy.agent.home import Home, run, write
from deploy.agent.protocol import RELEASE_FOLDER, BadRelease, HostError, as_built

BROKER_CA_FILE = "conf/broker-ca.pem"

_INSTALL_TIMEOUT_S = 1800
_PIP_INSTALL = ("-I", "-m", "pip", "install", "--quiet", "--no-input", "--no-compile", "--disable-pip-version-check")
_OPEN_STORE = """
import sys
from crawler.errors import CrawlerError
from crawler.inputs.config import load_settings
from crawler.store import open_store
try:
    open_store(load_settings(), create=True).close()
except CrawlerError as error:
    sys.exit(str(error))
"""
_SHOW_VERSION = """
import pathlib, crawler.store
print(len(list(pathlib.Path(crawler.store.__file__).parent.glob("migrations/*.sql"))))
"""
_FIND_BACKUP = """
import os, sys
from crawler.inputs.config import load_settings
from crawler.store import open_store
with open_store(load_settings()) as db:
    path = db.meta("backup of version " + sys.argv[1])
    print(path if path and os.path.isfile(path) else "")
"""
_SHOW_CONNECTIONS = """
import json, os
from crawler.inputs.config import load_settings
settings = load_settings()
store = settings.store or "sqlite:///" + os.path.join(settings.data, "crawler.db")
variables = {"CRAWLER_STORE": store, "CRAWLER_DATA": settings.data}
variables["CRAWLER_ADMIN_TOKEN"] = os.environ.get("CRAWLER_ADMIN_TOKEN", "")
print(json.dumps([variables, settings.broker]))
"""


class Release:
    """A folder of `releases/`, and the commands that run its code with its settings."""

    def __init__(self, home: Home, name: str) -> None:
        self.name = name
        self.folder = home.releases / name
        self.bare_python = self.folder / "env/bin/python"
        self._home = home
        self._python = self.folder / "bin/python"
        self._crawler = self.folder / "bin/crawler"

    @property
    def is_installed(self) -> bool:
        return self._crawler.exists()

    def install(self, bundle: ZipFile, pins_key: str, variables: dict[str, str], brokers: list[str]) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
        for member in bundle.namelist():
            if member.startswith(f"{RELEASE_FOLDER}/"):
                path = self.folder / member.removeprefix(f"{RELEASE_FOLDER}/")
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(bundle.read(member))
        environment = self._home.environments / f"{pins_key}-py{sys.version_info.major}.{sys.version_info.minor}"
        (self.folder / "env").symlink_to(os.path.relpath(environment, self.folder))
        self._home.prune(keep=self.name)
        self._build(environment)
        # Unpacking is all that a wheel of pure Python needs.
        with ZipFile(next(self.folder.glob("*.whl"))) as wheel:
            wheel.extractall(self.folder / "lib")
        self._write_commands(variables, brokers)

    def _build(self, environment: Path) -> None:
        complete = environment / "complete"
        if not complete.exists():
            run("cannot make a virtual environment", sys.executable, "-I", "-m", "venv", "--clear", environment)
            pins, wanted = self.folder / "constraints.txt", self.folder / "requirements.txt"
            install = (environment / "bin/python", *_PIP_INSTALL, "--constraint", pins, "--requirement", wanted)
            run("cannot install the dependencies", *install, timeout_s=_INSTALL_TIMEOUT_S)
            complete.touch()

    def _write_commands(self, variables: dict[str, str], brokers: list[str]) -> None:
        """Our own scripts, since those that pip writes do not quote their path."""
        variables = {
            "CRAWLER_DATA": str(self._home.root / "data"),
            **variables,
            "CRAWLER_BROKER": " ".join(map(self._trusting, brokers)),
            "CRAWLER_CONFIG": str(self.folder / "conf/crawler.toml"),
            "CRAWLER_RELEASE": self.name,
            "PYTHONPATH": str(self.folder / "lib"),
        }
        lines = [
            "#!/bin/sh",
            *(f"export {name}={shlex.quote(value)}" for name, value in variables.items()),
            f'export CRAWLER_HOST="$(cat {shlex.quote(str(self._home.name_file))} 2>/dev/null)"',
            f'exec {shlex.quote(str(self.bare_python))} -P "$@"\n',
        ]
        self._python.parent.mkdir()
        write(self._python, "\n".join(lines), 0o700)
        write(self._crawler, f'#!/bin/sh\nexec {shlex.quote(str(self._python))} -m crawler "$@"\n', 0o700)

    def _trusting(self, url: str) -> str:
        authority = self.folder / BROKER_CA_FILE
        if not url.startswith("amqps://") or "ssl_options=" in url or not authority.exists():
            return url
        return url + ("&" if "?" in url else "?") + self._trust_option

    @property
    def _trust_option(self) -> str:
        return urlencode({"ssl_options": {"cafile": str(self.folder / BROKER_CA_FILE)}})

    def _connections(self) -> tuple[dict[str, str], list[str], bytes]:
        """The variables that lead to its store and admin page, its brokers, and their private authority."""
        variables, brokers = json.loads(self._run_own("has wrong settings", "-c", _SHOW_CONNECTIONS))
        authority = self.folder / BROKER_CA_FILE
        brokers = [url.removesuffix(f"?{self._trust_option}").removesuffix(f"&{self._trust_option}") for url in brokers]
        return variables, brokers, authority.read_bytes() if authority.exists() else b""

    def places(self) -> dict[str, Any]:
        """Where its store and its brokers are, with no secret, and whether it sets a token."""
        variables, brokers, _ = self._connections()
        nodes = [urlsplit(url) for url in brokers]
        return {
            "store": _without_login(variables["CRAWLER_STORE"]),
            # The scheme and the port change when TLS is turned on, and it is the same broker.
            "brokers": sorted({f"{node.hostname}/{node.path[1:] or '%2F'}" for node in nodes}),
            "has_token": bool(variables["CRAWLER_ADMIN_TOKEN"]),
        }

    def connected_as(self, other: "Release") -> "Release":
        """This release or, if the other has another password, store or broker, a copy that has those."""
        variables, brokers, authority = wanted = other._connections()
        if wanted == self._connections():
            return self
        built = Release(self._home, as_built(self.name))
        if wanted == built._connections():
            return built
        copy = Release(self._home, f"{built.name}+{hashlib.sha256(other.name.encode()).hexdigest()[:6]}")
        if not copy.is_installed:
            shutil.rmtree(copy.folder, ignore_errors=True)
            shutil.copytree(built.folder, copy.folder, symlinks=True, ignore=shutil.ignore_patterns("bin"))
            if authority:
                (copy.folder / BROKER_CA_FILE).write_bytes(authority)
            copy._write_commands(variables, brokers)
        return copy

    def try_out(self) -> None:
        self._run_own("does not start", "-m", "crawler", "--version")

    def prove(self) -> None:
        self._run_own("cannot crawl a site that it serves itself", "-m", "crawler.cli.proof")

    def _run_own(self, fault: str, *words: str) -> str:
        try:
            return run(f"release {self.name} {fault}", self._python, *words)
        except HostError as error:
            raise BadRelease(str(error)) from None

    def open_store(self) -> None:
        """This migrates an older store, and fails on a newer one."""
        run(f"release {self.name} cannot open the store", self._python, "-c", _OPEN_STORE, timeout_s=6 * 3600)

    def backup_for(self, earlier: "Release") -> str:
        """The file on this host that holds the store as the earlier release left it, if there is one."""
        version = earlier._run_own("does not start", "-c", _SHOW_VERSION).strip()
        return run("cannot read the store", self._python, "-c", _FIND_BACKUP, version).strip()

    def restore(self, backup: str) -> None:
        run("cannot restore the store", self._crawler, "restore", "--replace", backup, timeout_s=6 * 3600)

    def live_workers(self) -> list[dict[str, Any]]:
        """Those of the whole cluster."""
        listed = run("cannot ask the broker for its workers", self._crawler, "workers", "--json")
        return [worker for worker in json.loads(listed) if worker["alive"]]


def _without_login(store: str) -> str:
    if store.startswith("sqlite:"):
        return store
    parts = urlsplit(store)
    return f"postgresql://{parts.netloc.rpartition('@')[2].removesuffix(':5432')}{parts.path}"
