"""Decides one call. Every door, replay and the playground come to their verdicts here, and nowhere else.

`decide` is pure. It is given the operator's rules, a snapshot of all that the verdict depends on, and the call. It
returns the verdict and the changes that go with it, which take effect only if its caller commits them.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from decimal import Decimal
from functools import cached_property
from typing import Any, NamedTuple

from sentinel_gate.kernel import budgets
from sentinel_gate.kernel.approvals import BY_GRANT, OPEN, Approval, State, why_not_redeemable
from sentinel_gate.kernel.badges import Badge
from sentinel_gate.kernel.budgets import Account, Budget, Charge
from sentinel_gate.kernel.canonical import Json
from sentinel_gate.kernel.conversation import Conversation
from sentinel_gate.kernel.events import Attempt, User
from sentinel_gate.kernel.facts import Audience, Call, Facts, Granted, Signals
from sentinel_gate.kernel.grants import covering
from sentinel_gate.kernel.history import with_history
from sentinel_gate.kernel.kinds import normal_form
from sentinel_gate.kernel.policy.decision import Policy
from sentinel_gate.kernel.policy.screening import screen_arguments, screen_tool
from sentinel_gate.kernel.schemas import ArgumentSchema
from sentinel_gate.kernel.steps import Step, Toolbox, expand
from sentinel_gate.kernel.tools import Effect, Tool, worst
from sentinel_gate.kernel.tracing import PAGE_EFFECTS, gather, links_followed
from sentinel_gate.kernel.verdicts import Outcome, Reason, Verdict, denial, worst_of
from sentinel_gate.kernel.workspaces import Workplace

GRANTED = Reason("granted", "An approver's grant covers this call.")


class RequiredBadge(NamedTuple):
    """An agent or upstream is tied to this entry of the registry, which must hold `minimum` or better."""

    entry: str
    minimum: str

    def denial(self, held: Badge | None) -> Verdict | None:
        """`held` is None for an entry that was never published."""
        if (held or Badge()).at_least(self.minimum):
            return None
        has = "was never published" if held is None else "holds no badge" if held.name == "none" else f"is {held.name}"
        message = f"The registry's '{self.entry}' must hold the badge {self.minimum} or better, and it {has}."
        return denial("badge-required", message)


@dataclass(frozen=True, kw_only=True)
class Rules(Toolbox):
    """All that the operator's configuration says about verdicts."""

    # The tools that the application runs itself, once the gate has released the call.
    run_by_client: Collection[str]
    policy: Policy
    # By agent, and by tool for the upstream that runs it.
    agent_badges: Mapping[str, RequiredBadge]
    upstream_badges: Mapping[str, RequiredBadge]
    max_pending_approvals: int
    # In observe mode, a call that passes rule 1 runs whatever its verdict is.
    observe: bool = False
    # By agent, the tools whose holds its end user may decide.
    confirmable_tools: Mapping[str, frozenset[str]] = field(default_factory=dict)
    budgets: tuple[Budget, ...] = ()

    def user_may_confirm(self, agent: str, steps: list[Step], verdict: Verdict) -> bool:
        """Only if every reason for the hold is a rule that leaves it to the end user."""
        return all(step.tool.name in self.confirmable_tools.get(agent, ()) for step in steps) and all(
            reason.rule in self.policy.confirmable for reason in verdict.reasons
        )


class ToolCall(NamedTuple):
    agent: str
    tool: str
    arguments: Json
    # The call's digest, keyed. An approval is bound to it.
    payload: bytes = b""
    has_token: bool = False
    # For a protocol with no place for a token: sending the same call again redeems its approval.
    redeem_by_retry: bool = False
    # The caller cannot run a tool itself.
    no_release: bool = False


@dataclass(frozen=True)
class Definition:
    """A tool as it is now: the operator's declaration together with what its server offers."""

    # An approval is bound to this, so it lapses when the tool changes.
    fingerprint: bytes = b""
    schemas: tuple[ArgumentSchema, ...] = ()

    @cached_property
    def fields(self) -> frozenset[str]:
        """The keys that its schemas name."""
        return frozenset().union(*(schema.fields for schema in self.schemas))


@dataclass(slots=True)
class Snapshot:
    """Everything but the rules that a verdict depends on. Nothing in it says whether it came from a cache."""

    now: datetime
    conversation: Conversation
    user: User | None
    # The denial instead, if the tool is suspended or its server cannot be reached.
    definition: Definition | Verdict
    signals: Signals = Signals()  # noqa: RUF009 (frozen)
    agent_badge: Badge | None = None
    upstream_badge: Badge | None = None
    # The earlier call that this request repeats, by its idempotency key or within the repeat window.
    repeated_call: str | None = None
    # The approval that the call's token names or, without a token, the latest one of this payload.
    approval: Approval | None = None
    pending_approvals: int = 0
    # The ids of the open grants for this call's targets.
    grants: Mapping[Granted, str] = field(default_factory=dict)
    # Where the call acts, with the links that its paths lead through.
    place: Workplace = Workplace()  # noqa: RUF009 (frozen)
    # What each account that the call would be charged to has spent within its budget's window.
    spent: Mapping[Account, Decimal] = field(default_factory=dict)


class Decision(NamedTuple):
    verdict: Verdict
    # Whether the call is to be dispatched or released.
    runs: bool = False
    facts: Facts | None = None
    # The existing approval that the call waits for, uses, or was refused by.
    approval: Approval | None = None
    # What happens to the snapshot's approval: it is "used", "expired", "refused" or "superseded".
    approval_step: str | None = None
    opens_approval: bool = False
    used_grants: tuple[str, ...] = ()
    # The fault that denied the call, for the log.
    error: Exception | None = None
    # The end user may decide the approval that it opens.
    confirmable: bool = False
    steps: list[Step] | None = None
    # What the call adds to budgets if it runs.
    charges: list[Charge] | None = None


class Repeat(NamedTuple):
    """Nothing is decided or run: the request gets the outcome of an earlier call."""

    call: str


class _Case(NamedTuple):
    """A call that has passed rule 1."""

    rules: Rules
    snapshot: Snapshot
    call: ToolCall
    definition: Definition
    steps: list[Step]
    charges: list[Charge]


def decide(rules: Rules, snapshot: Snapshot, call: ToolCall) -> Decision | Repeat:
    """Deny beats hold, hold beats allow, and any error denies."""
    if snapshot.repeated_call is not None:
        return Repeat(snapshot.repeated_call)

    # Rule 1, which observe mode enforces too: a declared tool, given to this agent, with arguments that fit its schema.
    definition = screen(rules, call) or snapshot.definition
    if isinstance(definition, Verdict):
        return Decision(definition)
    if invalid := screen_arguments(call.arguments, definition.schemas):
        return Decision(invalid)

    try:
        steps = expand(rules, call.agent, call.tool, call.arguments, definition.fields, snapshot.place)
        if isinstance(steps, Verdict):
            return Decision(steps)
        steps = with_history(steps, snapshot.conversation)
        case = _Case(
            rules, snapshot, call, definition, steps, budgets.charges(rules.budgets, call.agent, snapshot.user, steps)
        )
        facts, verdict = _evaluate(case, frozenset())
        if rules.observe and not call.has_token:
            decision = Decision(verdict, True, facts)
        elif verdict.outcome is Outcome.DENY:
            # The rules are asked again when a call comes back with an approval, and a denial wins over it.
            decision = Decision(verdict, False, facts)
        else:
            decision = _with_approvals(case, facts, verdict)
        return decision._replace(steps=steps, charges=case.charges)
    except Exception as error:
        return Decision(denial("decision-error", "The gate could not decide this call. Its log says why."), error=error)


def screen(rules: Rules, call: ToolCall) -> Verdict | None:
    """The denial that the call gets whatever its tool's server offers, so that the server need not be asked."""
    if refused := screen_tool(call.agent, call.tool, rules.tools, rules.given):
        return refused
    if call.no_release and call.tool in rules.run_by_client:
        return denial("run-by-client", "The application runs this tool (run: client), so it cannot be called here.")
    return None


def steps_of(rules: Rules, call: ToolCall, definition: Definition, place: Workplace) -> list[Step]:
    """For whoever loads a snapshot, to tell what it needs. Empty for a call that `decide` will deny."""
    try:
        steps = expand(rules, call.agent, call.tool, call.arguments, definition.fields, place)
    except Exception:
        return []
    return [] if isinstance(steps, Verdict) else steps


def as_run(attempt: Attempt, decision: Decision, *, approved: bool) -> Attempt:
    """`attempt`, with what later calls must know now that it runs. `approved` is whether a person let it."""
    facts, steps = decision.facts, decision.steps
    assert facts is not None and steps is not None
    tool, arguments = steps[0].tool, steps[0].arguments
    attempt = replace(attempt, ran=True, approved=approved, trust=tool.result, changes=facts.call.tool.effect.changes)
    if marks := tuple(mark for step in steps for mark in step.note.marks):
        attempt = replace(attempt, marks=marks)
    if tool.name != attempt.tool:
        attempt = replace(attempt, inner_tool=tool.name, inner_arguments=arguments)
    if facts.call.workspace is None:
        return attempt
    remembered = facts.targets if approved and facts.call.tool.effect is not Effect.CRITICAL else ()
    targets = tuple({(t.kind, form): None for t in remembered if (form := normal_form(t.kind, t.value))})
    flagged = {(t.kind, normal_form(t.kind, t.value)) for t in remembered if t.path in facts.from_flagged}
    attempt = replace(attempt, approved_despite_flag=tuple(target for target in targets if target in flagged))
    page = facts.page
    has_one_target = len(steps) == 1 and facts.has_target and len(facts.targets) == 1
    if has_one_target and tool.effect in PAGE_EFFECTS and [kind for kind, _ in targets] == ["url"]:
        page = targets[0][1]
    return replace(attempt, approved_targets=targets, page=page, links_followed=links_followed(facts))


def is_over_budget(verdict: Verdict) -> bool:
    return any(reason.rule in (budgets.EXCEEDED, budgets.INCOMPLETE) for reason in verdict.reasons)


def _evaluate(case: _Case, grants: frozenset[Granted]) -> tuple[Facts, Verdict]:
    """Traces the origin of every argument, checks budgets and required badges, and asks the Cedar rules."""
    rules, snapshot, call = case.rules, case.snapshot, case.call
    verdicts = budgets.objections(case.charges, snapshot.spent)
    unattended = not verdicts and any(charge.budget.unattended for charge in case.charges)
    badges = (snapshot.agent_badge or Badge(), snapshot.upstream_badge or Badge())
    each = []
    for tool, arguments, fields, leaves, place, note in case.steps:
        known = (snapshot.now, snapshot.user, snapshot.signals, *badges, grants, fields)
        in_context = Call(call.agent, tool, arguments, *known, rules.workspace, place, unattended, note)
        each.append(gather(in_context, snapshot.conversation, rules.allowlists, leaves))
    facts = each[0] if len(each) == 1 else _together(each, rules.tools[call.tool], call.arguments)
    for required, held in (
        (rules.agent_badges.get(call.agent), snapshot.agent_badge),
        (rules.upstream_badges.get(call.tool), snapshot.upstream_badge),
    ):
        if required and (denied := required.denial(held)):
            return facts, denied
    return facts, worst_of([*map(rules.policy.decide, each), *verdicts])


def _together(each: list[Facts], called: Tool, arguments: Json) -> Facts:
    """The facts of several steps as those of the whole call: what an approver is shown, and what is remembered."""
    tools = [facts.call.tool for facts in each]
    tool = replace(
        called,
        effect=worst(tool.effect for tool in tools),
        approvers=max(tool.approvers for tool in tools),
        always_approve=any(tool.always_approve for tool in tools),
    )
    pages = [facts.page for facts in each if facts.page]
    # The result is one page only if no other step adds to it.
    alone = len(pages) == 1 and all(facts.page or facts.call.tool.dispatches for facts in each)
    lists: dict[str, Any] = {
        name: tuple(dict.fromkeys(item for facts in each for item in getattr(facts, name)))
        for name in ("targets", "refs", "composed", "links", "copied", "protected", "secret", "from_flagged")
    }
    call = each[0].call._replace(tool=tool, arguments=arguments)
    audience = max((facts.audience for facts in each), key=[*Audience].index)
    return each[0]._replace(call=call, audience=audience, page=pages[0] if alone else None, **lists)


def _with_approvals(case: _Case, facts: Facts, verdict: Verdict) -> Decision:
    """What approvals and grants make of a call that the rules allow or hold."""
    rules, snapshot, call, definition = case[:4]
    approval = snapshot.approval
    confirmable = rules.user_may_confirm(call.agent, case.steps, verdict)
    lapsed = verdict.outcome is Outcome.HOLD and _has_lapsed(approval, call, verdict, confirmable)
    if not lapsed and (redeemed := _redeem(approval, call, definition, verdict)):
        # The call that a grant was made from is one of that grant's uses.
        granted = redeemed.runs and approval is not None and approval.channel == BY_GRANT
        used = covering(facts.grantable, snapshot.grants).values() if granted else ()
        return redeemed._replace(facts=facts, used_grants=tuple(sorted(set(used))))
    allowed = verdict.outcome is Outcome.ALLOW
    if runs := Decision(verdict, True, facts) if allowed else _use_grants(case, facts):
        # An open approval of this payload ends here, or it could run the call a second time.
        return runs._replace(approval_step="superseded") if approval and approval.state in OPEN else runs
    return _hold(rules, snapshot, definition, verdict, lapsed)._replace(facts=facts, confirmable=confirmable)


def _has_lapsed(approval: Approval | None, call: ToolCall, verdict: Verdict, confirmable: bool) -> bool:
    """An open approval lapses once its call is held for something that it did not ask, or not of the right person."""
    if approval is None or approval.payload != call.payload or approval.state not in OPEN:
        return False
    rests_on_end_user = approval.confirmable if approval.state is State.PENDING else approval.by_end_user
    return (rests_on_end_user and not confirmable) or (is_over_budget(verdict) and not approval.over_budget)


def _redeem(approval: Approval | None, call: ToolCall, definition: Definition, verdict: Verdict) -> Decision | None:
    """What the approval that the call presents makes of it. None if it presents none."""
    if approval is None:
        unknown = denial("approval-unknown", "This is not a token that the gate issued.")
        return Decision(unknown) if call.has_token else None
    if not call.has_token:
        approved = approval.state is State.APPROVED and approval.definition == definition.fingerprint
        # A rejection stands for as long as the approval would have, or each retry would ask the person again.
        rejected = approval.state is State.REJECTED and approval.read_at < approval.expires_at
        if not (rejected or (approved and call.redeem_by_retry)):
            return None
    if reason := why_not_redeemable(approval, call.payload, definition.fingerprint):
        own = approval if approval.payload == call.payload else None
        return Decision(Verdict(Outcome.DENY, (reason,)), approval=own, approval_step="refused")
    if approval.state is State.PENDING:
        waiting = Verdict(Outcome.HOLD, (Reason("approval-pending", "The call is waiting for a decision."),))
        return Decision(verdict if verdict.outcome is Outcome.HOLD else waiting, approval=approval)
    allowed = Verdict(Outcome.ALLOW, (Reason("approved", f"Approved by {', '.join(approval.approved_by)}."),))
    return Decision(allowed, True, approval=replace(approval, stored_state=State.USED), approval_step="used")


def _use_grants(case: _Case, facts: Facts) -> Decision | None:
    """Lifts a hold if the rules allow the call once its granted targets are trusted."""
    if case.snapshot.grants and (grants := covering(facts.grantable, case.snapshot.grants)):
        facts, verdict = _evaluate(case, frozenset(grants))
        if verdict.outcome is Outcome.ALLOW:
            used = tuple(sorted(set(grants.values())))
            return Decision(Verdict(Outcome.ALLOW, (GRANTED,)), True, facts, used_grants=used)
    return None


def _hold(rules: Rules, snapshot: Snapshot, definition: Definition, verdict: Verdict, lapsed: bool) -> Decision:
    """Joins the open approval of this payload, or asks for a new one."""
    latest, step, pending = snapshot.approval, None, snapshot.pending_approvals
    if latest is not None and latest.stored_state in OPEN:
        if latest.state in OPEN and latest.definition == definition.fingerprint and not lapsed:
            return Decision(verdict, approval=latest)
        # It has run out, has lapsed, or was for another definition of the tool.
        step, pending = "expired", pending - (latest.state is State.PENDING)
    if pending >= (most := rules.max_pending_approvals):
        message = f"This conversation has {most} approvals pending, its limit (limits.max_pending_approvals)."
        return Decision(denial("too-many-approvals", message), approval_step=step)
    return Decision(verdict, approval_step=step, opens_approval=True)
