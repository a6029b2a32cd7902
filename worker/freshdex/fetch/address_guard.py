"""The address guard: a name is resolved once, vetted, and that very address is dialled."""

import socket
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from freshdex.background import in_background
from freshdex.errors import PageError
from freshdex.fetch.deadline import Deadline
from freshdex.reasons import Reason

_GLOBAL_UNICAST = ip_network("2000::/3")
_NAT64 = ip_network("64:ff9b::/96")
# `is_global` passes the first in some Python releases. The second is Azure's host agent.
_NOT_PUBLIC = (ip_network("192.0.0.0/24"), ip_network("168.63.129.16/32"))
_NEXT_ADDRESS_SECONDS = 3


@dataclass(frozen=True, slots=True)
class Permission:
    """The addresses that a source may reach besides the public ones."""

    allow_private: bool = False
    trusted_hosts: frozenset[str] = frozenset()

    def covers(self, host: str) -> bool:
        return self.allow_private or not self.trusted_hosts.isdisjoint((host, f"[{host}]"))


ANYWHERE = Permission(allow_private=True)  # for a server that the operator named in the settings


def is_public(address: IPv4Address | IPv6Address) -> bool:
    if isinstance(address, IPv6Address):
        if address in _NAT64:
            return is_public(IPv4Address(address.packed[-4:]))
        if wrapped := address.ipv4_mapped or address.sixtofour:
            return is_public(wrapped)
        return address in _GLOBAL_UNICAST and address.is_global
    listed = any(address in network for network in _NOT_PUBLIC)
    return address.is_global and not address.is_multicast and not listed


def vet(host: str, permission: Permission, deadline: Deadline) -> list[str]:
    """Resolve `host` and return its addresses. Raises if any one of them is not allowed."""
    addresses = _addresses(host, deadline)
    if not permission.covers(host):
        for address in addresses:
            if not is_public(ip_address(address)):
                subject = host if host == address else f"{host} resolves to {address}, which"
                raise PageError(Reason.PRIVATE_ADDRESS, f"{subject} is not a public address")
    return addresses


def vet_for_proxy(host: str, permission: Permission, deadline: Deadline) -> None:
    """Check a host that a proxy will connect to. The proxy may resolve it to another address."""
    if not permission.covers(host):  # else it need not resolve here at all
        vet(host, permission, deadline)


def connect(host: str, port: int, permission: Permission, deadline: Deadline) -> socket.socket:
    *others, last = vet(host, permission, deadline)
    for address in others:
        # A dead address, often one for IPv6, must leave time for the next.
        with suppress(OSError):
            return dial(address, port, min(deadline.remaining() / 2, _NEXT_ADDRESS_SECONDS))
    try:
        return dial(last, port, deadline.remaining())
    except TimeoutError as error:
        raise deadline.missed() from error
    except OSError as error:
        detail = f"cannot connect to {host} on port {port}: {error.strerror or error}"
        raise PageError(Reason.CONNECTION_FAILED, detail) from error


def resolve(host: str) -> list[str]:
    found = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
    return list(dict.fromkeys(str(address[0]) for *_, address in found))


def dial(address: str, port: int, timeout: float) -> socket.socket:
    connection = socket.create_connection((address, port), timeout)
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return connection


def _addresses(host: str, deadline: Deadline) -> list[str]:
    with suppress(ValueError):
        return [str(ip_address(host))]

    try:  # the system's resolver takes no timeout
        return in_background(lambda: resolve(host)).result(deadline.remaining())
    except TimeoutError as error:
        raise deadline.missed() from error
    except (OSError, UnicodeError) as error:
        raise PageError(Reason.CONNECTION_FAILED, f"cannot resolve {host}: {error}") from error
