"""Where a webhook may lead."""

import asyncio
import socket

import httpx2

from sentinel_gate.refusals import Refusal
from sentinel_gate.verify.sandbox.routes import is_public

_LONGEST_URL = 2000
_LOOK_UP_SECONDS = 10


class NoAddress(Refusal):
    pass


def parse_url(text: str) -> httpx2.URL:
    """No message quotes the URL, whose path can be a credential."""
    try:
        url = httpx2.URL(text.strip())
        usable = url.scheme in ("http", "https") and url.host and (url.port is None or 0 < url.port < 65_536)
    except (httpx2.InvalidURL, ValueError):
        usable = False
    if not usable or len(text) > _LONGEST_URL:
        raise Refusal(f"a webhook's URL starts with https:// or http://, and has at most {_LONGEST_URL:,} characters")
    if url.userinfo:
        raise Refusal("a webhook's URL takes no user name or password; the receiver checks the signature instead")
    return url


async def addresses_of(url: httpx2.URL, *, allow_private: bool) -> list[str]:
    """The caller connects to one of these, and not to the name, which could give another answer next time."""
    host = url.raw_host.decode()
    try:
        async with asyncio.timeout(_LOOK_UP_SECONDS):
            found = await asyncio.to_thread(socket.getaddrinfo, host, None, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        raise NoAddress(f"{host} has no address") from None
    addresses = list(dict.fromkeys(str(each[4][0]) for each in found))
    if not allow_private and not all(map(is_public, addresses)):
        raise Refusal(f"{host} has a private address; to allow it, set 'webhooks: {{allow_private: true}}'")
    return addresses
