"""Puts the model's tool calls before the enforcement point, and says what became of each."""

import asyncio
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from sentinel_gate.config.load import Configuration
from sentinel_gate.config.providers import Provider
from sentinel_gate.config.urls import Urls
from sentinel_gate.doors.hooks.events import use_in
from sentinel_gate.doors.hooks.naming import declared_call
from sentinel_gate.doors.mcp.names import WAIT_TOOL, exposed_names
from sentinel_gate.doors.proxy.apis.model import Edit, Proposal
from sentinel_gate.doors.proxy.apis.shapes import Object, dumps
from sentinel_gate.enforce.gate import Gate
from sentinel_gate.enforce.requests import CallOutcome, CallRequest, Ticket
from sentinel_gate.host.tasks import compute
from sentinel_gate.kernel.approvals import State
from sentinel_gate.kernel.canonical import Json, NotStrict, parse
from sentinel_gate.kernel.policy.screening import screen_tool
from sentinel_gate.kernel.verdicts import Reason, Status
from sentinel_gate.kernel.visible import visible
from sentinel_gate.kernel.workspaces import Workplace
from sentinel_gate.store.audit import Record

_LONGEST_NAME = 256
_BAD_ID = Reason("call-malformed", "The call has no id of its own, so its result could not be told from another's.")
_BAD_NAME = Reason("call-malformed", "The call has no name, or one that no tool can have.")
_EXPIRED = Reason("approval-expired", "The approval expired before anyone gave it. Make the call again to ask again.")


@dataclass(frozen=True)
class Ruling:
    """With no `outcome`, `elsewhere` or `fault`, the call was settled by an earlier request, and is left out."""

    proposal: Proposal
    arguments: Json = None
    outcome: CallOutcome | None = None
    # The tool, if the gate runs it: the call is then decided when it reaches that tool's own door.
    elsewhere: str | None = None
    fault: Reason | None = None

    @property
    def status(self) -> Status | None:
        return Status.DENIED if self.fault else self.outcome.status if self.outcome else None

    @property
    def delivered(self) -> bool:
        return self.elsewhere is not None or self.status is Status.RELEASED

    @property
    def waits_for(self) -> Ticket | None:
        return self.outcome.approval if self.outcome and self.status is Status.HELD else None

    @property
    def reasons(self) -> tuple[Reason, ...]:
        return (self.fault,) if self.fault else self.outcome.verdict.reasons if self.outcome else ()

    def edit(self, urls: Urls) -> Edit:
        if self.delivered:
            # The model's own spelling, unless a lax parser would make other values of it, such as 1.0 for 1.
            written, decided = self.proposal.arguments, dumps(self.arguments)
            return Edit(written if written.strip() and dumps(json.loads(written)) == decided else decided)
        if self.status is None:
            return Edit()
        name = visible(self.proposal.name[:_LONGEST_NAME])
        why = " ".join(f"[{reason.rule}] {reason.message}" for reason in self.reasons)
        if self.waits_for:
            return Edit(
                notice=f"Sentinel: the call to '{name}' was not executed. It is waiting for approval by a person, at "
                f"{urls.approval_page(self.waits_for.id)}\nWhy: {why}\n"
                "Once it is approved, send the same request again, or make the same call with the same arguments."
            )
        return Edit(notice=f"Sentinel: the call to '{name}' was denied, and not executed. {why}")

    def describe(self, urls: Urls) -> Object:
        """For programs, in the terms of the HTTP API. There is no token, since sending the request again redeems."""
        about: Object = {"tool": self.proposal.name[:_LONGEST_NAME], "status": self.status}
        about["reasons"] = [vars(reason) for reason in self.reasons]
        if self.outcome:
            about |= {"id": self.outcome.id, "digest": self.outcome.digest}
            if approval := self.outcome.approval:
                links = {"url": urls.approval(approval.id), "console_url": urls.approval_page(approval.id)}
                about["approval"] = {"id": approval.id, "state": approval.state, **links}
        return about


def gate_run_names(config: Configuration, provider: Provider) -> dict[str, str]:
    """The tools that the gate runs, by each name that a model may know them by.

    A prefix has to be a configured one: were any accepted, an application's own `unsafe_send` would pass for `send`.
    """
    tools = config.settings.tools
    run = {name: exposed for name, exposed in exposed_names(tools).items() if not tools[name].run.by_client}
    exposed = {WAIT_TOOL: WAIT_TOOL} | {exposed: name for name, exposed in run.items()}
    known = {prefix + name: tool for prefix in ("", *provider.mcp_prefixes) for name, tool in exposed.items()}
    return {name: tool for name, tool in known.items() if name not in tools} | {name: name for name in run}


class Rulings:
    def __init__(
        self, gate: Gate, agent: str, key: str, conversation: str, gate_run: dict[str, str], place: Workplace | None
    ) -> None:
        """Only a coding agent has a `place`."""
        self._gate = gate
        self._agent = agent
        self._key = key
        self._conversation = conversation
        self._gate_run = gate_run
        self._place = place

    async def decide(self, proposals: Sequence[Proposal]) -> list[Ruling]:
        rulings, ids = [], {""}
        for proposal in proposals:
            ruling = await self._read(proposal, proposal.id in ids)
            ids.add(proposal.id)
            rulings.append(await (self._refuse(ruling) if ruling.fault else self._decide(ruling)))
        return rulings

    async def resume(self, proposals: Sequence[Proposal], held: dict[str, str]) -> list[Ruling]:
        """For a request sent again. `held` gives the gate's call for each proposal that was held, by its id."""
        rulings, left = [], dict(held)
        for proposal in proposals:
            if call := left.pop(proposal.id, None):
                outcome = await self._gate.outcomes.of(self._agent, call)
                rulings.append(replace(await self._read(proposal, False), outcome=outcome))
            else:
                rulings.append(Ruling(proposal))
        return rulings

    async def wait(self, rulings: Sequence[Ruling], seconds: float) -> list[Ruling]:
        """Approvals are used only after the whole wait, so that a caller who hangs up meanwhile loses none."""
        now = asyncio.get_running_loop().time
        until, tickets = now() + seconds, {}
        for number, ruling in enumerate(rulings):
            if approval := ruling.waits_for:
                tickets[number] = approval.id
                await self._gate.outcomes.when_decided(self._agent, approval.id, until - now())
        settled = list(rulings)
        for number, id in tickets.items():
            ticket, ruling = await self._gate.outcomes.when_decided(self._agent, id, 0), rulings[number]
            if ticket.state is State.EXPIRED:
                settled[number] = Ruling(ruling.proposal, fault=_EXPIRED)
            elif ticket.state is not State.PENDING:
                # By its token, so that of two requests that wait for one approval, the second is denied.
                request = replace(self._request(ruling), approval_token=ticket.token)
                settled[number] = replace(ruling, outcome=await self._gate.enforcement.call(request))
        return settled

    async def _read(self, proposal: Proposal, id_taken: bool) -> Ruling:
        if proposal.fault:
            return Ruling(proposal, fault=proposal.fault)
        if id_taken:
            return Ruling(proposal, fault=_BAD_ID)
        if not 0 < len(proposal.name) <= _LONGEST_NAME or not proposal.name.isprintable():
            return Ruling(proposal, fault=_BAD_NAME)
        depth = self._gate.config.settings.limits.max_depth
        try:
            written = proposal.arguments if proposal.arguments.strip() else "{}"
            arguments = await compute(len(written), partial(parse, written, max_depth=depth))
            if not isinstance(arguments, dict):
                raise NotStrict("not a JSON object")
        except NotStrict as error:
            return Ruling(proposal, fault=Reason("invalid-arguments", f"The arguments cannot be read: {error}."))
        return Ruling(proposal, arguments)

    async def _decide(self, ruling: Ruling) -> Ruling:
        config, request = self._gate.config, replace(self._request(ruling), redeem_by_retry=True)
        if tool := self._gate_run.get(request.tool):
            if tool not in config.tools or not screen_tool(self._agent, tool, config.tools, config.rules.given):
                return replace(ruling, elsewhere=tool)
            # The agent was not given it, so the enforcement point will deny it, and run nothing.
            request = replace(request, tool=tool)
        return replace(ruling, outcome=await self._gate.enforcement.call(request))

    async def _refuse(self, ruling: Ruling) -> Ruling:
        masked = partial(self._gate.intake.masked, self._agent, self._conversation)
        detail = {"reasons": [vars(reason) | {"message": await masked(reason.message)} for reason in ruling.reasons]}
        name = ruling.proposal.name
        # Masked first: a credential that is cut in half, or escaped, would not be found.
        tool = name if name in self._gate.config.tools else visible((await masked(name))[:_LONGEST_NAME])
        await self._gate.audit.record_alone(
            Record("call.refused", self._agent, self._agent, self._conversation, tool, "deny", detail)
        )
        return ruling

    def _request(self, ruling: Ruling) -> CallRequest:
        tool, arguments = ruling.proposal.name, ruling.arguments
        if self._place is not None and tool not in self._gate.config.tools and tool not in self._gate_run:
            # Codex puts its tools in namespaces, which its hooks and the declarations spell otherwise.
            name = re.sub(r"^multi_agent\w*\.", "", re.sub(r"^(mcp__[^.]+)\.", r"\1__", tool))
            use = use_in({"tool_name": name, "tool_input": arguments})
            tool, arguments = (
                (name, arguments) if name in self._gate_run else declared_call(self._gate.config, self._agent, use)
            )
        return CallRequest(self._agent, self._conversation, tool, arguments, place=self._place, key=self._key)
