"""The keys that are derived from the deployment's secret key: one for each purpose."""

import hmac
import json
import secrets
from collections.abc import Callable
from dataclasses import dataclass, field

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from pydantic_core import PydanticSerializationError, to_json

from sentinel_gate.errors import SentinelError
from sentinel_gate.kernel.canonical import Json
from sentinel_gate.refusals import Unavailable
from sentinel_gate.store import audit, presence, secret_key
from sentinel_gate.store.database import Connection, Row, one, only

# The first byte of everything encrypted, so that the scheme can change.
_SCHEME = b"\x01"
_SALT, _NONCE = 16, bytes(12)
# Fingerprints that are only ever written down, so they can follow the present key. Rows are found by all the others,
# from values that are not stored, so those cannot be made anew, and keep their key through every rotation.
_ONLY_RECORDED = ("content", "configuration", "digest")
_INHERITANCE_VERSION, _INHERITANCE_PLACE = 1, "deployment/inheritance"


class WrongKey(SentinelError):
    def __init__(self) -> None:
        super().__init__(
            "the secret key does not fit this database. Set SENTINEL_SECRET_KEY to the key that it was first used "
            "with, or last rotated to: if none was set then, that is the file secret.key in that server's SENTINEL_HOME"
        )


@dataclass(frozen=True)
class Inheritance:
    """What a secret key takes over from those before it."""

    # In hex: the key of the fingerprints that rows are found by.
    lookups: str = field(repr=False)
    # Their public keys, oldest first.
    signers: list[str]
    # The last one itself, for as long as any content is still encrypted with it.
    retiring: str | None = field(repr=False)


class Keyring:
    def __init__(self, secret: str, inheritance: Inheritance | None = None, era: str = "") -> None:
        self.secret = secret
        self.signing = Ed25519PrivateKey.from_private_bytes(self.derive("checkpoints"))
        self.public_key = self.signing.public_key().public_bytes_raw().hex()
        fingerprints = self.derive("fingerprints")
        self.inheritance = inheritance or Inheritance(fingerprints.hex(), [], None)
        self.retiring: Keyring | None = Keyring(self.inheritance.retiring) if self.inheritance.retiring else None
        self.admission = presence.admission(self.public_key, era)
        self._content = _keyed(self.derive("content"))
        self._lookups = _keyed(bytes.fromhex(self.inheritance.lookups))
        self._recorded = dict.fromkeys(_ONLY_RECORDED, _keyed(fingerprints))

    def derive(self, purpose: str) -> bytes:
        """A key that changes with each rotation."""
        return HKDF(SHA256(), 32, b"sentinel", purpose.encode()).derive(self.secret.encode())

    def fingerprint(self, purpose: str, *parts: str | None) -> bytes:
        """A keyed digest: it can be compared, but not guessed at without the key.

        It outlives a rotation, so it must never be what lets anyone in: for that, `derive` a key.
        """
        return self._recorded.get(purpose, self._lookups)(json.dumps([purpose, *parts]).encode())

    def encrypt(self, value: Json, place: str) -> bytes:
        """Encrypt `value` for one `place`, so that it cannot be moved to another row."""
        try:
            plain = to_json(value)
        except PydanticSerializationError:
            # A lone surrogate, which only the slower encoder lets through.
            plain = json.dumps(value, ensure_ascii=False).encode(errors="surrogatepass")
        return self._encrypt_bytes(plain, place)

    def decrypt(self, sealed: bytes, place: str) -> Json:
        plain = self._decrypt_bytes(sealed, place) or (self.retiring and self.retiring._decrypt_bytes(sealed, place))
        if not plain:
            raise Unavailable(f"the stored content of {place} was altered, and cannot be read")
        return json.loads(plain.decode(errors="surrogatepass"))

    def reencrypt(self, sealed: bytes, place: str) -> bytes | None:
        """The same content under this key. None unless it is the retiring key's."""
        plain = self.retiring and self.retiring._decrypt_bytes(sealed, place)
        return self._encrypt_bytes(plain, place) if plain else None

    def sealed_inheritance(self) -> bytes:
        return self.encrypt({"version": _INHERITANCE_VERSION, **vars(self.inheritance)}, _INHERITANCE_PLACE)

    def _encrypt_bytes(self, plain: bytes, place: str) -> bytes:
        salt = secrets.token_bytes(_SALT)
        return _SCHEME + salt + self._cipher(salt).encrypt(_NONCE, plain, place.encode())

    def _decrypt_bytes(self, sealed: bytes, place: str) -> bytes | None:
        try:
            return self._cipher(sealed[1 : 1 + _SALT]).decrypt(_NONCE, sealed[1 + _SALT :], place.encode())
        except InvalidTag:
            return None

    def _cipher(self, salt: bytes) -> AESGCM:
        # A key for each message, so that no count of messages brings random nonces near a collision.
        return AESGCM(self._content(salt))


def _keyed(key: bytes) -> Callable[[bytes], bytes]:
    """HMAC-SHA-256. Setting up the key is most of its cost, so that is done once."""
    prepared = hmac.new(key, digestmod="sha256")

    def digest(message: bytes) -> bytes:
        mac = prepared.copy()
        mac.update(message)
        return mac.digest()

    return digest


def existing_keyring() -> Keyring | None:
    """This machine's, without the database: good for its public key alone."""
    secret = secret_key.current()
    return Keyring(secret) if secret else None


def fitting(secret: str | None, deployment: Row) -> Keyring | None:
    """The keyring, if `secret` is that of the row of `deployment`, which may be from before any migration of it."""
    if secret is None or (bare := Keyring(secret)).public_key != deployment["public_key"]:
        return None
    inheritance = None
    if sealed := deployment.get("sealed_inheritance"):
        stored = bare.decrypt(sealed, _INHERITANCE_PLACE)
        inheritance = Inheritance(stored["lookups"], stored["signers"], stored["retiring"])
    return Keyring(secret, inheritance, str(deployment.get("era", "")))


async def open_keyring(connection: Connection) -> Keyring:
    """The keyring that fits this database. A new database takes the key that it is first opened with.

    The key is not rotated for as long as `connection` lasts.
    """
    await presence.join(connection)
    deployment = await one(connection, "SELECT * FROM deployment") or await _found(connection)
    if keyring := fitting(secret_key.current(), deployment):
        return keyring
    # A rotation or a restore was cut short between its commit and putting its key in place.
    if fitting(secret_key.proposed(), deployment):
        secret_key.adopt()
    if keyring := fitting(secret_key.current(), deployment):
        return keyring
    raise WrongKey


async def _found(connection: Connection) -> Row:
    public_key = Keyring(secret_key.current() or secret_key.generate()).public_key
    async with connection.transaction():
        first = "INSERT INTO deployment (public_key) VALUES (%s) ON CONFLICT DO NOTHING"
        if (await connection.execute(first, (public_key,))).rowcount:
            await audit.append(connection, audit.Record("deployment.created", detail={"signer": public_key}))
    return await only(connection, "SELECT * FROM deployment")
