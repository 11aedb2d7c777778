"""Decides whether an address or a host name belongs to the public internet."""

import ipaddress
import socket
from collections.abc import Iterable
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network

import psutil

Address = IPv4Address | IPv6Address
Subnet = IPv4Network | IPv6Network

_NAT64 = IPv6Network("64:ff9b::/96")
_IPV6_UNICAST = IPv6Network("2000::/3")
# Python counts some of these as global: the IETF's protocol assignments, and Azure's host agent.
_NOT_PUBLIC = (IPv4Network("192.0.0.0/24"), IPv4Network("168.63.129.16/32"))
_PRIVATE_DOMAINS = ("localhost", "local", "localdomain", "internal", "intranet", "lan", "home", "corp", "arpa", "svc")


def is_public(address: Address, own_subnets: Iterable[Subnet] = ()) -> bool:
    """Whether an address is public. The machine's `own_subnets` never are, even with global addresses."""
    if any(address in subnet for subnet in (*own_subnets, *_NOT_PUBLIC)):
        return False
    if isinstance(address, IPv6Address):
        translated = IPv4Address(address.packed[-4:]) if address in _NAT64 else None
        if embedded := address.ipv4_mapped or address.sixtofour or translated:
            return is_public(embedded, own_subnets)
        if address not in _IPV6_UNICAST or address.teredo:
            return False
    return address.is_global and not address.is_multicast


def own_subnets() -> list[Subnet]:
    """Return the subnets of the machine's interfaces. An IPv6 address from DHCP has no prefix, so its /64 is used."""
    subnets = []
    for entry in (each for entries in psutil.net_if_addrs().values() for each in entries):
        if entry.family in (socket.AF_INET, socket.AF_INET6):
            length = int(ipaddress.ip_address(entry.netmask)).bit_count() if entry.netmask else 128
            longest = 32 if entry.family == socket.AF_INET else 64
            subnets.append(ipaddress.ip_network((entry.address.partition("%")[0], min(length, longest)), strict=False))
    return subnets


def resolve(host: str) -> list[Address]:
    """Return the addresses of a host, or none if the name does not resolve."""
    try:
        found = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        return []
    return list(dict.fromkeys(ipaddress.ip_address(each[4][0]) for each in found))


def may_be_public(name: str) -> bool:
    """Guess whether a name that only the operator's proxy can resolve is public. A numeric name is an address."""
    *labels, last = name.rstrip(".").split(".")
    return bool(labels) and last[:1].isalpha() and last not in _PRIVATE_DOMAINS


def loopback_of(host: str) -> str | None:
    """Return the loopback address that a host name always means, or None if it is not loopback."""
    try:
        return host if ipaddress.ip_address(host).is_loopback else None
    except ValueError:
        return "127.0.0.1" if host == "localhost" else None
