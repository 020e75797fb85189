"""Tells where a summary may stand: a model's own account of what it read, sent back as system or user text."""

from enum import Enum, auto

from sentinel_gate.doors.proxy.apis.model import Entry, Said
from sentinel_gate.doors.proxy.continuity import Thread
from sentinel_gate.doors.proxy.transcript import Transcript, is_system
from sentinel_gate.enforce.outcomes import attempt_of
from sentinel_gate.enforce.parts import Parts
from sentinel_gate.gate.assembly import Gate
from sentinel_gate.kernel.credentials import credentials_in
from sentinel_gate.kernel.events import Message, Provenance
from sentinel_gate.store import calls, conversations, proxy

_REWRITTEN = "text put into earlier history after the conversation read untrusted content"
_NEW_SYSTEM = "system text that came after the conversation read untrusted content"


class Exposure(Enum):
    TAINTED = auto()
    # The application may have an untrusted result that it has not shown, or may yet show a harmless one.
    RESULT_OUTSTANDING = auto()


async def suspects(parts: Parts, thread: Thread, transcript: Transcript, new: set[int]) -> set[int]:
    """Those of the `new` pieces that vouch for nothing if the conversation has read untrusted content."""
    entries, before = transcript.entries, _rewritten_before(thread, transcript)
    found = {at for at in new if at < before and _is_users(entries[at])}
    if thread.conversation and (system := new.intersection(transcript.system_at)):
        async with parts.database.connection() as connection:
            # A conversation's first system text stays trusted, even if another door has tainted it already.
            found |= system if await proxy.has_marks(connection, thread.conversation) else set()
    return found


async def exposure(gate: Gate, agent: str, conversation: str) -> Exposure | None:
    if gate.intake.is_as_bad_as(agent, conversation, Message(Provenance.UNTRUSTED_CONTEXT, "")):
        return Exposure.TAINTED
    async with gate.parts.database.connection() as connection:
        # In this order, so that a result that arrives in between is seen one way or the other.
        awaited = await proxy.calls_awaited(connection, conversation)
        row = await conversations.get(connection, conversation)
        if row is None or row.tainted:
            return Exposure.TAINTED
        for id in awaited:
            call = await calls.get(connection, id)
            if call is None or not (await attempt_of(connection, gate.parts.keyring, call)).trust.whole:
                return Exposure.RESULT_OUTSTANDING
    return None


def distrusted(said: Said, exposure: Exposure) -> Message:
    if not is_system(said):
        return Message(Provenance.UNTRUSTED_CONTEXT, said.message.text, source=_REWRITTEN)
    # System text is instructions by nature, so the detector would flag it. It is enough that it vouches for nothing.
    if exposure is Exposure.RESULT_OUTSTANDING:
        return Message(Provenance.SYSTEM, "", source=_NEW_SYSTEM)
    # Its credentials alone are kept, so that they are masked in later calls.
    credentials = "\n".join(f'password="{found}"' for found in credentials_in(said.message.text))
    return Message(Provenance.UNTRUSTED_CONTEXT, credentials, source=_NEW_SYSTEM)


def _rewritten_before(thread: Thread, transcript: Transcript) -> int:
    """Where the latest turn starts that is the conversation's own, or that the user has answered.

    What the user said last is spared: after it may come a prefilled reply, or a call that the application made up.
    """
    if not thread.rewritten:
        return 0
    entries = transcript.entries
    answered = next((at for at in reversed(range(len(entries))) if _is_users(entries[at])), 0)
    for turn in transcript.turns:
        if turn.stop <= answered or any(transcript.piece(at) in thread.marks for at in turn):
            return turn.start
    return 0


def _is_users(entry: Entry) -> bool:
    return isinstance(entry, Said) and entry.message.provenance is Provenance.USER_INPUT
