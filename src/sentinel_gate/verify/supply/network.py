"""The supply chain's only way out of the machine."""

import os
import ssl
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from sentinel_gate import __version__
from sentinel_gate.errors import SentinelError
from sentinel_gate.verify.options import Options

if TYPE_CHECKING:
    import httpx2


def is_offline(options: Options) -> bool:
    return options.offline or os.environ.get("SENTINEL_OFFLINE", "").lower() not in ("", "0", "false", "no")


def open_client(certificates: str | None = None) -> "httpx2.Client":
    """`certificates` is a file of authorities to trust in place of the system's."""
    import httpx2

    from sentinel_gate.verify.supply.retries import PatientClient

    try:
        verify = ssl.create_default_context(cafile=certificates) if certificates else True
    except OSError as error:
        raise SentinelError(f"the certificates in {certificates} cannot be loaded: {error}") from error
    return PatientClient(
        verify=verify,
        timeout=httpx2.Timeout(30, connect=5),
        follow_redirects=True,
        headers={"User-Agent": f"sentinel/{__version__}"},
    )


def host_of(url: str) -> str:
    """For messages: the rest of an address may hold a credential."""
    return urlsplit(url).netloc.rpartition("@")[2]
