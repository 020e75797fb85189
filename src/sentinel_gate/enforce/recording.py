"""Step 3 of a call: turns a decision into the writes of a unit of work, which commit together or not at all."""

import logging
from datetime import timedelta
from functools import partial

from sentinel_gate.audit.log import AuditLog
from sentinel_gate.audit.redaction import abridge
from sentinel_gate.audit.targets import declared_secrets, masked_targets
from sentinel_gate.config.load import Configuration
from sentinel_gate.config.urls import Urls
from sentinel_gate.enforce.approvals import ID_PREFIX, announce, step_record, ticket
from sentinel_gate.enforce.catalog import UNAVAILABLE
from sentinel_gate.enforce.evidence import gather_evidence
from sentinel_gate.enforce.requests import CallOutcome, DigestedCall
from sentinel_gate.enforce.unit_of_work import UnitOfWork
from sentinel_gate.host.tasks import compute
from sentinel_gate.kernel.approvals import Approval, State
from sentinel_gate.kernel.budgets import EXCEEDED
from sentinel_gate.kernel.canonical import Json
from sentinel_gate.kernel.decide import Decision, Definition, Repeat, Snapshot, as_run, is_over_budget
from sentinel_gate.kernel.events import Attempt
from sentinel_gate.kernel.verdicts import Outcome, Reason, Status, Verdict
from sentinel_gate.store import approvals, budgets, commits
from sentinel_gate.store.audit import Record, timestamp
from sentinel_gate.store.database import new_id
from sentinel_gate.store.keyring import Keyring

log = logging.getLogger(__name__)

# After a call's time-out, how long its server has to record the end before others give the call up as unknown.
_GRACE = timedelta(seconds=60)
# Temporary denials. A retry with the same Idempotency-Key is decided again.
_TEMPORARY = (UNAVAILABLE, "approval-unknown", "approval-mismatch", "too-many-approvals", EXCEEDED)


class DecisionRecorder:
    def __init__(self, config: Configuration, keyring: Keyring, audit: AuditLog, urls: Urls, server: int) -> None:
        """`server` is the id by which other servers can tell that this one's calls are still running."""
        self._config = config
        self._keyring = keyring
        self._audit = audit
        self._urls = urls
        self._server = server

    async def record(
        self, unit: UnitOfWork, call: DigestedCall, snapshot: Snapshot, decision: Decision | Repeat
    ) -> CallOutcome | Repeat:
        """Gives the outcome that stands once `unit` is committed."""
        if isinstance(decision, Repeat):
            tool = call.request.tool if call.request.tool in self._config.tools else None
            unit.record(Record("call.repeated", unit.agent, unit.agent, unit.id, tool, None, {"call": decision.call}))
            return decision
        if decision.error:
            log.error("a decision failed, which denies", exc_info=decision.error)
        approval = await self._change_approvals(unit, call, snapshot, decision)
        if decision.used_grants:
            unit.write(commits.use_grants(decision.used_grants))
        return await self._add_call(unit, call, snapshot, decision, approval)

    async def _change_approvals(
        self, unit: UnitOfWork, call: DigestedCall, snapshot: Snapshot, decision: Decision
    ) -> Approval | None:
        """Gives the approval that the caller is told of."""
        if (step := decision.approval_step) and (earlier := snapshot.approval):
            if step == "refused":
                unit.record(step_record(step, earlier, unit.agent, rule=decision.verdict.reasons[0].rule))
            elif step == "superseded":
                unit.write(commits.supersede_approval(earlier.id))
                unit.record(step_record(step, earlier, unit.agent, rule=decision.verdict.reasons[0].rule))
            else:
                unit.write(commits.close_approval(earlier.id, State(step)))
                unit.record(step_record(step, earlier, unit.agent if step == "used" else None))
        if not decision.opens_approval:
            return decision.approval

        assert decision.facts is not None and isinstance(snapshot.definition, Definition)
        now = await approvals.clock(unit.connection)
        approval = Approval(
            id=new_id(ID_PREFIX),
            conversation=unit.id,
            agent=unit.agent,
            tool=call.request.tool,
            payload=call.payload,
            definition=snapshot.definition.fingerprint,
            stored_state=State.PENDING,
            required=decision.facts.call.tool.approvers,
            approved_by=(),
            rejected_by=None,
            rejection=None,
            created_at=now,
            expires_at=now + timedelta(seconds=self._config.settings.approvals.ttl_seconds),
            read_at=now,
            confirmable=decision.confirmable,
            over_budget=is_over_budget(decision.verdict),
        )
        evidence = await gather_evidence(unit, self._keyring, decision.facts, call.digest, decision.verdict)
        sealed = self._keyring.encrypt(evidence, approval.id)
        unit.write(commits.open_approval(approval, sealed, after_closing=step is not None))
        unit.record(step_record("requested", approval, unit.agent, expires_at=timestamp(approval.expires_at)))
        await announce(unit.connection, self._urls, approval)
        return approval

    async def _add_call(
        self, unit: UnitOfWork, call: DigestedCall, snapshot: Snapshot, decision: Decision, approval: Approval | None
    ) -> CallOutcome:
        """Adds the call as an event, a row and an audit record. For one that runs, that is the intent to run it."""
        request, id = call.request, new_id("call")
        secrets = await compute(
            call.size, partial(declared_secrets, self._config.rules, request.tool, request.arguments)
        )
        name, recorded, verdict = await compute(call.size, partial(self._masked, unit, call, decision, secrets))
        place = snapshot.place if self._config.rules.workspace else None
        attempt = Attempt(id, request.tool, request.arguments, call.digest, verdict, place=place, secrets=secrets)
        if decision.runs:
            declared = self._config.settings.tools[request.tool]
            status = Status.RELEASED if declared.run.by_client else Status.RUNNING
            deadline_in = timedelta(seconds=declared.timeout_seconds) + _GRACE
            # What a grant lets through is not remembered as approved, or revoking the grant would not end it.
            approved = approval is not None and not decision.used_grants
            await unit.append(as_run(attempt, decision, approved=approved))
            if due := decision.charges:
                stored = [(self._keyring.fingerprint("budget", *c.account), c.amount, c.budget.window) for c in due]
                unit.write(budgets.charge(id, stored))
        else:
            status, deadline_in = Status.HELD if verdict.outcome is Outcome.HOLD else Status.DENIED, None
            await unit.append(attempt)
        unit.write(
            commits.insert_call(
                id,
                attempt_seq=unit.seq,
                payload=call.payload,
                idempotency_key=None if verdict.reasons[0].rule in _TEMPORARY else call.idempotency_key,
                status=status,
                approval=approval.id if approval else None,
                server=self._server,
                deadline_in=deadline_in,
            )
        )
        # Where something was masked, the plain digest would let a weak password be guessed from the rest.
        unmasked = (name, recorded["arguments"]) == (request.tool, request.arguments)
        detail = {
            "call": id,
            "status": status,
            "mode": self._config.settings.mode,
            "digest": call.digest if unmasked else f"keyed:{self._keyring.fingerprint('digest', call.digest).hex()}",
            "tainted": unit.state.tainted,
            "private": unit.state.private,
            "approval": approval and approval.id,
            "grants": list(decision.used_grants),
            **recorded,
            "reasons": [vars(reason) for reason in verdict.reasons],
        }
        unit.record(Record("call.decided", unit.agent, unit.agent, unit.id, name, str(verdict.outcome), detail))
        given = ticket(self._keyring, approval) if approval else None
        return CallOutcome(id, status, call.digest, verdict, approval=given)

    def _masked(
        self, unit: UnitOfWork, call: DigestedCall, decision: Decision, secrets: tuple[str, ...]
    ) -> tuple[str, dict[str, Json], Verdict]:
        """The tool's name, what is recorded of the arguments, and the verdict. A credential is masked in all three."""
        whole = call.request.arguments
        arguments = abridge(whole, call.size)
        redactor = self._audit.redactor.knowing(whole, [*secrets, *unit.state.credentials.all])
        recorded = {"arguments": redactor.mask(arguments)}
        if arguments != whole:
            recorded["targets"] = masked_targets(
                redactor, self._config.tools.get(call.request.tool), whole, decision.facts
            )
        reasons = [Reason(reason.rule, redactor.text(reason.message)) for reason in decision.verdict.reasons]
        name = self._audit.tool_name(call.request.tool, redactor)
        return name, recorded, Verdict(decision.verdict.outcome, tuple(reasons))
