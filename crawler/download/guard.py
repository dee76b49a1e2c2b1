"""The address guard: which addresses a crawl may connect to. It does no I/O."""

from collections.abc import Iterable
from functools import lru_cache
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from crawler.messages import FetchRules

Address = IPv4Address | IPv6Address

LOOPBACK = ("127.0.0.1", "::1")

# IANA's special-purpose registries. They are spelled out because `is_global` differs between Python's patch releases.
_NOT_PUBLIC = [
    ip_network(network)
    for network in (
        "0.0.0.0/8",
        "10.0.0.0/8",
        "100.64.0.0/10",
        "127.0.0.0/8",
        "168.63.129.16/32",  # Azure's platform services, private in all but number
        "169.254.0.0/16",
        "172.16.0.0/12",
        "192.0.0.0/24",
        "192.0.2.0/24",
        "192.88.99.0/24",
        "192.168.0.0/16",
        "198.18.0.0/15",
        "198.51.100.0/24",
        "203.0.113.0/24",
        "224.0.0.0/3",
        "2001::/23",
        "2001:db8::/32",
        "3fff::/20",
    )
]
_GLOBAL_UNICAST = ip_network("2000::/3")
_NAT64 = ip_network("64:ff9b::/96")


def is_localhost(host: str) -> bool:
    """RFC 6761 gives `localhost` and every name under it to the loopback addresses."""
    return host.removesuffix(".").rpartition(".")[2] == "localhost"


@lru_cache(maxsize=8192)
def allows(rules: FetchRules, address: str, port: int) -> bool:
    ip = _parse(address)
    if _is_public(ip) or any(ip in ip_network(network, strict=False) for network in rules.allowed_networks):
        return True
    return not ip.is_link_local and any(
        ip == _parse(named)
        for host, named_port in rules.allowed_endpoints
        if named_port == port
        for named in evident_addresses(host)
    )


def refusal(rules: FetchRules, addresses: Iterable[str], port: int) -> str:
    """The addresses as a failure's detail if every one is refused, or else nothing."""
    refused = []
    for address in addresses:
        if allows(rules, address, port):
            return ""
        refused.append(address)
    return ", ".join(refused)


def evident_addresses(host: str) -> tuple[str, ...]:
    """What a host stands for without asking DNS: itself if it is an address, loopback if it is localhost."""
    if is_localhost(host):
        return LOOPBACK
    try:
        return (str(ip_address(host)),)
    except ValueError:
        return ()


def _parse(address: str) -> Address:
    ip = ip_address(address.partition("%")[0])
    return (ip.ipv4_mapped or ip) if isinstance(ip, IPv6Address) else ip


def _is_public(ip: Address) -> bool:
    if isinstance(ip, IPv6Address):
        if ip in _NAT64:
            return _is_public(IPv4Address(ip.packed[-4:]))
        if ip.sixtofour:
            return _is_public(ip.sixtofour)
        if ip not in _GLOBAL_UNICAST:
            return False
    return not any(ip in network for network in _NOT_PUBLIC)
