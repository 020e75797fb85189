"""Where a sandbox's traffic may go. Decided on the host, from the operator's options and the declared hosts."""

import ipaddress
import socket
import ssl
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from urllib.parse import SplitResult, urlsplit

from sentinel_gate.errors import SentinelError

LOOPBACK_NAMES = ("localhost", "127.0.0.1")
_CONNECT_SECONDS = 10
_NEVER_REAL = (".example", ".invalid")


class Unreachable(SentinelError):
    """A host that is allowed, but was not connected to."""


@dataclass(frozen=True)
class Routes:
    hosts: tuple[str, ...] = ()
    """`host`, `*.host` or `host:port`, in lower case. An operator can also give `*`, for any name."""
    stubs: Mapping[str, str] = field(default_factory=dict)
    allow_private: bool = False
    offline: bool = False
    logins: Mapping[str, str] = field(default_factory=dict, repr=False)
    """By a stub's `host:port`: an `Authorization` header that the gateway adds to downloads."""
    stand_in: str | None = None
    """A made-up domain. A request to it is recorded like any that is blocked, but gets a small page."""

    def allows(self, host: str, port: int | None = None) -> bool:
        """Without a port: whether it may be reached on any."""
        for entry in self.hosts:
            name, _, only_port = entry.partition(":")
            same = name == host or (name in LOOPBACK_NAMES and host in LOOPBACK_NAMES)
            same |= name == "*" and host not in LOOPBACK_NAMES
            if (same or (name.startswith("*.") and host.endswith(name[1:]))) and (
                port is None or not only_port or int(only_port) == port
            ):
                return True
        return False

    @property
    def loopback_ports(self) -> list[int]:
        """Ports of the machine's own loopback address that are declared, each by its number."""
        entries = (entry.partition(":") for entry in self.hosts)
        return [int(port) for name, _, port in entries if name in LOOPBACK_NAMES and port and 0 < int(port) < 2**16]

    def stub(self, host: str, port: int) -> SplitResult | None:
        keys = _keys(host, port) + [key for key in self.stubs if key.startswith("*.") and host.endswith(key[1:])]
        return next((parse_stub(key, self.stubs[key]) for key in keys if key in self.stubs), None)

    def login(self, host: str, port: int) -> str | None:
        return next((self.logins[key] for key in _keys(host, port) if key in self.logins), None)

    def connect(self, host: str, port: int) -> socket.socket:
        if stub := self.stub(host, port):
            return connect_to_url(stub, allow_private=True)
        if self.offline and host not in LOOPBACK_NAMES:
            raise Unreachable(f"{host} was not contacted, as the run is offline")
        return connect(host, port, allow_private=self.allow_private)


def _keys(host: str, port: int) -> list[str]:
    names = LOOPBACK_NAMES if host in LOOPBACK_NAMES else (host,)
    return [key for name in names for key in (f"{name}:{port}", name)]


def parse_stub(host: str, url: str) -> SplitResult:
    with suppress(ValueError):
        parts = urlsplit(url)
        plain = parts.path in ("", "/") and not parts.query and not parts.username
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and plain:
            return parts
    raise SentinelError(
        f"the stub for {host} should be a server's address with no path, such as http://127.0.0.1:8080; "
        "the agent's own paths are passed on"
    )


def port_of(url: SplitResult) -> int:
    return url.port or (443 if url.scheme == "https" else 80)


def connect_to_url(url: SplitResult, *, allow_private: bool) -> socket.socket:
    connection = connect(url.hostname or "", port_of(url), allow_private=allow_private)
    if url.scheme != "https":
        return connection
    try:
        return ssl.create_default_context().wrap_socket(connection, server_hostname=url.hostname)
    except OSError as error:
        raise Unreachable(f"TLS with {url.hostname} failed: {error}") from error


def connect(host: str, port: int, *, allow_private: bool) -> socket.socket:
    """Connects to the very address that was checked, so that a second look-up cannot give another."""
    failure = "it has no address"
    for address in resolve(host, allow_private=allow_private):
        try:
            return socket.create_connection((address, port), _CONNECT_SECONDS)
        except OSError as error:
            failure = error.strerror or "it timed out"
    raise Unreachable(f"{host}:{port} could not be reached ({failure})")


def resolve(host: str, *, allow_private: bool) -> list[str]:
    addresses: list[str] = []
    if not host.endswith(_NEVER_REAL):
        with suppress(OSError, UnicodeError):
            addresses = [str(found[4][0]) for found in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)]
    if not addresses:
        raise Unreachable(f"{host} has no address")
    if not allow_private and not all(map(is_public, addresses)):
        raise Unreachable(f"{host} has a private address, which is refused without --allow-private")
    return addresses


def is_public(text: str) -> bool:
    address = ipaddress.ip_address(text)
    if isinstance(address, ipaddress.IPv6Address):
        if address in ipaddress.IPv6Network("64:ff9b::/96"):  # NAT64
            address = ipaddress.IPv4Address(address.packed[-4:])
        else:
            address = address.ipv4_mapped or address.sixtofour or address
    return address.is_global and not address.is_multicast
