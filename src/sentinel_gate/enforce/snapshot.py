"""Step 1 of a call: loads everything that its verdict depends on."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from functools import partial

from sentinel_gate.config.load import Configuration
from sentinel_gate.enforce import history, preconditions
from sentinel_gate.enforce.approvals import approval_of_token, grant_subjects
from sentinel_gate.enforce.catalog import Catalog, OfferedTool
from sentinel_gate.enforce.requests import DigestedCall
from sentinel_gate.enforce.scanning import Scanner, flagged_spans
from sentinel_gate.enforce.unit_of_work import Stale, UnitOfWork
from sentinel_gate.host.links import HERE, links_along
from sentinel_gate.host.tasks import compute
from sentinel_gate.kernel.approvals import Approval, State
from sentinel_gate.kernel.budgets import Account, charges
from sentinel_gate.kernel.decide import Snapshot, screen, steps_of
from sentinel_gate.kernel.facts import Granted
from sentinel_gate.kernel.steps import Step, tools_called
from sentinel_gate.kernel.tools import Effect, worst
from sentinel_gate.kernel.tracing import paths_of
from sentinel_gate.kernel.verdicts import Verdict
from sentinel_gate.store.keyring import Keyring


class SnapshotLoader:
    """For one call, through all the attempts to commit its verdict."""

    _definition: OfferedTool | Verdict

    def __init__(
        self, config: Configuration, keyring: Keyring, catalog: Catalog, scanner: Scanner, call: DigestedCall
    ) -> None:
        self._config = config
        self._keyring = keyring
        self._catalog = catalog
        self._scanner = scanner
        self._call = call
        self._request = call.request
        self._scan_deadline: float | None = None
        self._needs_new_listing = False
        self._place = call.request.place or HERE
        self._known_steps: tuple[OfferedTool, list[Step]] | None = None

    async def prepare(self, reread: bool) -> None:
        """Waits for what is slow, before any lock is taken: the tool's definition and, but for a read, the detector.

        With `reread`, nothing is taken from this server's memory: the tool's pin is read, and any scan that no server
        is running is started.
        """
        request = self._request
        self._definition = screen(self._config.rules, self._call.tool_call) or await self._catalog.define(
            request.tool,
            request.conversation,
            request.agent,
            self._call.user,
            reread=reread,
            new_listing=self._needs_new_listing,
        )
        if isinstance(self._definition, Verdict) or await self._effect() is Effect.READ:
            return
        self._scan_deadline = self._scan_deadline or self._scanner.deadline()
        if reread:
            await self._scanner.settle(request.agent, request.conversation, self._scan_deadline)
        else:
            await self._scanner.wait(request.conversation, self._scan_deadline)

    async def load(self, unit: UnitOfWork) -> Snapshot:
        """Raises a `Refusal` for a key that has ended, or an idempotency key that was used with another payload."""
        request, rules, definition = self._request, self._config.rules, self._definition
        if request.key is not None:
            await preconditions.active_key(unit, request.key)
        snapshot = Snapshot(datetime.now(UTC), unit.state, unit.user, definition, place=self._place)
        snapshot.repeated_call = await self._repeated_call(unit)
        if snapshot.repeated_call or isinstance(definition, Verdict):
            return snapshot

        if definition.pinned:
            preconditions.pin(unit, definition.pinned)
        if required := rules.agent_badges.get(request.agent):
            snapshot.agent_badge = await preconditions.badge(unit, required.entry)
        if required := rules.upstream_badges.get(request.tool):
            snapshot.upstream_badge = await preconditions.badge(unit, required.entry)
            preconditions.still_verified(unit, required.entry, definition.verified)
        if self._scanner.enabled:
            snapshot.signals = await preconditions.signals(unit, scanning_here=self._scanner.is_reading(unit.id))
            if rules.workspace and (snapshot.signals.flagged or snapshot.signals.unscanned):
                spans = await preconditions.flagged_text(unit, partial(self._flagged_spans, unit))
                snapshot.signals = replace(snapshot.signals, spans=spans)
        if rules.workspace and request.place is None:
            paths = paths_of(await self._steps(), rules.workspace)
            snapshot.place = self._place._replace(links=await compute(self._call.size, partial(links_along, paths)))
        snapshot.approval = await self._approval(unit)
        snapshot.pending_approvals = await preconditions.pending_approvals(unit)
        snapshot.grants = await preconditions.open_grants(unit, request.tool, partial(self._grant_subjects, unit))
        if rules.budgets:
            snapshot.spent = await self._spent(unit)
        return snapshot

    async def _steps(self) -> list[Step]:
        if isinstance(definition := self._definition, Verdict):
            return []
        if self._known_steps is None or self._known_steps[0] is not definition:
            expand = partial(steps_of, self._config.rules, self._call.tool_call, definition, self._place)
            self._known_steps = definition, await compute(self._call.size, expand)
        return self._known_steps[1]

    async def _effect(self) -> Effect:
        tool = self._config.tools[self._request.tool]
        return (
            worst([Effect.READ, *(step.tool.effect for step in await self._steps())]) if tool.has_steps else tool.effect
        )

    async def _flagged_spans(self, unit: UnitOfWork, seq: int) -> list[str]:
        return flagged_spans(await history.entry(unit.connection, self._keyring, unit.id, seq))

    async def _grant_subjects(self, unit: UnitOfWork) -> dict[bytes, Granted]:
        about = (self._keyring, unit.agent, unit.user, self._request.tool, await self._steps())
        return await compute(self._call.size, partial(grant_subjects, *about))

    async def _spent(self, unit: UnitOfWork) -> dict[Account, Decimal]:
        due = charges(self._config.rules.budgets, unit.agent, unit.user, await self._steps())
        stored = {charge.account: self._keyring.fingerprint("budget", *charge.account) for charge in due}
        windows = {stored[charge.account]: charge.budget.window for charge in due}
        found = await preconditions.spent(unit, windows) if due else {}
        return {account: found[key] for account, key in stored.items()}

    async def _repeated_call(self, unit: UnitOfWork) -> str | None:
        call, request, declared = self._call, self._request, self._config.settings.tools
        if call.idempotency_key:
            return await preconditions.call_with_key(unit, call.idempotency_key, call.payload)
        window = request.repeat_seconds
        tools = (
            [tool for tool, _ in tools_called(self._config.rules, request.tool, request.arguments)] if window else []
        )
        if not tools or any(declared[tool.name].repeatable for tool in tools) or not (await self._effect()).changes:
            return None
        # After a different write, the same write does something new. A second payment is still taken for a retry.
        always_critical = tools[-1].effect is Effect.CRITICAL and not tools[-1].has_steps
        is_retry = always_critical or unit.state.latest_change == call.digest
        return await preconditions.recent_run(unit, call.payload, timedelta(seconds=window) if is_retry else None)

    async def _approval(self, unit: UnitOfWork) -> Approval | None:
        if (token := self._request.approval_token) is not None:
            id = approval_of_token(self._keyring, token)
        else:
            id = await preconditions.latest_approval(unit, self._call.payload)
        approval = await preconditions.approval(unit, id) if id else None
        if approval and approval.state is State.APPROVED and self._definition_may_be_old():
            # A person approved the tool as it was then. Its server is asked what it is now before the call can run.
            self._needs_new_listing = True
            raise Stale
        return approval

    def _definition_may_be_old(self) -> bool:
        return self._config.settings.tools[self._request.tool].run.mcp is not None and not self._needs_new_listing
