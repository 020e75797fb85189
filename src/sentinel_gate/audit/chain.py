"""The audit trail's hash chain and signed checkpoints, format 1.

A record's `hash` is the SHA-256 of the RFC 8785 form of all its other members, which include its `seq` and the hash
before it, `prev`. A checkpoint signs the last `seq` and `hash` with Ed25519. Two kinds of record are signed themselves:
the one in which a key hands over to the next, by both, and the one that tells of a restore.
"""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from sentinel_gate.errors import SentinelError
from sentinel_gate.kernel.canonical import Json, canonical

FORMAT = 1
GENESIS = "0" * 64
# The kind of record that the sealer writes when the chain that it is to extend does not end in its own signature.
TAMPERED = "audit.tampered"
KEY_ROTATED = "deployment.key_rotated"
RESTORED = "deployment.restored"


class Broken(SentinelError):
    def __init__(self, seq: int, cause: str) -> None:
        super().__init__(f"record {seq}: {cause}")
        self.seq = seq


@dataclass(frozen=True)
class Checkpoint:
    seq: int
    hash: str
    at: str
    public_key: str
    signature: str

    @classmethod
    def sign(cls, key: Ed25519PrivateKey, seq: int, hash: str, at: str) -> "Checkpoint":
        return cls(seq, hash, at, _public(key), key.sign(_signed(seq, hash, at)).hex())

    @classmethod
    def from_json(cls, line: Json) -> "Checkpoint":
        """Raises `ValueError` for anything but a checkpoint of a known format."""
        types = {"seq": int, "hash": str, "at": str, "public_key": str, "signature": str, "kind": str, "format": int}
        if not isinstance(line, dict) or {name: type(value) for name, value in line.items()} != types:
            raise ValueError("it is not a checkpoint")
        if (line["kind"], line["format"]) != ("checkpoint", FORMAT):
            raise ValueError(f"it is not a checkpoint of format {FORMAT}; a newer Sentinel may read it")
        return cls(line["seq"], line["hash"], line["at"], line["public_key"], line["signature"])

    def to_json(self) -> dict[str, Json]:
        return {"kind": "checkpoint", "format": FORMAT, **vars(self)}

    def signed_by(self, public_key: str) -> bool:
        return self.public_key == public_key and holds(
            public_key, self.signature, _signed(self.seq, self.hash, self.at)
        )


class Abandoned(Broken):
    """The trail is whole, but kept checkpoints show records that a restore, signed with its key, has given up."""

    def __init__(self, restore: dict[str, Json], checkpoints: list[Checkpoint]) -> None:
        super().__init__(
            restore["intact_to"] + 1,
            f"the database was restored from a backup at {restore['at']}, and kept checkpoints show records up to "
            f"{max(each.seq for each in checkpoints)} that were lost then. If that restore was meant, run: "
            "sentinel audit set-aside",
        )
        self.checkpoints = checkpoints


def seal(record: dict[str, Json], seq: int, prev: str) -> str:
    return hashlib.sha256(canonical({**record, "seq": seq, "prev": prev})).hexdigest()


def vouch(kind: str, detail: dict[str, Json], prev: str, keys: Iterable[Ed25519PrivateKey]) -> dict[str, Json]:
    """`detail`, signed for a record of that kind in one place of one trail: the place after the hash `prev`."""
    statement = _statement(kind, detail, prev)
    return {**detail, "signatures": {_public(key): key.sign(statement).hex() for key in keys}}


def vouchers(kind: str, detail: Json, prev: str) -> list[str]:
    """The keys that such a record names as its signers, the successor last. None of them, unless all have signed it."""
    try:
        keys = [detail["signer"], *([detail["successor"]] if kind == KEY_ROTATED else [])]
        statement = _statement(kind, {name: detail[name] for name in detail if name != "signatures"}, prev)
        return keys if all(holds(key, detail["signatures"][key], statement) for key in keys) else []
    except (KeyError, TypeError):
        return []


def lost_by(restore: dict[str, Json], checkpoint: Checkpoint) -> bool:
    """Whether the record of a restore explains why the trail no longer passes through a checkpoint."""
    return bool(restore["intact_to"] < checkpoint.seq and checkpoint.at < restore["at"])


class Verifier:
    """Checks a trail line by line, in constant memory. Each method raises `Broken` at the first bad record.

    `public_key` may be any key that has signed this trail: it vouches for the keys that it handed over to, and for the
    records that it took over. Without it, the trail is checked against the keys that it names itself, which shows that
    it is whole but not who wrote it.
    """

    def __init__(self, public_key: str | None = None, kept: Iterable[Checkpoint] = ()) -> None:
        self.seq = 0
        # The keys that have signed so far, oldest first. The last is the one in force.
        self.signers: list[str] = []
        self.checkpoint: Checkpoint | None = None
        self._expected = public_key
        self._hash = GENESIS
        self._restores: list[dict[str, Json]] = []
        # Kept checkpoints that the trail does not pass through. A later record may still tell of a restore.
        self._unmet: list[Checkpoint] = []
        self._kept: dict[int, list[Checkpoint]] = {}
        for checkpoint in kept:
            if not checkpoint.signed_by(checkpoint.public_key):
                raise Broken(checkpoint.seq, "the kept checkpoint is not signed by the expected key")
            self._kept.setdefault(checkpoint.seq, []).append(checkpoint)

    @property
    def public_key(self) -> str | None:
        return self.signers[-1] if self.signers else self._expected

    @property
    def _signed_to(self) -> int:
        return self.checkpoint.seq if self.checkpoint else 0

    def take(self, line: Json) -> None:
        try:
            if not isinstance(line, dict):
                raise Broken(self.seq + 1, "it is not a JSON object")
            if line.get("kind") == "checkpoint":
                self._take_checkpoint(line)
            else:
                self._take_record(line)
        except Broken:
            self._check_kept()
            raise

    def finish(self) -> None:
        self._unmet += (checkpoint for ahead in self._kept.values() for checkpoint in ahead)
        self._check_kept()
        if self._signed_to != self.seq or self.seq == 0:
            raise Broken(self.seq + 1, "the trail ends before it without a signed checkpoint: the tail was cut")
        if self._expected not in (None, *self.signers):
            raise Broken(self.seq, f"its checkpoint is not signed by the expected key {self._expected}")
        if self._unmet and (restore := self._restore_after(self._unmet[0])):
            raise Abandoned(restore, self._unmet)

    def _check_kept(self) -> None:
        unexplained = [checkpoint.seq for checkpoint in self._unmet if self._restore_after(checkpoint) is None]
        if unexplained and min(unexplained) <= self.seq:
            raise Broken(min(unexplained), "it differs from a kept checkpoint: the trail was rewritten at or before it")
        if unexplained:
            raise Broken(self.seq + 1, f"it is missing: a kept checkpoint shows records up to {max(unexplained)}")

    def _take_record(self, line: dict[str, Json]) -> None:
        seq = self.seq + 1
        if line.get("seq") != seq or isinstance(line["seq"], bool):
            raise Broken(seq, f"it is missing or out of order: found record {line.get('seq')} in its place")
        record = {name: value for name, value in line.items() if name != "hash"}
        if line.get("prev") != self._hash or line.get("hash") != seal(record, seq, self._hash):
            raise Broken(seq, "it was altered: its content does not match its seal")
        if line.get("kind") == TAMPERED:
            raise Broken(seq, "the server found that the records before it had been cut or rewritten")
        if line.get("kind") in (KEY_ROTATED, RESTORED):
            self._take_signed(seq, line["kind"], line.get("detail"))
        self.seq, self._hash = seq, line["hash"]
        for checkpoint in self._kept.pop(seq, ()):
            if checkpoint.hash != self._hash:
                self._unmet.append(checkpoint)
            elif not self._in_force(checkpoint.public_key):
                raise Broken(seq, "the kept checkpoint is not signed by the expected key")

    def _take_signed(self, seq: int, kind: str, detail: Json) -> None:
        """Anyone who can write to the database can have a record sealed, so these count only by their signatures."""
        keys = vouchers(kind, detail, self._hash)
        if not (keys and self._in_force(keys[0])):
            raise Broken(seq, f"it is a {kind} record that the key in force did not sign")
        if kind == KEY_ROTATED:
            self.signers.append(keys[1])
        elif isinstance(detail.get("intact_to"), int) and isinstance(detail.get("at"), str):
            self._restores.append(detail)

    def _in_force(self, public_key: str) -> bool:
        """The first key that is met is taken on trust here. `finish` looks for the expected one among them all."""
        self.signers = self.signers or [public_key]
        return public_key == self.signers[-1]

    def _restore_after(self, checkpoint: Checkpoint) -> dict[str, Json] | None:
        return next((restore for restore in self._restores if lost_by(restore, checkpoint)), None)

    def _take_checkpoint(self, line: dict[str, Json]) -> None:
        try:
            checkpoint = Checkpoint.from_json(line)
        except ValueError as error:
            raise Broken(self.seq, f"the line after it is damaged: {error}") from None
        if checkpoint.seq > self.seq:
            raise Broken(self.seq + 1, f"it is missing: the checkpoint covers records up to {checkpoint.seq}")
        if not (self._in_force(checkpoint.public_key) and checkpoint.signed_by(checkpoint.public_key)):
            raise Broken(checkpoint.seq, f"its checkpoint is not signed by the expected key {self.public_key}")
        if (checkpoint.seq, checkpoint.hash) != (self.seq, self._hash):
            raise Broken(self._signed_to + 1, f"it or a later record up to {self.seq} is not what was signed")
        self.checkpoint = checkpoint


def _signed(seq: int, hash: str, at: str) -> bytes:
    return canonical({"type": "sentinel-audit-checkpoint", "format": FORMAT, "seq": seq, "hash": hash, "at": at})


def _statement(kind: str, detail: dict[str, Json], prev: str) -> bytes:
    return canonical({"type": "sentinel-audit-record", "format": FORMAT, "kind": kind, "detail": detail, "prev": prev})


def _public(key: Ed25519PrivateKey) -> str:
    return key.public_key().public_bytes_raw().hex()


def holds(public_key: str, signature: str, message: bytes) -> bool:
    try:
        Ed25519PublicKey.from_public_bytes(bytes.fromhex(public_key)).verify(bytes.fromhex(signature), message)
    except (InvalidSignature, ValueError):
        return False
    return True
