"""A release: the wheel, the pins of its dependencies and the settings, named after their content."""

import hashlib
import json
import os
import subprocess
import sys
import tomllib
from collections.abc import Iterable
from importlib import metadata
from pathlib import Path
from tempfile import TemporaryDirectory

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from crawler import __version__
from crawler.errors import CrawlerError, UsageError
from crawler.inputs.config import BROKER_CA_FILE, MAX_CONFIG_BYTES, load_settings, trust_option
from crawler.inputs.text import read_text
from crawler.settings import Settings
from deploy.agent.home import last_lines
from deploy.inventory import HOSTS_FILE, WORKERS_FILE

SETTINGS_FILE = "conf/crawler.toml"

_BUILD_FILES = ("pyproject.toml", "setup.py", "README.md")
_NOT_FOR_HOSTS = (HOSTS_FILE, WORKERS_FILE, "conf/launch.sh", "conf/rabbitmq.conf")
_ONLY_FOR_DEPLOYING = ("fabric", "setuptools")
_PASSED_VARIABLES = ("CRAWLER_STORE", "CRAWLER_ADMIN_TOKEN")
_BUILD_WHEEL = "from setuptools.build_meta import build_wheel; build_wheel('dist')"


def read_settings(project: Path) -> Settings:
    return load_settings(project / SETTINGS_FILE)


def is_shared(settings: Settings) -> bool:
    """Whether every host can reach the store."""
    return bool(settings.store) and not str(settings.store).startswith("sqlite:")


class Build:
    """The checkout as a release."""

    def __init__(self, project: Path, extras: Iterable[str]) -> None:
        self.settings = read_settings(project)
        # Each host names its own copy of the authority's certificate.
        here = trust_option(project / "conf" / BROKER_CA_FILE)
        self.brokers = [url.removesuffix(f"?{here}").removesuffix(f"&{here}") for url in self.settings.broker]
        self.variables = _variables(project, self.settings)
        self._sources = _files_below(project, "crawler") | {
            name: (project / name).read_bytes() for name in _BUILD_FILES
        }
        wanted = _requirements(self._sources["pyproject.toml"], {*extras, *["postgres"] * is_shared(self.settings)})
        pins = {"requirements.txt": _lines(map(str, wanted)), "constraints.txt": _lines(pinned(wanted))}
        self._files = {name: data for name, data in _files_below(project, "conf").items() if name not in _NOT_FOR_HOSTS}
        self._files |= pins | {"supervisord.conf": (project / "supervisord.conf").read_bytes()}
        self.pins_key = _digest(pins)
        values = json.dumps([self.brokers, self.variables]).encode()
        self.name = f"{__version__}-{_digest(self._sources | self._files | {'README.md': b'', '': values})}"

    def files(self) -> dict[str, bytes]:
        """This builds the wheel, from a copy, so that nothing left by an earlier build gets in."""
        with TemporaryDirectory() as folder:
            for name, data in self._sources.items():
                Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
                Path(folder, name).write_bytes(data)
            done = subprocess.run([sys.executable, "-c", _BUILD_WHEEL], cwd=folder, capture_output=True, text=True)
            if done.returncode:
                raise CrawlerError(f"cannot build the wheel: {last_lines(done.stderr)}")
            (wheel,) = Path(folder, "dist").glob("*.whl")
            return self._files | {wheel.name: wheel.read_bytes()}


def pinned(wanted: Iterable[Requirement]) -> set[str]:
    """The versions in this environment of what is wanted and of all that it needs: hosts run what was tested."""
    pins: set[str] = set()
    seen: set[tuple[str, str]] = set()
    todo = [each for each in wanted if not each.marker or each.marker.evaluate()]
    while todo:
        requirement = todo.pop()
        name = canonicalize_name(requirement.name)
        found = next(iter(metadata.distributions(name=name)), None)
        if found is None or not requirement.specifier.contains(found.version, prereleases=True):
            plain = f"{name}{requirement.specifier}"
            raise UsageError(f"hosts get the versions that are installed here, so first: pip install '{plain}'")
        pins.add(f"{name}=={found.version}")
        for extra in ("", *requirement.extras):
            if (name, extra) not in seen:
                seen.add((name, extra))
                needs = map(Requirement, found.requires or ())
                todo += [each for each in needs if not each.marker or each.marker.evaluate({"extra": extra})]
    return pins


def _requirements(pyproject: bytes, extras: set[str]) -> list[Requirement]:
    project = tomllib.loads(pyproject.decode())["project"]
    optional = project["optional-dependencies"]
    if unknown := extras - set(optional):
        raise UsageError(f"{HOSTS_FILE}: there is no extra {min(unknown)!r}; there are {', '.join(optional)}")
    wanted = map(Requirement, [*project["dependencies"], *(line for extra in extras for line in optional[extra])])
    return [each for each in wanted if each.name not in (*_ONLY_FOR_DEPLOYING, project["name"])]


def _variables(project: Path, settings: Settings) -> dict[str, str]:
    """Data must outlive a release, so it is never placed relative to one."""
    if (settings.store or "").startswith("sqlite:") and not str(settings.store).startswith("sqlite:////"):
        raise UsageError("on a host, a SQLite `store` needs an absolute path: leave it out, or write sqlite:////PATH")
    variables = {name: os.environ[name] for name in _PASSED_VARIABLES if os.environ.get(name)}
    data = tomllib.loads(read_text(project / SETTINGS_FILE, "settings file", MAX_CONFIG_BYTES)).get("data", "")
    return variables | ({"CRAWLER_DATA": data} if str(data).startswith(("/", "~")) else {})


def _files_below(project: Path, folder: str) -> dict[str, bytes]:
    paths = {path.relative_to(project): path for path in (project / folder).rglob("*") if path.is_file()}
    return {
        name.as_posix(): path.read_bytes()
        for name, path in paths.items()
        if not any(part.startswith(".") or part.endswith("~") or part == "__pycache__" for part in name.parts)
    }


def _lines(lines: Iterable[str]) -> bytes:
    return "".join(f"{line}\n" for line in sorted(set(lines))).encode()


def _digest(files: dict[str, bytes]) -> str:
    listing = json.dumps({name: hashlib.sha256(data).hexdigest() for name, data in files.items()}, sort_keys=True)
    return hashlib.sha256(listing.encode()).hexdigest()[:12]
