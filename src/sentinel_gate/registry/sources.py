"""Source is stored encrypted: it is the publisher's, and can hold the very credentials that verification looks for."""

import secrets
from functools import partial

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from sentinel_gate.errors import SentinelError
from sentinel_gate.host.tasks import compute
from sentinel_gate.refusals import Gone
from sentinel_gate.registry.context import RegistryContext
from sentinel_gate.store.keyring import Keyring
from sentinel_gate.store.registry import agents

# The first byte, so that the scheme can change.
_SCHEME = b"\x01"
_NONCE = 12


class Altered(SentinelError):
    pass


class Expired(Gone):
    pass


def seal(keyring: Keyring, archive: bytes, agent_id: str, version: str) -> bytes:
    nonce = secrets.token_bytes(_NONCE)
    return _SCHEME + nonce + _cipher(keyring).encrypt(nonce, archive, f"{agent_id} {version}".encode())


def reseal(keyring: Keyring, sealed: bytes, agent_id: str, version: str) -> bytes | None:
    """The same source under this key. None unless it is the retiring key's."""
    archive = _open(keyring.retiring, sealed, agent_id, version)
    return None if archive is None else seal(keyring, archive, agent_id, version)


async def fetch(registry: RegistryContext, number: int, agent_id: str, version: str) -> bytes:
    async with registry.database.connection() as connection:
        sealed = await agents.sealed_archive(connection, number)
    if not sealed:
        raise Expired(f"the source of {agent_id} {version} has expired (retention.superseded_days)")
    for keyring in (registry.keyring, registry.keyring.retiring):
        if (archive := await compute(len(sealed), partial(_open, keyring, sealed, agent_id, version))) is not None:
            return archive
    raise Altered(f"the stored source of {agent_id} {version} was altered, and cannot be read")


def _open(keyring: Keyring | None, sealed: bytes, agent_id: str, version: str) -> bytes | None:
    nonce, body = sealed[1 : 1 + _NONCE], memoryview(sealed)[1 + _NONCE :]
    try:
        return _cipher(keyring).decrypt(nonce, body, f"{agent_id} {version}".encode()) if keyring else None
    except (InvalidTag, ValueError):
        return None


def _cipher(keyring: Keyring) -> AESGCM:
    return AESGCM(keyring.derive("sources"))
