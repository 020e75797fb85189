"""What the proxy keeps from one request for later ones: the reply that it issued, and a reply that is on hold."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from sentinel_gate.config.urls import Urls
from sentinel_gate.doors.proxy.apis.model import Owed, Speech
from sentinel_gate.doors.proxy.apis.shapes import Object
from sentinel_gate.doors.proxy.asking import Asked
from sentinel_gate.doors.proxy.rulings import Ruling
from sentinel_gate.doors.proxy.transcript import as_one_text, is_telling
from sentinel_gate.refusals import Unavailable
from sentinel_gate.store.keyring import Keyring
from sentinel_gate.store.proxy import Kept, Mark, ProxyStore, Reply

_VERSION = 1
_LEFT_OUT = "Sentinel: this call was dealt with in an earlier copy of this reply."


@dataclass(frozen=True)
class Held:
    conversation: str
    # As the provider gave it.
    reply: Object
    # The gate's call for each proposal that is held, by the proposal's id.
    calls: dict[str, str]


def owed_by(keyring: Keyring, reply: Kept) -> list[Owed]:
    stored = keyring.decrypt(reply.sealed, f"{reply.conversation}/owed")["owed"] if reply.sealed else []
    return [Owed(**owed) for owed in stored]


class Memory:
    def __init__(self, store: ProxyStore, keyring: Keyring, urls: Urls, asked: Asked) -> None:
        # What the conversation has committed of the request. It is written with the reply, to save a commit.
        self.unwritten: list[Mark] = []
        self._store = store
        self._keyring = keyring
        self._urls = urls
        self._asked = asked
        self._hold_place = f"hold/{asked.fingerprint.hex()}"

    async def held(self) -> Held | None:
        kept = await self._store.held(self._asked.fingerprint)
        if kept is None or kept.sealed is None:
            return None
        stored = self._keyring.decrypt(kept.sealed, self._hold_place)
        return Held(kept.conversation, stored["reply"], stored["calls"])

    async def hold(self, conversation: str, reply: Object, rulings: Sequence[Ruling]) -> None:
        """Keep the reply while any of its calls is held, and no longer."""
        held = [(ruling.proposal.id, ruling.outcome, ruling.waits_for) for ruling in rulings]
        calls = {id: outcome.id for id, outcome, approval in held if outcome and approval}
        if calls:
            sealed = self._keyring.encrypt({"version": _VERSION, "reply": reply, "calls": calls}, self._hold_place)
            until = max(approval.expires_at for _, _, approval in held if approval)
            await self._store.hold(self._asked.fingerprint, Kept(conversation, sealed), until)
        else:
            await self._store.drop_hold(self._asked.fingerprint, conversation)

    async def request(self, conversation: str) -> None:
        """For a request with no reply yet. If this fails, its history is taken in again, which clears nothing."""
        marks, self.unwritten = self.unwritten, []
        if marks:
            with suppress(Unavailable):
                await self._store.remember(conversation, marks, [])

    async def reply(self, conversation: str, edited: Object, rulings: Sequence[Ruling]) -> None:
        api, prompt, transcript = self._asked.route.api, self._asked.prompt, self._asked.transcript
        end, owner = len(transcript.entries), transcript.owner
        delivered = {ruling.proposal.id: ruling for ruling in rulings if ruling.delivered}
        # Counted as continued already if it is named: a request without the name gets it only when no other fits.
        alike = Reply(b"", owner, transcript.system(end), continued_by=b"" if self._asked.caller.name else None)
        marks, replies = list(self.unwritten), []
        for turn in api.turns(edited):
            replies.append(replace(alike, fingerprint=transcript.reply(end, turn)))
            marks.append(Mark(transcript.exchange(end, turn), owner))
            for piece in (*as_one_text(turn), *turn):
                mark = Mark(transcript.piece_of(piece), owner if is_telling(piece) else None)
                if piece.kind is Speech.CALL:
                    ruling = delivered[piece.call_id]
                    tool = ruling.elsewhere or ruling.proposal.name
                    mark = replace(mark, call=ruling.outcome.id if ruling.outcome else None, tool=tool)
                    marks.append(replace(mark, fingerprint=transcript.call_id(piece.call_id), owner=None))
                marks.append(mark)
        owed = self._seal_owed(conversation, [ruling for ruling in rulings if ruling.proposal.id not in delivered])
        for id in filter(None, (api.stored_as(edited), prompt.previous if prompt.shared else "")):
            replies.append(replace(alike, fingerprint=transcript.stored(id), system=transcript.system(0), sealed=owed))
        await self._store.remember(conversation, marks, replies)
        self.unwritten = []

    def _seal_owed(self, conversation: str, kept_back: Sequence[Ruling]) -> bytes | None:
        owed = {}
        for ruling in kept_back:
            if (call := ruling.proposal).id:
                text = ruling.edit(self._urls).notice or _LEFT_OUT
                owed[call.id] = vars(Owed(call.id, call.custom, text, call.name if call.built_in else ""))
        stored = {"version": _VERSION, "owed": list(owed.values())}
        return self._keyring.encrypt(stored, f"{conversation}/owed") if owed else None
