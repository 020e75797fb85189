"""Puts the gate's version of each flagged result into a request, in place of the application's."""

import json
from dataclasses import replace
from functools import partial

from sentinel_gate.config.load import Configuration
from sentinel_gate.doors.proxy.apis.model import Answer, Speech, Spoken
from sentinel_gate.doors.proxy.transcript import Transcript
from sentinel_gate.enforce.gate import Gate
from sentinel_gate.host.tasks import compute
from sentinel_gate.kernel.events import Result
from sentinel_gate.kernel.results import block_texts, from_mcp
from sentinel_gate.store.proxy import Mark, ProxyStore


async def result_of(config: Configuration, answer: Answer, call: str) -> Result:
    blocks, depth = answer.blocks(), config.settings.limits.max_depth
    size = sum(len(block.get("text", "")) for block in blocks)
    result = await compute(size, partial(from_mcp, call, blocks, None, failed=answer.failed, max_depth=depth))
    # A sole text is all in the result's value, or its error.
    return replace(result, blocks=None) if len(blocks) == 1 and blocks[0]["type"] == "text" else result


class Withholding:
    """One request's. `marks` are to be remembered."""

    def __init__(self, gate: Gate, store: ProxyStore, agent: str, conversation: str, transcript: Transcript) -> None:
        self.marks: dict[bytes, Mark] = {}
        self._gate = gate
        self._store = store
        self._agent = agent
        self._conversation = conversation
        self._transcript = transcript

    async def note(self, position: int, answer: Answer, result: Result) -> None:
        """For a result that was just reported. A clean one is noted too, since its id may be a flagged one's."""
        withheld = (await self._gate.outcomes.of(self._agent, result.call)).result != result
        by_id = [self._transcript.withholding(answer.call_id)] if withheld else []
        for fingerprint in (self._transcript.result(position), *by_id):
            self.marks[fingerprint] = Mark(fingerprint, call=result.call, withheld=withheld)

    async def apply(self) -> bool:
        """False if the request is left as it was."""
        changed = False
        for answer, call in await self._in_question():
            # Asked each time, so that the model gets the whole result once an approver has cleared the flag.
            shown = (await self._gate.outcomes.of(self._agent, call)).result
            if shown is not None and shown != await result_of(self._gate.config, answer, call):
                answer.put(_as_text(shown))
                changed = True
        return changed

    async def _in_question(self) -> list[tuple[Answer, str]]:
        """The results that may be flagged, each with its call. An id alone does not say which: providers reuse them."""
        transcript = self._transcript
        flagged = await self._store.withheld(self._conversation)
        flagged |= {fingerprint: mark for fingerprint, mark in self.marks.items() if mark.withheld}
        if not flagged:
            return []
        called: dict[str, int] = {}
        # Each with the fingerprints of its id, of itself, and of the call before it if that is in the request.
        found: list[tuple[Answer, bytes, bytes, bytes]] = []
        for position, entry in enumerate(transcript.entries):
            if isinstance(entry, Spoken) and entry.kind is Speech.CALL:
                called[entry.call_id] = position
            elif isinstance(entry, Answer) and (id := transcript.withholding(entry.call_id)) in flagged:
                made = transcript.piece(called[entry.call_id]) if entry.call_id in called else id
                found.append((entry, id, transcript.result(position), made))
        wanted = {fingerprint for _, _, own, made in found for fingerprint in (own, made)}
        marks = await self._store.marks(self._conversation, wanted) | self.marks
        calls = [(answer, _call_of(flagged[id], marks.get(own), marks.get(made))) for answer, id, own, made in found]
        return [(answer, call) for answer, call in calls if call]


def _call_of(by_id: Mark, own: Mark | None, made: Mark | None) -> str | None:
    if own:
        return own.call if own.withheld else None
    # The application has changed the result since it was reported, or an earlier release took it in.
    return made.call if made and (made.call or made.tool) else by_id.call


def _as_text(result: Result) -> str:
    if result.error is not None:
        return result.error
    if result.blocks is not None:
        return "\n".join(text for block in result.blocks for text in block_texts(block))
    return result.value if isinstance(result.value, str) else json.dumps(result.value, ensure_ascii=False)
