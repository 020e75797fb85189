"""Tells a tool who is asking, in a short-lived JWT that it can check against the gate's published key."""

import time
from functools import cached_property
from typing import TYPE_CHECKING

from cryptography.hazmat.primitives.asymmetric import ec

from sentinel_gate.kernel.canonical import Json
from sentinel_gate.kernel.events import User
from sentinel_gate.store.keyring import Keyring

if TYPE_CHECKING:
    from joserfc.jwk import ECKey

HEADER = "Sentinel-Identity"
META = "sentinel/identity"
_ALGORITHM = "ES256"
_SECONDS = 60


class Identities:
    def __init__(self, keyring: Keyring, issuer: str) -> None:
        self._keyring = keyring
        self._issuer = issuer

    @cached_property
    def _key(self) -> "ECKey":
        # Imported here, as few deployments need it.
        from joserfc.jwk import ECKey

        curve = ec.SECP256R1()
        number = int.from_bytes(self._keyring.derive("identities")) % (curve.group_order - 1) + 1
        key = ECKey.import_key(ec.derive_private_key(number, curve))
        key.ensure_kid()
        return key

    def key_set(self) -> dict[str, Json]:
        return {"keys": [self._key.as_dict(private=False, alg=_ALGORITHM, use="sig")]}

    def token(self, audience: str, agent: str, user: User | None, **call: str) -> str:
        """It has no `sub` if the conversation has no end user."""
        from joserfc import jwt

        now = int(time.time())
        claims = {"iss": self._issuer, "aud": audience, "iat": now, "exp": now + _SECONDS, "agent": agent, **call}
        who = {"sub": user.id, "roles": list(user.roles)} if user else {}
        return jwt.encode({"alg": _ALGORITHM, "kid": self._key.kid}, claims | who, self._key)
