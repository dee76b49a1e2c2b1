"""conf/hosts.toml: the hosts, and what each runs."""

import configparser
import re
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from crawler.errors import UsageError
from crawler.inputs.config import MAX_CONFIG_BYTES
from crawler.inputs.options import unknown_key
from crawler.inputs.text import read_text
from deploy.agent.protocol import ROLES

HOSTS_FILE = "conf/hosts.toml"
WORKERS_FILE = "conf/workers.conf"
MAX_COUNT = 256

_NAME = re.compile(r"\w[\w.:-]*", re.ASCII)
_ADDRESS = re.compile(
    r"(?:\w[\w.@-]*@)?(?:(\w[\w.-]*)(?::\d{1,5})?|([0-9a-fA-F]*:[0-9a-fA-F]*:[0-9a-fA-F:]*))", re.ASCII
)
_Seconds = Annotated[float, Meta(ge=0, le=3600)]


class _Entry(Struct, forbid_unknown_fields=True):
    address: str | None = None
    roles: list[str] | dict[str, int] | None = None
    root: str | None = None
    python: str | None = None


class _File(Struct, forbid_unknown_fields=True):
    root: str = "~/rabbit-crawler"
    python: str = "python3"
    extras: list[str] = []
    watch_s: _Seconds = 10
    timeout_s: _Seconds = 60
    hosts: dict[str, _Entry] = {}


@dataclass(frozen=True)
class Machine:
    """A machine, and the roles that it is given."""

    name: str
    address: str
    root: str
    python: str
    counts: dict[str, int] | None
    """None for a host that is given no roles."""
    is_listed: bool = True


@dataclass(frozen=True)
class Inventory:
    """The hosts of the file, those that a command is for, and what holds for all."""

    listed: list[Machine]
    chosen: list[Machine]
    default_counts: dict[str, int]
    extras: list[str]
    watch_s: float
    timeout_s: float

    @property
    def is_whole(self) -> bool:
        """Whether the command is for all the hosts of the file."""
        return self.chosen == self.listed


def read_inventory(project: Path, chosen: str | None) -> Inventory:
    """`chosen` is the value of fab's -H. It picks hosts of the file by name or address, or names others."""
    defaults = _default_counts(project / WORKERS_FILE)
    try:
        file = _read(project / HOSTS_FILE)
        listed = _distinct([_host(name, entry, file, defaults) for name, entry in file.hosts.items()])
    except (UsageError, tomllib.TOMLDecodeError, msgspec.ValidationError) as error:
        raise UsageError(f"{HOSTS_FILE}: {str(error).replace('`$.', '`')}") from None
    hosts = listed
    if chosen is not None:
        words = [word.strip() for word in chosen.split(",") if word.strip()]
        hosts = _distinct(list({host.address: host for host in (_find(word, listed, file) for word in words)}.values()))
    if not hosts:
        raise UsageError(f"no hosts: list them in {HOSTS_FILE}, or name them as in `fab -H a,b deploy`")
    extras = file.extras + ["render"] * any("renderer" in (host.counts or {}) for host in listed)
    return Inventory(listed, hosts, defaults, extras, file.watch_s, file.timeout_s)


def checked_counts(counts: dict[str, int]) -> dict[str, int]:
    for role, count in counts.items():
        if role not in ROLES:
            raise unknown_key(role, ROLES, "role")
        most = 1 if role == "admin" else MAX_COUNT
        if not 0 <= count <= most:
            raise UsageError(f"the count of {role} must be from 0 to {most}, not {count}")
    return {role: counts[role] for role in ROLES if counts.get(role)}


def _read(path: Path) -> _File:
    document = tomllib.loads(read_text(path, "hosts file", MAX_CONFIG_BYTES)) if path.exists() else {}
    entries = document.get("hosts")
    for table, kind in [(document, _File), *((each, _Entry) for each in _tables_in(entries))]:
        for key, value in table.items():
            if kind is _Entry and isinstance(value, dict) and key != "roles":
                raise UsageError('put a name with dots in quotes, as in [hosts."a.example.org"]')
            if key not in kind.__struct_fields__:
                raise unknown_key(key, kind.__struct_fields__, "setting")
    return msgspec.convert(document, _File)


def _tables_in(table: object) -> list[dict[str, object]]:
    return [each for each in table.values() if isinstance(each, dict)] if isinstance(table, dict) else []


def _default_counts(path: Path) -> dict[str, int]:
    config = configparser.RawConfigParser(inline_comment_prefixes=(";", "#"))
    try:
        config.read(path, "utf-8-sig")
        return {role: config.getint(f"program:{role}", "numprocs", fallback=0) for role in ROLES}
    except (configparser.Error, ValueError) as error:
        raise UsageError(f"{WORKERS_FILE}: {error}") from None


def _host(name: str, entry: _Entry, file: _File, defaults: dict[str, int], *, is_listed: bool = True) -> Machine:
    address = entry.address or name
    machine = _machine(address)
    name = machine if name == address else name
    if not _NAME.fullmatch(name) and name != machine:
        raise UsageError(f"a host's name takes letters, digits, dots and dashes, unlike {name!r}")
    root = entry.root or file.root
    # Python cannot put a folder with a colon on its path.
    if not root.strip() or not root.isprintable() or ":" in root:
        raise UsageError(f"`root` must be a folder without a colon or a control character, unlike {root!r}")
    roles = entry.roles
    if isinstance(roles, list):
        roles = {role: defaults.get(role) or 1 for role in roles}
    counts = None if roles is None else checked_counts(roles)
    return Machine(name, address, root, entry.python or file.python, counts, is_listed)


def _machine(address: str) -> str:
    if not (match := _ADDRESS.fullmatch(address)):
        raise UsageError(f"{address!r} is not of the form host or user@host:port")
    return match[1] or match[2]


def _find(word: str, listed: list[Machine], file: _File) -> Machine:
    found = [host for host in listed if word in (host.name, host.address)]
    found = found or [host for host in listed if word == _machine(host.address)]
    return found[0] if found else _host(word, _Entry(), file, {}, is_listed=False)


def _distinct(hosts: list[Machine]) -> list[Machine]:
    for kind, values in (("name", [host.name for host in hosts]), ("address", [host.address for host in hosts])):
        if repeated := [value for value in values if values.count(value) > 1]:
            raise UsageError(f"two hosts have the {kind} {repeated[0]}")
    return hosts
