"""Comes to the verdict on one call, in its turn in the conversation. It runs nothing."""

import logging
from contextlib import nullcontext
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from typing import NamedTuple

from sentinel_gate.config.tools import Tied
from sentinel_gate.enforce.badges import badge_of
from sentinel_gate.enforce.catalog import Definition
from sentinel_gate.enforce.holds import Holds
from sentinel_gate.enforce.parts import Parts
from sentinel_gate.enforce.requests import CallRequest
from sentinel_gate.enforce.turns import Locked, NeedsLock, Turn
from sentinel_gate.host.tasks import compute
from sentinel_gate.kernel.approvals import Approval
from sentinel_gate.kernel.badges import Badge
from sentinel_gate.kernel.events import User
from sentinel_gate.kernel.facts import Call, Facts, Granted, Signals, gather
from sentinel_gate.kernel.policy.screening import screen_arguments
from sentinel_gate.kernel.verdicts import Outcome, Reason, Verdict, denial
from sentinel_gate.store import grants
from sentinel_gate.store.keyring import Keyring

log = logging.getLogger(__name__)

_NOT_TIED = (Badge(), None)


class Payload(NamedTuple):
    """A call's digest: plain for people, keyed for the database."""

    digest: str
    keyed: bytes
    size: int


class Admission(NamedTuple):
    verdict: Verdict
    runs: bool = False
    facts: Facts | None = None
    approval: Approval | None = None
    grants: tuple[str, ...] = ()


def grant_subject(keyring: Keyring, agent: str, user: User | None, tool: str, granted: Granted) -> bytes:
    return keyring.fingerprint("grant", agent, user.id if user else None, tool, *granted)


async def admit(
    parts: Parts, turn: Turn, request: CallRequest, payload: Payload, definition: Definition, signals: Signals
) -> Admission:
    config = parts.config
    if invalid := await compute(payload.size, partial(screen_arguments, request.arguments, definition.schemas)):
        return Admission(invalid)

    def evaluate(call: Call) -> tuple[Facts | None, Verdict]:
        try:
            facts = gather(call, turn.state, config.allowlists)
            return facts, config.policy.decide(facts)
        except Exception:
            log.exception("a decision failed, which denies")
            return None, denial("decision-error", "The gate could not decide this call. Its log says why.")

    upstream = config.settings.upstreams.get(config.settings.tools[request.tool].run.mcp or "")
    agent_badge, agent_short = await _badge(parts, turn, config.settings.agents[request.agent])
    upstream_badge, upstream_short = await _badge(parts, turn, upstream)
    tool, now, fields = config.tools[request.tool], datetime.now(UTC), definition.fields
    call = Call(
        request.agent, tool, request.arguments, now, turn.user, signals, agent_badge, upstream_badge, fields=fields
    )
    await turn.keep_step()
    facts, verdict = await compute(payload.size + turn.state.unindexed, partial(evaluate, call))
    await turn.keep_step()
    if facts is None:
        return Admission(verdict)
    verdict = agent_short or upstream_short or verdict
    if config.settings.mode == "observe" and request.approval_token is None:
        return Admission(verdict, True, facts)
    # A deny wins over an approval: the rules are asked again when a token comes back.
    if verdict.outcome is Outcome.DENY:
        return Admission(verdict, False, facts)

    if not isinstance(turn, Locked):
        # Approvals and grants are only ever read, opened or used under their row locks.
        if verdict.outcome is Outcome.HOLD or request.approval_token is not None:
            raise NeedsLock
        if request.redeem_by_retry:
            turn.presume(not_held=payload.keyed)
        return Admission(verdict, True, facts)

    holds = Holds(parts, turn, payload.keyed, definition.fingerprint)
    settled = None
    if request.approval_token is not None:
        settled = await holds.redeem_token(request.approval_token, verdict)
    elif request.redeem_by_retry:
        settled = await holds.redeem_latest(verdict)
    if settled is None and verdict.outcome is Outcome.HOLD:
        if open_grants := await _open_grants(parts.keyring, turn, facts):
            granted, relaxed = await compute(
                payload.size, partial(evaluate, call._replace(grants=frozenset(open_grants)))
            )
            if relaxed.outcome is Outcome.ALLOW:
                used = sorted(open_grants.values())
                await grants.use(turn.connection, used)
                reason = Reason("granted", "An approver's grant covers this call.")
                return Admission(replace(relaxed, reasons=(reason,)), True, granted, grants=tuple(used))
        settled = await holds.hold(facts, payload.digest, verdict)
    verdict, approval = settled or (verdict, None)
    return Admission(verdict, verdict.outcome is Outcome.ALLOW, facts, approval)


async def _badge(parts: Parts, turn: Turn, tied: Tied | None) -> tuple[Badge, Verdict | None]:
    if tied is None or tied.registry is None:
        return _NOT_TIED
    async with nullcontext(turn.connection) if isinstance(turn, Locked) else parts.database.connection() as connection:
        return await badge_of(connection, tied)


async def _open_grants(keyring: Keyring, locked: Locked, facts: Facts) -> dict[Granted, str]:
    tool = facts.call.tool.name
    subjects = {
        grant_subject(keyring, locked.agent, locked.user, tool, granted): granted for granted in facts.grantable
    }
    found = await grants.lock_open(locked.connection, list(subjects), locked.id) if subjects else {}
    return {subjects[subject]: id for subject, id in found.items()}
