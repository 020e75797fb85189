"""Passes one event of an agent's session to the gate, and words the answer."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace

from sentinel_gate.doors.announcements import Announcement
from sentinel_gate.doors.hooks import wording
from sentinel_gate.doors.hooks.events import After, Before, Event, Prompt, Use
from sentinel_gate.doors.hooks.naming import declared_call, goes_to_gateway
from sentinel_gate.doors.hooks.results import result_of, words_of
from sentinel_gate.enforce.gate import Gate
from sentinel_gate.enforce.requests import CallOutcome, CallRequest
from sentinel_gate.kernel.approvals import State
from sentinel_gate.kernel.canonical import Json
from sentinel_gate.kernel.events import Message, Provenance
from sentinel_gate.kernel.verdicts import Status
from sentinel_gate.kernel.workspaces import Workplace
from sentinel_gate.protect import answers
from sentinel_gate.protect.answers import Answer
from sentinel_gate.refusals import Conflict, Forbidden
from sentinel_gate.review.confirmations import Confirmations
from sentinel_gate.store.keys import Key


@dataclass(frozen=True)
class Session:
    gate: Gate
    confirmations: Confirmations
    key: Key
    user: str | None
    conversation: str
    # Which program the agent is, such as "codex", and its own name for the event.
    program: str
    event_name: str
    place: Workplace
    announcement: Callable[[str, Json], Announcement]

    async def answer(self, event: Event) -> Answer:
        if isinstance(event, Before):
            return await self._decide(event.use)
        if isinstance(event, Prompt):
            return await self._take_prompt(event)
        await self._take_result(event)
        return answers.proceed(self.event_name)

    async def _take_prompt(self, prompt: Prompt) -> Answer:
        """Where an agent cannot ask, its user answers a hold with their next prompt, which no model can write."""
        agent, first = self.key.name, prompt.messages[0]
        await self.gate.intake.add(agent, self.conversation, prompt.messages)
        if first.provenance is not Provenance.USER_INPUT or not (code := wording.code_in(first.text)):
            return answers.proceed(self.event_name)
        for held in await self.gate.outcomes.pending(agent, self.conversation):
            if held.approval and wording.code_of(held.approval) == code and await self._confirm(held, "reply"):
                return answers.tell(self.program, self.event_name, "Sentinel: that call may now run, once.")
        return answers.tell(self.program, self.event_name, "Sentinel: no call that you can allow has that code.")

    async def _decide(self, use: Use) -> Answer:
        gate, agent = self.gate, self.key.name
        if announcement := self._for_gateway(use):
            await announcement.make(self.conversation)
            return answers.proceed(self.event_name)
        request = self._request(use)
        outcome = await gate.enforcement.call(request)
        if outcome.status is Status.HELD and (ticket := outcome.approval) and not (ticket.confirmable and use.askable):
            seconds = 0 if ticket.confirmable else gate.config.settings.hooks.hold_seconds
            if (await gate.outcomes.when_decided(agent, ticket.id, seconds)).state is not State.PENDING:
                outcome = await gate.enforcement.call(request)
        if outcome.status is Status.RELEASED:
            return answers.proceed(self.event_name)
        if outcome.status is not Status.HELD or not (ticket := outcome.approval):
            return answers.deny(self.program, self.event_name, wording.denial(outcome))
        shown = await gate.outcomes.evidence(agent, ticket.id)
        if ticket.confirmable and use.askable:
            return answers.ask(self.program, self.event_name, wording.question(outcome, shown))
        if ticket.confirmable:
            return answers.deny(self.program, self.event_name, wording.for_reply(outcome, shown, ticket))
        page = gate.urls.approval_page(ticket.id)
        return answers.deny(self.program, self.event_name, wording.for_approver(outcome, shown, page))

    async def _take_result(self, after: After) -> None:
        """The model reads the result whether or not the gate knows its call, so it is always taken in."""
        agent, use = self.key.name, after.uses[0]
        if await self._gateway_has_result(use):
            return None
        if call := await self._released_call(after):
            depth = self.gate.config.settings.limits.max_depth
            result = result_of(call, after.value, after.error, mcp=use.mcp is not None, max_depth=depth)
            with suppress(Conflict):  # An identical call ran beside this one, and its result came first.
                return await self.gate.intake.report(agent, result)
        text, source = words_of(after.value, after.error), f"the result of {use.tool[:100]}"
        message = Message(Provenance.UNTRUSTED_CONTEXT, text, private=True, source=source)
        return await self.gate.intake.add(agent, self.conversation, [message])

    async def _released_call(self, after: After) -> str | None:
        """Calls are matched by payload, since not every agent gives them ids. So is a confirmation."""
        requests = [self._request(use) for use in after.uses]
        earlier = await self.gate.outcomes.latest_like(requests)
        if earlier and earlier[0].status is Status.HELD and after.uses[index := earlier[0].request].askable:
            # The agent was told to ask, and the call has run: the user said yes.
            held = await self.gate.outcomes.of(self.key.name, earlier[0].id)
            if (held.approval and held.approval.state is State.APPROVED) or await self._confirm(held, "prompt"):
                redeemed = await self.gate.enforcement.call(requests[index])
                return redeemed.id if redeemed.status is Status.RELEASED else None
        return next((call.id for call in earlier if call.status is Status.RELEASED), None)

    async def _confirm(self, held: CallOutcome, how: str) -> bool:
        if held.approval and held.approval.confirmable:
            with suppress(Conflict, Forbidden):  # An approver decided first, or the configuration has changed.
                await self.confirmations.confirm(
                    self.key.name, held.approval.id, digest=held.digest, user=self.user, channel=f"{self.program} {how}"
                )
                return True
        return False

    async def _gateway_has_result(self, use: Use) -> bool:
        """Whether it ran the call in this conversation. A client with another key has a conversation of its own."""
        if not use.mcp or not self._for_gateway(use):
            return False
        request = replace(self._request(use), tool=use.mcp.name, arguments=use.arguments)
        return any(call.status is Status.EXECUTED for call in (await self.gate.outcomes.latest_like([request]))[:1])

    def _for_gateway(self, use: Use) -> Announcement | None:
        if use.mcp and goes_to_gateway(self.gate.config, self.key.name, use):
            return self.announcement(use.mcp.name, use.arguments)
        return None

    def _request(self, use: Use) -> CallRequest:
        tool, arguments = declared_call(self.gate.config, self.key.name, use)
        return CallRequest(
            self.key.name, self.conversation, tool, arguments, redeem_by_retry=True, place=self.place, key=self.key.id
        )
