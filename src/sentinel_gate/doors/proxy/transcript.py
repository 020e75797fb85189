"""Fingerprints of a request's history: of each piece, and of everything up to each place in it."""

import hashlib
from collections.abc import Sequence
from functools import cached_property

from sentinel_gate.doors.proxy.apis.model import Answer, Entry, Prompt, Said, Speech, Spoken
from sentinel_gate.kernel.events import Provenance, User
from sentinel_gate.store.keyring import Keyring

# A shorter text, such as "Done.", could have been written in any conversation.
_TELLING_LENGTH = 32


class Transcript:
    """Hashing is the only work done here for every piece. Only what goes to the database is keyed, on demand."""

    def __init__(self, keyring: Keyring, agent: str, user: User | None, provider: str, prompt: Prompt) -> None:
        self.entries = entries = prompt.entries
        self.owner = keyring.fingerprint("proxy owner", agent, user.id if user else None)
        self._keyring = keyring
        self._provider = provider
        self._digests = [_digest(entry) for entry in entries]
        # System text is no link of the chain: many applications rewrite it, with the time, for every request.
        self._chain = [_hash("previous", prompt.previous)]
        self.system_at: list[int] = []
        for position, (entry, digest) in enumerate(zip(entries, self._digests, strict=True)):
            link = self._chain[-1]
            if is_system(entry):
                self.system_at.append(position)
            else:
                link = hashlib.sha256((link + digest).encode()).hexdigest()
            self._chain.append(link)

    @cached_property
    def turns(self) -> list[range]:
        """Where the assistant's turns are, the latest first."""
        found: list[range] = []
        for position in reversed(range(len(self.entries))):
            if isinstance(self.entries[position], Spoken):
                joins = bool(found) and found[-1].start == position + 1
                found.append(range(position, found.pop().stop if joins else position + 1))
        return found

    def spoken(self, turn: range) -> list[Spoken]:
        return [entry for entry in self.entries[turn.start : turn.stop] if isinstance(entry, Spoken)]

    def piece(self, position: int) -> bytes:
        return self._key("piece", self._digests[position])

    def piece_of(self, spoken: Spoken) -> bytes:
        return self._key("piece", _digest(spoken))

    def place(self, position: int) -> bytes:
        """Everything before `position`."""
        return self._key("place", self._chain[position])

    def system(self, position: int) -> bytes:
        """The system text before `position`."""
        return self._key("system", _hash(*(self._digests[at] for at in self.system_at if at < position)))

    def reply(self, position: int, turn: Sequence[Spoken]) -> bytes:
        """A turn, with everything before it."""
        return self._key("reply", self._chain[position], _gist(turn))

    def exchange(self, position: int, turn: Sequence[Spoken]) -> bytes:
        """A turn, with only the piece that it answered: this outlasts the trimming of older history."""
        answered = next((at for at in reversed(range(position)) if not is_system(self.entries[at])), None)
        return self._key("exchange", "" if answered is None else self._digests[answered], _gist(turn))

    def stored(self, id: str) -> bytes:
        return self._key("stored", self._provider, id)

    def call_id(self, id: str) -> bytes:
        return self._key("call id", id)

    def withholding(self, id: str) -> bytes:
        return self._key("withholding", id)

    def result(self, position: int) -> bytes:
        """A result just as it was reported."""
        return self._key("result", self._digests[position])

    def details_marked(self) -> bytes:
        """Says of a conversation that it has a mark for each `Speech.DETAIL` in it. Earlier releases made none."""
        return self._key("details marked")

    def _key(self, purpose: str, *parts: str) -> bytes:
        return self._keyring.fingerprint(f"proxy {purpose}", *parts)


def is_system(entry: Entry) -> bool:
    return isinstance(entry, Said) and entry.message.provenance is Provenance.SYSTEM


def is_telling(spoken: Spoken) -> bool:
    return spoken.kind in (Speech.CALL, Speech.REFERENCE) or len(spoken.identity) >= _TELLING_LENGTH


def as_one_text(turn: Sequence[Spoken]) -> list[Spoken]:
    """A turn as an application sends it that keeps a reply as one string: without its reasoning, or with it."""
    return [_joined(turn, Speech.TEXT), _joined(turn, Speech.TEXT, Speech.ASIDE)]


def _joined(turn: Sequence[Spoken], *kinds: Speech) -> Spoken:
    return Spoken(Speech.TEXT, "".join(piece.identity for piece in turn if piece.kind in kinds))


def _gist(turn: Sequence[Spoken]) -> str:
    """What no application leaves out of a turn: its calls or, with none, its text."""
    calls = sorted(piece.identity for piece in turn if piece.kind is Speech.CALL)
    return _hash(*calls) if calls else _digest(_joined(turn, Speech.TEXT))


def _digest(entry: Entry) -> str:
    if isinstance(entry, Said):
        return _hash(
            entry.message.provenance, entry.identity, entry.message.text if entry.words is None else entry.words
        )
    if isinstance(entry, Answer):
        return _hash("result", entry.call_id, str(entry.failed), entry.identity)
    return _hash(Speech.TEXT if entry.kind in (Speech.ASIDE, Speech.DETAIL) else entry.kind, entry.identity)


def _hash(*parts: str) -> str:
    framed = "".join([f"{len(part)}:{part}" for part in parts])
    return hashlib.sha256(framed.encode(errors="surrogatepass")).hexdigest()
