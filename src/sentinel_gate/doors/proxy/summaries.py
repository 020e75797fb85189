"""Tells where a summary may stand: a model's own account of what it read, sent back as system or user text."""

from sentinel_gate.doors.proxy.apis.model import Entry, Said
from sentinel_gate.doors.proxy.continuity import Thread
from sentinel_gate.doors.proxy.transcript import Transcript, is_system
from sentinel_gate.enforce.outcomes import Exposure
from sentinel_gate.kernel.credentials import credentials_in
from sentinel_gate.kernel.events import Message, Provenance
from sentinel_gate.store.proxy import ProxyStore

_REWRITTEN = "text put into earlier history after the conversation read untrusted content"
_NEW_SYSTEM = "system text that came after the conversation read untrusted content"


async def suspects(
    store: ProxyStore, thread: Thread, transcript: Transcript, new: set[int], *, in_session: bool
) -> set[int]:
    """Those of the `new` pieces that vouch for nothing if the conversation has read untrusted content."""
    entries, before = transcript.entries, _rewritten_before(thread, transcript)
    found = {at for at in new if at < before and _is_users(entries[at])}
    # A session that starts a second history has started a sub-agent, whether or not the request says so.
    if in_session and thread.conversation and not transcript.turns and await store.has_marks(thread.conversation):
        found |= {at for at in new if _is_users(entries[at])}
    if thread.conversation and (system := new.intersection(transcript.system_at)):
        # A conversation's first system text stays trusted, even if another door has tainted it already.
        found |= system if await store.has_marks(thread.conversation) else set()
    return found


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
