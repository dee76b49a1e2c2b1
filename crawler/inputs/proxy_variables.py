"""`https_proxy` and its kin, read as curl reads them."""

import os
from contextlib import suppress
from ipaddress import ip_address, ip_network

from crawler.errors import UsageError
from crawler.inputs.values import check_proxy
from crawler.web.urls import host_of, port_of


class ProxyVariables:
    """Which variable, if any, names the proxy for a URL. It raises `UsageError` if one is set to something else."""

    def __init__(self) -> None:
        self.proxies: dict[str, str] = {}
        """By the variable's name, written with its `$`."""
        self._by_scheme: dict[str, str] = {}
        self._exempt = _variable("no_proxy")[1].lower().replace(",", " ").split()
        for scheme in () if "*" in self._exempt else ("http", "https"):
            name, value = _variable(f"{scheme}_proxy", "all_proxy")
            if value:
                try:
                    self._by_scheme[scheme], self.proxies[name] = name, check_proxy(value)
                except UsageError as error:
                    raise UsageError(f"{name} is set, and {error}") from None

    def name_for(self, url: str, *, any_scheme: bool = False) -> str | None:
        """`any_scheme` is for a page that makes requests of its own, which all take the page's route."""
        name = self._by_scheme.get(url.partition(":")[0]) or (next(iter(self.proxies), None) if any_scheme else None)
        return None if name is None or self._is_exempt(host_of(url).removesuffix("."), port_of(url)) else name

    def _is_exempt(self, host: str, port: int) -> bool:
        try:
            address = ip_address(host)
        except ValueError:
            names = ["localhost", *(each.lstrip("*.").removesuffix(f":{port}").rstrip(".") for each in self._exempt)]
            return any(f".{host}".endswith(f".{name}") for name in names)
        for each in self._exempt:
            for written in (each, each.removesuffix(f":{port}")):
                with suppress(ValueError):
                    if address in ip_network(written.strip("[]"), strict=False):
                        return True
        return (getattr(address, "ipv4_mapped", None) or address).is_loopback


def proxy_variables_set() -> list[str]:
    return [name for name, value in map(_variable, ("http_proxy", "https_proxy", "all_proxy")) if value]


def _variable(*names: str) -> tuple[str, str]:
    """The first that is set, in lower or upper case."""
    for name in (spelling for each in names for spelling in (each, each.upper())):
        # Under CGI, a visitor's `Proxy:` header arrives as HTTP_PROXY.
        if (value := os.environ.get(name, "").strip()) and not (
            name == "HTTP_PROXY" and "REQUEST_METHOD" in os.environ
        ):
            return f"${name}", value
    return "", ""
