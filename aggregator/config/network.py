"""Parses COPYDESK_NETWORKS: which networks outgoing requests may reach."""

import re
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network

from django.core.exceptions import ImproperlyConfigured

IPAddress = IPv4Address | IPv6Address

_HOST_NAME = re.compile(r"([a-z0-9_-]+\.)*[a-z_][a-z0-9_-]*")
_NAT64 = IPv6Network("64:ff9b::/96")
_GLOBAL_UNICAST = IPv6Network("2000::/3")


def parse_ip_literal(host: str) -> IPAddress | None:
    """Return the IP address if the host is an IP literal, or None if it is a name."""
    try:
        return ip_address(host.strip("[]"))
    except ValueError:
        return None


def _unwrap_ipv4(address: IPAddress) -> IPAddress:
    """Return the IPv4 address inside a NAT64, IPv4-mapped or 6to4 address, since that is where a connection ends up."""
    if isinstance(address, IPv4Address):
        return address
    if address in _NAT64:
        return IPv4Address(int(address) & 0xFFFFFFFF)
    return address.ipv4_mapped or address.sixtofour or address


def is_public(address: IPAddress) -> bool:
    address = _unwrap_ipv4(address)
    if isinstance(address, IPv6Address) and address not in _GLOBAL_UNICAST:
        return False
    return address.is_global and not address.is_multicast


@dataclass(frozen=True)
class AllowedNetworks:
    public: bool = False
    ranges: tuple[IPv4Network | IPv6Network, ...] = ()
    names: frozenset[str] = frozenset()

    def lists(self, host: str) -> bool:
        """Whether the host name is listed. A listed name is allowed whatever IP address it resolves to."""
        return host.lower().rstrip(".") in self.names

    def may_look_up(self, host: str) -> bool:
        return self.public or self.lists(host)

    def allows(self, address: IPAddress) -> bool:
        inner = _unwrap_ipv4(address)
        return any(inner in network for network in self.ranges) or (self.public and is_public(address))


def parse_networks(text: str) -> AllowedNetworks:
    public, ranges, names = False, [], set()
    for word in re.findall(r"[^,\s]+", text.lower()) or ["public"]:
        if word == "public":
            public = True
        elif _HOST_NAME.fullmatch(word):
            names.add(word)
        else:
            try:
                ranges.append(ip_network(word, strict=False))
            except ValueError:
                raise ImproperlyConfigured(
                    f"COPYDESK_NETWORKS holds {word!r}. Give the word public, ranges and host names, "
                    "separated by commas, as in public,192.168.1.0/24,rsshub."
                ) from None
    return AllowedNetworks(public, tuple(ranges), frozenset(names))
