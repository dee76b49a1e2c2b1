"""Settings from flags, the environment and the TOML file, which count in that order."""

import os
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import msgspec

from crawler.errors import UsageError
from crawler.inputs.options import parse_options, spelled_as_key, unknown_key
from crawler.inputs.text import read_text
from crawler.options import BY_NAME
from crawler.settings import Settings, SiteRule

MAX_CONFIG_BYTES = 2**20
BROKER_CA_FILE = "broker-ca.pem"
"""Beside the settings file: the private authority that signed the broker's certificate."""

_ENVIRONMENT = {"data": "CRAWLER_DATA", "store": "CRAWLER_STORE", "broker": "CRAWLER_BROKER"}
_ENVIRONMENT |= {"browser": "CRAWLER_BROWSER", "log_format": "CRAWLER_LOG_FORMAT", "cores": "CRAWLER_CORES"}
_HEADER_NAME = re.compile(r"[!#$%&'*+.^_`|~0-9A-Za-z-]+")
_OWN_HEADERS = frozenset({"host", "connection", "content-length", "transfer-encoding", "proxy-authorization"})


def load_settings(config: str | os.PathLike[str] | None = None, **flags: Any) -> Settings:
    """`flags` are fields of `Settings`; empty ones are passed over."""
    config = config or os.environ.get("CRAWLER_CONFIG")
    path = Path(config).expanduser() if config else None
    values = _read_file(path) if path else {}
    values |= {key: os.environ[name] for key, name in _ENVIRONMENT.items() if os.environ.get(name)}
    values |= {key: os.fspath(value) if isinstance(value, Path) else value for key, value in flags.items() if value}
    if "broker" in values:
        values["broker"] = _broker_urls(values["broker"], path and path.absolute().parent)
    if isinstance(cores := values.get("cores"), str) and cores.strip().isdecimal():
        values["cores"] = int(cores)
    if isinstance(values.get("data"), str):
        values["data"] = os.path.expanduser(values["data"])
    try:
        settings = msgspec.convert(values, Settings)
    except msgspec.ValidationError as error:
        raise UsageError(f"a setting is wrong: {str(error).replace('`$.', '`')}") from None
    if not (settings.contact.isascii() and settings.contact.isprintable()):
        raise UsageError("`contact` must be a URL or an address in ASCII")
    return settings


def _broker_urls(given: object, folder: Path | None) -> object:
    if isinstance(given, str):
        given = [given]
    if isinstance(given, Sequence) and all(isinstance(each, str) for each in given):
        urls = [url for each in given for url in re.split(r"[\s,]+(?=amqps?://)", each.strip())]
        return [_trusting(url, folder / BROKER_CA_FILE) for url in urls] if folder else urls
    return given


def _trusting(url: str, authority: Path) -> str:
    is_wanted = url.startswith("amqps://") and "ssl_options=" not in url and authority.exists()
    return url + ("&" if "?" in url else "?") + trust_option(authority) if is_wanted else url


def trust_option(authority: Path) -> str:
    return urlencode({"ssl_options": {"cafile": str(authority)}})


def _read_file(path: Path) -> dict[str, Any]:
    import tomllib

    text = read_text(path, "settings file", MAX_CONFIG_BYTES)
    try:
        return _settings_in(tomllib.loads(text), path.absolute().parent)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        hint = ". Retype its no-break spaces and curly quotes as plain ones" if re.search("[\xa0“”]", text) else ""
        raise UsageError(f"{path} is not valid TOML: {error}{hint}") from None
    except UsageError as error:
        raise UsageError(f"{path}: {error}") from None


def _settings_in(document: dict[str, Any], folder: Path) -> dict[str, Any]:
    """Crawl options may stand at the top or under `[crawl]`. Paths are relative to the file's folder."""
    values = _with_known_keys(document, [*Settings.__struct_fields__, *BY_NAME], "setting")
    options = {key: values.pop(key) for key in list(values) if key in BY_NAME}
    if not isinstance(values.setdefault("crawl", {}), dict):
        raise UsageError("`crawl` must be a table: write [crawl] on a line of its own")
    for key in values["crawl"]:
        if spelled_as_key(key) in Settings.__struct_fields__:
            raise UsageError(f"`{key}` is no option of a crawl: move it above the first [table]")
    values["crawl"] = parse_options(options | values["crawl"], folder)
    if isinstance(values.get("plugins"), str):
        values["plugins"] = [values["plugins"]]
    for key in ("data", "code_folder"):
        if values.get(key) == "":
            raise UsageError(f"`{key}` is empty: name a folder, or leave the line out")
        if isinstance(values.get(key), str):
            values[key] = str(folder / os.path.expanduser(values[key]))
    values.setdefault("code_folder", str(folder))
    rules = values.get("site", [])
    values["site"] = [_site_rule(rule, folder) for rule in (rules if isinstance(rules, list) else [rules])]
    patterns = Counter(rule["hosts"] for rule in values["site"])
    if repeated := [pattern for pattern, count in patterns.items() if count > 1]:
        raise UsageError(f"two [[site]] rules are for {repeated[0]}: join them")
    return values


def _site_rule(written: object, folder: Path) -> dict[str, Any]:
    from crawler.web.hosts import parse_pattern

    if not isinstance(written, dict):
        raise UsageError("`site` must be a table: write [[site]] on a line of its own")
    for key in map(spelled_as_key, written):
        if key not in SiteRule.__struct_fields__ and (key in BY_NAME or key in Settings.__struct_fields__):
            hint = "; a host's own rate is set with `crawler rate`" if key == "rate" else ""
            raise UsageError(f"`{key}` cannot stand in a [[site]] rule: move it above the first [table]{hint}")
    rule = _with_known_keys(written, SiteRule.__struct_fields__, "[[site]] setting")
    if not isinstance(rule.get("hosts"), str):
        raise UsageError('a [[site]] rule needs one pattern, such as hosts = "*.example.org"')
    rule["hosts"] = parse_pattern(rule["hosts"])
    if isinstance(rule.get("cookies"), str):
        rule["cookies"] = str(folder / os.path.expanduser(rule["cookies"]))
    if rule.get("session") and (rule.get("fetcher") == "curl" or rule.get("cookies")):
        raise UsageError(
            f"the rule for {rule['hosts']} has a session, which runs on requests and keeps its own cookies"
        )
    if "password" in rule and "user" not in rule:
        raise UsageError(f"the rule for {rule['hosts']} has a password but no user")
    if ":" in str(rule.get("user", "")):
        raise UsageError(f"the user for {rule['hosts']} holds a colon: give `user` and `password` apart")
    for name, value in (rule["headers"] if isinstance(rule.get("headers"), dict) else {}).items():
        if not _HEADER_NAME.fullmatch(name) or name.lower() in _OWN_HEADERS or re.search(r"[\r\n\0]", str(value)):
            raise UsageError(f"the header {name!r} for {rule['hosts']} cannot be sent")
    return rule


def _with_known_keys(table: Mapping[str, Any], known: Sequence[str], what: str) -> dict[str, Any]:
    for key in table:
        if spelled_as_key(key) not in known:
            raise unknown_key(key, known, what)
    return {spelled_as_key(key): value for key, value in table.items()}
