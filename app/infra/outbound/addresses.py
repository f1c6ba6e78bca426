"""Which addresses the service may call. Nothing here uses the network."""

import socket
from collections.abc import Sequence
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

import httpx

from app.infra.errors import InvalidInputError
from app.infra.settings import Settings

Address = IPv4Address | IPv6Address

_GLOBAL_UNICAST = ip_network("2000::/3")
# IPv4-mapped and NAT64: the call goes to the IPv4 address in the last 32 bits.
_CARRIERS_OF_IPV4 = (ip_network("::ffff:0:0/96"), ip_network("64:ff9b::/96"))
# Not public, though `is_global` says so in some versions of Python.
_SPECIAL = (
    ip_network("168.63.129.16/32"),  # Azure's channel from a machine to its host
    ip_network("192.0.0.0/24"),  # protocol assignments
    ip_network("192.88.99.0/24"),  # 6to4 relays
    ip_network("2001::/23"),  # protocol assignments, with Teredo
    ip_network("2002::/16"),  # 6to4
    ip_network("3fff::/20"),  # documentation
)


def is_public(address: Address) -> bool:
    if any(address in network for network in _CARRIERS_OF_IPV4):
        return is_public(IPv4Address(address.packed[-4:]))
    if address.version == 6 and address not in _GLOBAL_UNICAST:
        return False
    is_special = address.is_multicast or any(address in network for network in _SPECIAL)
    return address.is_global and not is_special


def may_call(host: str, address: Address, allowed_hosts: Sequence[str]) -> bool:
    """Whether `host`, found at `address`, is public or listed by name, address or network."""
    return is_public(address) or is_listed(host, address, allowed_hosts)


def is_listed(host: str, address: Address | None, entries: Sequence[str]) -> bool:
    """By its name or, if it has been looked up, by its address or network."""
    return any(_lists(entry, host, address) for entry in entries)


def check_url(url: str, settings: Settings) -> None:
    """Refuse what can be seen without a look-up. The client checks each connection as well."""
    try:
        parsed = httpx.URL(url)
        # Reading `host` decodes an international name, and the resolver encodes it again.
        parsed.host, parsed.raw_host.decode("ascii").encode("idna")
    except (httpx.InvalidURL, UnicodeError):
        raise InvalidInputError("invalid_url.unreadable") from None
    host = parsed.raw_host.decode("ascii")
    if parsed.scheme not in ("http", "https") or not host:
        raise InvalidInputError("invalid_url.scheme")
    if parsed.userinfo:
        raise InvalidInputError("invalid_url.password")
    if parsed.port is not None and not 0 < parsed.port < 65536:
        raise InvalidInputError("invalid_url.port")
    address = _evident_address(host)
    if address is not None and not may_call(host, address, settings.outbound_hosts):
        raise InvalidInputError("address_not_allowed", host=host)
    if "%" in host:
        raise InvalidInputError("invalid_url.host")


def _lists(entry: str, host: str, address: Address | None) -> bool:
    try:
        network = ip_network(entry.strip("[]"), strict=False)
    except ValueError:
        return _plain(entry) == _plain(host)
    return address is not None and address in network


def _evident_address(host: str) -> Address | None:
    name = _plain(host)
    if name.rpartition(".")[2] == "localhost":
        return IPv4Address("127.0.0.1")
    with suppress(ValueError):
        return ip_address(name)
    with suppress(OSError):
        # The resolver also takes forms such as 127.1 and 2130706433.
        return IPv4Address(socket.inet_aton(name))
    return None


def _plain(host: str) -> str:
    return host.lower().removesuffix(".")
