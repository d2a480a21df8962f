"""The address rule: nothing that a public host supplies may lead to a private address."""

import ipaddress
import socket
from functools import lru_cache

# IPv6 addresses that reach the IPv4 address in their last 32 bits: compatible, mapped, translated, NAT64.
_WRAPPERS = [ipaddress.IPv6Network(net) for net in ("::/96", "::ffff:0:0/96", "::ffff:0:0:0/96", "64:ff9b::/96")]
_LOCAL_NAT64 = ipaddress.IPv6Network("64:ff9b:1::/48")


@lru_cache(maxsize=4096)
def is_private(address: str) -> bool:
    """Whatever is not routed on the internet. Raises ValueError for a name."""
    ip = ipaddress.ip_address(address)
    if isinstance(ip, ipaddress.IPv6Address):
        if ip.is_site_local or ip in _LOCAL_NAT64:
            return True
        wrapped = any(ip in network for network in _WRAPPERS)
        ip = ipaddress.IPv4Address(ip.packed[-4:]) if wrapped else ip.sixtofour or ip
    return not ip.is_global or ip.is_multicast


def addresses_of(host: str) -> list[str]:
    try:
        return [str(found[4][0]) for found in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)]
    except (OSError, UnicodeError):
        return []


class Addresses:
    """Which hosts are public, by the addresses that they were reached at."""

    def __init__(self) -> None:
        self._public: dict[str, bool] = {}
        self._resolved: dict[str, list[bool]] = {}

    def reached(self, host: str, address: str) -> None:
        # Once public, always: a name that is pointed inwards later gains nothing by it.
        if not self._public.get(host):
            self._public[host] = not is_private(address)

    def may_be_public(self, host: str) -> bool:
        """Never waits for a name server: a name counts as public until it has been reached."""
        if host in self._public:
            return self._public[host]
        try:
            return not is_private(host)
        except ValueError:
            return host != "localhost"

    def is_public(self, host: str) -> bool:
        """A host that this process has not reached itself is looked up."""
        if host in self._public:
            return self._public[host]
        private = self._looked_up(host)
        return not private or not all(private)

    def resolves_privately(self, host: str) -> bool:
        """For a request through a proxy, which does not tell where it connects."""
        return any(self._looked_up(host))

    def _looked_up(self, host: str) -> list[bool]:
        if host not in self._resolved:
            self._resolved[host] = [is_private(address) for address in addresses_of(host)]
        return self._resolved[host]


class LentSocket(socket.socket):
    """For libcurl's open-socket callback: pycurl takes a copy of the descriptor, and drops this one unclosed."""

    def __del__(self) -> None:
        self.close()
