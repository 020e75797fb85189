"""Takes what is new in a request's history into its conversation, each piece under its label."""

from dataclasses import replace
from functools import partial

from sentinel_gate.doors.proxy import summaries
from sentinel_gate.doors.proxy.apis.model import Answer, Said, Speech, Spoken
from sentinel_gate.doors.proxy.asking import Asked
from sentinel_gate.doors.proxy.continuity import Thread
from sentinel_gate.doors.proxy.transcript import is_system
from sentinel_gate.doors.proxy.withholding import Withholding, result_of
from sentinel_gate.enforce.gate import Gate
from sentinel_gate.enforce.intake import unseen
from sentinel_gate.host.tasks import compute
from sentinel_gate.kernel.events import Message, Provenance, Result
from sentinel_gate.kernel.results import block_texts, is_opaque, label
from sentinel_gate.kernel.tools import ResultTrust
from sentinel_gate.kernel.verdicts import Status
from sentinel_gate.refusals import Conflict
from sentinel_gate.store.proxy import Mark, ProxyStore

_FOREIGN_TURN = "an assistant turn that the gate did not issue in this conversation"
_FOREIGN_RESULT = "a tool result that answers no call that the gate let through"
# Messages to a commit. Other requests get their turn between two.
_SLICE = 200


class Reading:
    """One request's. `marks` are to be remembered once `take` has returned."""

    def __init__(self, gate: Gate, store: ProxyStore, asked: Asked, thread: Thread, conversation: str) -> None:
        self.conversation = conversation
        self.marks: list[Mark] = []
        self._gate = gate
        self._store = store
        self._caller = asked.caller
        self._prompt = asked.prompt
        self._transcript = asked.transcript
        self._in_session = asked.in_session
        self._thread = thread
        self._messages: list[Message] = []
        self._reported: list[tuple[int, Answer, Result]] = []

    @property
    def can_wait(self) -> bool:
        """Whether the model may start on the request while it is being taken in.

        Not if the provider can act on it, or if part of it may be withheld. Nor if it could taint a named
        conversation, in which another door may be deciding a call.
        """
        if self._prompt.hosted or self._withholding:
            return False
        if self._caller.name is None:
            return True
        agent = self._gate.config.settings.agents.get(self._caller.agent)
        entries, known = self._transcript.entries, self._thread.marks
        new = (entries[at] for at in self._thread.unread if self._transcript.piece(at) not in known)
        trusted = all(isinstance(entry, Said) and entry.message.trusted for entry in new)
        return trusted and not self._thread.unseen and agent is not None and agent.trust_user

    @property
    def _withholding(self) -> bool:
        withhold = self._gate.config.settings.detection.withhold
        return withhold and any(isinstance(entry, Answer) for entry in self._transcript.entries)

    async def take(self) -> None:
        """Commit to the conversation everything that the model is to read."""
        entries, new = self._transcript.entries, self._new()
        new -= await self._details_from_before(new)
        suspect = await summaries.suspects(
            self._store, self._thread, self._transcript, new, in_session=self._in_session
        )
        # Trusted text comes last where a suspect has to be judged by all the rest, and where there are several slices:
        # whoever decides a call between two of them, or after one has failed, must not find trust without its taint.
        put_off = new if suspect or len(new) > _SLICE else ()
        last = {at: entry for at in put_off if isinstance(entry := entries[at], Said) and entry.message.trusted}
        await self._take_in_order(new - last.keys())
        taint = partial(self._gate.intake.taint, self._caller.agent, self.conversation)
        if self._thread.unseen:
            await taint(unseen("history stored at the provider"))
        exposure = await self._gate.outcomes.exposure(self._caller.agent, self.conversation) if suspect else None
        if self._prompt.hosted:
            await taint(unseen("a tool that the provider runs"))
        for at in sorted(last):
            said = last[at]
            self._messages.append(summaries.distrusted(said, exposure) if exposure and at in suspect else said.message)
        await self._commit_messages()

    def _new(self) -> set[int]:
        """Finds the pieces that the conversation has not read, and marks them."""
        transcript, new = self._transcript, set()
        settled = transcript.turns[0].stop if transcript.turns else 0
        for position in self._thread.unread:
            fingerprint, place = transcript.piece(position), transcript.place(position)
            known = self._thread.marks.get(fingerprint)
            # After the last turn, the same words in a new place were said again, and not just sent again.
            if not (known and (position < settled or is_system(transcript.entries[position]) or known.place == place)):
                self.marks.append(Mark(fingerprint, place=place))
                new.add(position)
        return new

    async def _details_from_before(self, new: set[int]) -> set[int]:
        """Reasoning that an earlier release passed on with no mark. It is taken for the conversation's own, once."""
        entries, conversation = self._transcript.entries, self._thread.conversation
        marked = self._transcript.details_marked()
        self.marks.append(Mark(marked))
        details = {at for at in new if isinstance(entry := entries[at], Spoken) and entry.kind is Speech.DETAIL}
        if not details or conversation is None:
            return set()
        if await self._store.has_marks(conversation):
            return set() if await self._store.marks(conversation, [marked]) else details
        return set()

    async def _take_in_order(self, wanted: set[int]) -> None:
        # By id: what the conversation knows of the latest call with it, which is None for one that is not ours.
        called: dict[str, Mark | None] = {}
        for position in self._thread.unread:
            entry = self._transcript.entries[position]
            if isinstance(entry, Spoken) and entry.kind is Speech.CALL:
                called[entry.call_id] = self._thread.marks.get(self._transcript.piece(position))
            if position not in wanted:
                continue
            if isinstance(entry, Said):
                self._messages.append(entry.message)
            elif isinstance(entry, Spoken):
                self._messages.append(replace(unseen(_FOREIGN_TURN), text=entry.text, opaque=entry.opaque))
            else:
                call = called[entry.call_id] if entry.call_id in called else await self._call_by_id(entry.call_id)
                await self._take_answer(position, entry, call)
        await self._commit_messages()

    async def withhold(self) -> bool:
        """Put the gate's version of each flagged result into the request. False if there is none."""
        if not self._withholding:
            return False
        withholding = Withholding(self._gate, self._store, self._caller.agent, self.conversation, self._transcript)
        for reported in self._reported:
            await withholding.note(*reported)
        self.marks += withholding.marks.values()
        return await withholding.apply()

    async def _call_by_id(self, id: str) -> Mark | None:
        """For a result whose call is in history that the provider has stored."""
        fingerprint = self._transcript.call_id(id)
        return (await self._store.marks(self.conversation, [fingerprint])).get(fingerprint)

    async def _take_answer(self, position: int, answer: Answer, call: Mark | None) -> None:
        if call and call.call and not (answer.interim and await self._takes_interim(call.call, call.tool)):
            await self._commit_messages()
            result = await result_of(self._gate.config, answer, call.call)
            if await self._report(result):
                self._reported.append((position, answer, result))
                return
        elif call and call.tool:
            self._messages += await self._as_declared(answer, call.tool)
            return
        blocks = answer.blocks()
        text = "\n".join(text for block in blocks for text in block_texts(block))
        self._messages.append(replace(unseen(_FOREIGN_RESULT), text=text, opaque=any(map(is_opaque, blocks))))

    async def _takes_interim(self, call: str, tool: str | None) -> bool:
        """Whether a result that is not the call's last may come in as a message, and leave the call open."""
        declared = self._gate.config.tools.get(tool or "")
        # The gate can withhold parts of a call's one recorded result only.
        if declared is None or (self._withholding and not declared.result.whole):
            return False
        return (await self._gate.outcomes.of(self._caller.agent, call)).status is Status.RELEASED

    async def _report(self, result: Result) -> bool:
        """False if the call has another result already: a second one is not what its tool was declared to give."""
        try:
            await self._gate.intake.report(self._caller.agent, result)
        except Conflict:
            return await self._gate.outcomes.has_result(result)
        return True

    async def _as_declared(self, answer: Answer, tool: str) -> list[Message]:
        """Labels an interim result, or one of the gate's own tools, whose door may know another conversation."""
        config = self._gate.config
        trust = config.tools[tool].result if tool in config.tools else ResultTrust()
        result = await result_of(self._gate.config, answer, "")
        labelled = await compute(len(answer.identity), partial(label, result, trust))
        scanned = tool not in config.settings.detection.exempt
        text = "\n".join(text for _, text in labelled.texts) if scanned else ""
        provenance = Provenance.UNTRUSTED_CONTEXT if labelled.tainting else Provenance.SYSTEM
        message = Message(provenance, text, labelled.private, labelled.opaque and scanned, f"the result of {tool}")
        return [message] if labelled.tainting or labelled.private else []

    async def _commit_messages(self) -> None:
        messages, self._messages = self._messages, []
        for start in range(0, len(messages), _SLICE):
            await self._gate.intake.add(self._caller.agent, self.conversation, messages[start : start + _SLICE])
