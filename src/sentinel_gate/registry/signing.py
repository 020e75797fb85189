"""Signed reports: an in-toto statement about the source's digest, in a DSSE envelope, signed with Ed25519."""

import base64
import hashlib
import json
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat, load_pem_public_key

from sentinel_gate.errors import SentinelError

if TYPE_CHECKING:
    from sentinel_gate.store.keyring import Keyring

PAYLOAD_TYPE = "application/vnd.in-toto+json"
STATEMENT_TYPE = "https://in-toto.io/Statement/v1"
PREDICATE_TYPE = "urn:sentinel-agent-gate:verification-report:1"


class NotGenuine(SentinelError):
    """A signed report that must not be believed."""


def private_key(keyring: "Keyring") -> Ed25519PrivateKey:
    return Ed25519PrivateKey.from_private_bytes(keyring.derive("reports"))


def key_id(key: Ed25519PublicKey) -> str:
    return hashlib.sha256(key.public_bytes_raw()).hexdigest()


def to_pem(key: Ed25519PublicKey) -> str:
    return key.public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo).decode()


def from_pem(text: str) -> Ed25519PublicKey:
    try:
        key = load_pem_public_key(text.encode())
    except (ValueError, UnsupportedAlgorithm):
        key = None
    if not isinstance(key, Ed25519PublicKey):
        raise SentinelError("the key is not an Ed25519 public key in PEM; get the registry's with: sentinel report key")
    return key


def sign(key: Ed25519PrivateKey, report: dict[str, Any]) -> dict[str, Any]:
    algorithm, _, digest = report["inputs"]["source_digest"].partition(":")
    statement = {
        "_type": STATEMENT_TYPE,
        "subject": [{"name": f"{report['agent_id']}@{report['version']}", "digest": {algorithm: digest}}],
        "predicateType": PREDICATE_TYPE,
        "predicate": {"signed_at": datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"), "report": report},
    }
    payload = json.dumps(statement, separators=(",", ":")).encode()
    signatures = [_signature(key, payload)]
    return {"payloadType": PAYLOAD_TYPE, "payload": base64.b64encode(payload).decode(), "signatures": signatures}


def countersign(envelope: str, former: Ed25519PublicKey, key: Ed25519PrivateKey) -> str | None:
    """With a signature by `key` before the others. None if it has one, or is not what `former` signed."""
    try:
        verify(envelope.encode(), former)
    except NotGenuine:
        return None
    document = json.loads(envelope)
    signature = _signature(key, _decoded(document["payload"]))
    if signature in document["signatures"]:
        return None
    return json.dumps(document | {"signatures": [signature, *document["signatures"]]})


def verify(envelope: bytes, key: Ed25519PublicKey, source_digest: str | None = None) -> dict[str, Any]:
    """The statement's predicate. Nothing of the payload is read before its signature has been checked."""
    try:
        document = json.loads(envelope)
        payload_type, payload = document["payloadType"], _decoded(document["payload"])
        signatures = [_decoded(each["sig"]) for each in document["signatures"]]
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise NotGenuine("it is not a DSSE envelope; get one with: sentinel report get AGENT --signed") from None
    if payload_type != PAYLOAD_TYPE:
        raise NotGenuine("its payload is not an in-toto statement")
    if not any(_holds(key, signature, payload) for signature in signatures):
        raise NotGenuine("it was altered, or was not signed with this key")
    statement = json.loads(payload)
    if (statement.get("_type"), statement.get("predicateType")) != (STATEMENT_TYPE, PREDICATE_TYPE):
        raise NotGenuine("it is signed, but is not a report in a form that this release knows")
    about = [f"{algorithm}:{digest}" for algorithm, digest in statement["subject"][0]["digest"].items()]
    if source_digest is not None and source_digest not in about:
        raise NotGenuine(f"it is about other source: {about[0]}, and this is {source_digest}")
    return dict(statement["predicate"])


def _signature(key: Ed25519PrivateKey, payload: bytes) -> dict[str, str]:
    return {"keyid": key_id(key.public_key()), "sig": base64.b64encode(key.sign(_signed(payload))).decode()}


def _signed(payload: bytes) -> bytes:
    """DSSE's pre-authentication encoding."""
    return b"DSSEv1 %d %b %d %b" % (len(PAYLOAD_TYPE), PAYLOAD_TYPE.encode(), len(payload), payload)


def _holds(key: Ed25519PublicKey, signature: bytes, payload: bytes) -> bool:
    try:
        key.verify(signature, _signed(payload))
    except InvalidSignature:
        return False
    return True


def _decoded(text: str) -> bytes:
    # DSSE allows both of base64's alphabets.
    return base64.b64decode(text.replace("-", "+").replace("_", "/"), validate=True)
