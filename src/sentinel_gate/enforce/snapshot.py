"""Step 1 of a call: loads everything that its verdict depends on."""

from datetime import UTC, datetime, timedelta
from functools import partial

from sentinel_gate.config.load import Configuration
from sentinel_gate.enforce import preconditions
from sentinel_gate.enforce.approvals import approval_of_token, grant_subjects
from sentinel_gate.enforce.catalog import Catalog, OfferedTool
from sentinel_gate.enforce.requests import DigestedCall
from sentinel_gate.enforce.scanning import Scanner
from sentinel_gate.enforce.unit_of_work import Stale, UnitOfWork
from sentinel_gate.host.tasks import compute
from sentinel_gate.kernel.approvals import Approval, State
from sentinel_gate.kernel.decide import Snapshot, screen
from sentinel_gate.kernel.tools import Effect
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

    async def prepare(self, reread: bool) -> None:
        """Waits for what is slow, before any lock is taken: the tool's definition and, but for a read, the detector.

        With `reread`, nothing is taken from this server's memory: the tool's pin is read, and any scan that no server
        is running is started.
        """
        request = self._request
        self._definition = screen(self._config.rules, self._call.tool_call) or await self._catalog.define(
            request.tool, request.conversation, reread=reread, new_listing=self._needs_new_listing
        )
        if isinstance(self._definition, Verdict) or self._config.tools[request.tool].effect is Effect.READ:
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
        snapshot = Snapshot(datetime.now(UTC), unit.state, unit.user, definition)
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
        snapshot.approval = await self._approval(unit)
        snapshot.pending_approvals = await preconditions.pending_approvals(unit)
        tool = rules.tools[request.tool]
        subjects = partial(grant_subjects, self._keyring, unit.agent, unit.user, tool, request.arguments, definition)
        snapshot.grants = await preconditions.open_grants(unit, tool.name, partial(compute, self._call.size, subjects))
        return snapshot

    async def _repeated_call(self, unit: UnitOfWork) -> str | None:
        call, declared = self._call, self._config.settings.tools.get(self._request.tool)
        if call.idempotency_key:
            return await preconditions.call_with_key(unit, call.idempotency_key, call.payload)
        window = self._request.repeat_seconds
        if window and declared and declared.effect not in (Effect.READ, Effect.FETCH) and not declared.repeatable:
            return await preconditions.recent_run(unit, call.payload, timedelta(seconds=window))
        return None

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
