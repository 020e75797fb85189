"""Finds the conversation that a request continues, and how much of its history that conversation has read."""

from dataclasses import dataclass, field

from sentinel_gate.doors.proxy.apis.model import Owed
from sentinel_gate.doors.proxy.asking import Asked
from sentinel_gate.doors.proxy.memory import owed_by
from sentinel_gate.doors.proxy.transcript import Transcript, is_telling
from sentinel_gate.enforce.gate import Gate
from sentinel_gate.store.keyring import Keyring
from sentinel_gate.store.proxy import Kept, Mark, ProxyStore, Reply

# How far back to look for a turn of ours in a history that was trimmed or edited.
_TURNS_SEARCHED = 8


@dataclass(frozen=True)
class Thread:
    """Where a request stands. With no `conversation`, it starts one."""

    conversation: str | None = None
    # The positions of the pieces that the conversation may not have read.
    unread: list[int] = field(default_factory=list)
    # What the conversation knows of those pieces.
    marks: dict[bytes, Mark] = field(default_factory=dict)
    # The history is not the one that its last assistant turn was written for.
    rewritten: bool = False
    # The model will read history that is neither in the request nor known to the conversation.
    unseen: bool = False
    owed: list[Owed] = field(default_factory=list)


async def find(gate: Gate, store: ProxyStore, keyring: Keyring, asked: Asked) -> Thread:
    caller, prompt, transcript = asked.caller, asked.prompt, asked.transcript
    everything = list(range(len(transcript.entries)))
    conversation = await gate.intake.join(caller.agent, caller.name, caller.user, ()) if caller.name else None
    if conversation is None and not prompt.previous and not transcript.turns:
        return Thread(unread=everything)

    stored = intact = None
    if prompt.previous:
        stored = await _reply(store, transcript, conversation, transcript.stored(prompt.previous), 0)
        conversation = stored.conversation if stored else conversation
    if transcript.turns:
        last = transcript.turns[0]
        fingerprint = transcript.reply(last.start, transcript.spoken(last))
        intact = await _reply(store, transcript, conversation, fingerprint, last.start)
        conversation = intact.conversation if intact else conversation or await _by_pieces(store, transcript)
    unread = everything
    if intact:
        start = transcript.turns[0].start
        unread = [position for position in transcript.system_at if position < start] + everything[start:]
    marks = await store.marks(conversation, map(transcript.piece, unread)) if conversation else {}

    return Thread(
        conversation,
        unread,
        marks,
        rewritten=bool(transcript.turns) and not intact,
        unseen=prompt.shared or (bool(prompt.previous) and not stored),
        owed=owed_by(keyring, stored) if stored else [],
    )


async def _reply(
    store: ProxyStore, transcript: Transcript, conversation: str | None, fingerprint: bytes, position: int
) -> Kept | None:
    if conversation:
        return await store.reply_in(conversation, fingerprint)
    request = transcript.place(len(transcript.entries))
    return await store.claim_reply(
        Reply(fingerprint, transcript.owner, transcript.system(position), continued_by=request)
    )


async def _by_pieces(store: ProxyStore, transcript: Transcript) -> str | None:
    wanted = []
    for turn in transcript.turns[:_TURNS_SEARCHED]:
        spoken = transcript.spoken(turn)
        wanted.append(transcript.exchange(turn.start, spoken))
        wanted += (transcript.piece_of(piece) for piece in spoken if is_telling(piece))
    return await store.only_holder(transcript.owner, wanted)
