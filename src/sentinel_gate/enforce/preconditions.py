"""Each kind of fact that a verdict depends on, other than the conversation's own events.

A fact is one SQL expression. `UnitOfWork.read` evaluates it, or takes its value from the cache, and the commit
evaluates the same expression again. So a fact cannot be read without being checked, and the two cannot drift apart.
The few facts that are read without a check use `peek`, and say why that is safe.
"""

from collections.abc import Awaitable, Callable, Mapping
from datetime import timedelta
from decimal import Decimal

from sentinel_gate.enforce.unit_of_work import UnitOfWork
from sentinel_gate.kernel.approvals import Approval
from sentinel_gate.kernel.badges import Badge
from sentinel_gate.kernel.facts import Granted, Signals
from sentinel_gate.kernel.flags import FlaggedText
from sentinel_gate.refusals import Conflict, Unauthenticated
from sentinel_gate.store import approvals, budgets, grants, keys
from sentinel_gate.store.pins import Pinned
from sentinel_gate.store.statements import Sql


async def active_key(unit: UnitOfWork, id: str) -> None:
    """The caller's key was checked when its request arrived, but a request can wait for a model or for a person."""
    expression = Sql(f"SELECT {keys.STATE} FROM api_keys WHERE id = %s::text", (id,))
    if (state := await unit.read("key", expression, usually="active")) != "active":
        raise Unauthenticated(f"this key is {state or 'not known'}")


def pin(unit: UnitOfWork, pinned: Pinned) -> None:
    """The tool is still pinned to the definition that the catalog read, and no server has suspended it."""
    query = "SELECT digest FROM tool_pins WHERE upstream = %s::text AND name = %s::text AND offered_digest IS NULL"
    unit.require("pin", Sql(query, (pinned.upstream, pinned.name)), pinned.digest)


def verified_tools(entry: str) -> Sql:
    """A digest of the tool definitions that were verified for an entry of the registry."""
    return Sql("SELECT sha256(convert_to(tools, 'UTF8')) FROM registry_agents WHERE id = %s::text", (entry,))


def still_verified(unit: UnitOfWork, entry: str, digest: str | None) -> None:
    """No version with other definitions was verified since the catalog compared the tool with them."""
    unit.require("verified", verified_tools(entry), digest)


async def badge(unit: UnitOfWork, entry: str) -> Badge | None:
    """None for an entry that was never published."""
    expression = Sql("SELECT badge || ' ' || coalesce(score, 0) FROM registry_agents WHERE id = %s::text", (entry,))
    found = await unit.read(f"badge of {entry}", expression, usually=None, remember=True)
    return Badge(found.split()[0], int(found.split()[1])) if found else None


async def signals(unit: UnitOfWork, *, scanning_here: bool) -> Signals:
    """What the detector has made of the conversation. `scanning_here` is whether this server is still reading it."""

    def any_event(state: str) -> Sql:
        return Sql(f"EXISTS (SELECT FROM events WHERE conversation = %s::text AND scan = '{state}')", (unit.id,))

    flagged = await unit.read("flag", any_event("flagged"), usually="false", remember=True) == "true"
    failed = await unit.read("failed scan", any_event("incomplete"), usually="false", remember=True) == "true"
    # A scan that is under way counts against the call, so its ending before the commit is no reason to decide again.
    waiting = scanning_here or await unit.peek("waiting scan", any_event("unscanned"), usually="false") == "true"
    if not waiting:
        unit.require("waiting scan", any_event("unscanned"), "false")
    return Signals(flagged, failed or waiting, waiting)


async def flagged_text(unit: UnitOfWork, read_spans: Callable[[int], Awaitable[list[str]]]) -> FlaggedText:
    """The spans of an event never change, so the fact to check is which events have some."""
    query = """
        SELECT string_agg(seq::text, ' ' ORDER BY seq) FROM events
        WHERE conversation = %s::text AND scan IN ('flagged', 'incomplete')
    """
    found = await unit.read("flagged events", Sql(query, (unit.id,)), usually=None, remember=True)
    cached, wanted = unit.cached, frozenset(map(int, (found or "").split()))
    if not cached.flagged_events <= wanted:  # An approver has cleared one.
        cached.flagged_events, cached.flagged_text = frozenset(), FlaggedText()
    for seq in wanted - cached.flagged_events:
        cached.flagged_text.add(await read_spans(seq))
        cached.flagged_events |= {seq}
    return cached.flagged_text


async def spent(unit: UnitOfWork, windows: Mapping[bytes, timedelta]) -> dict[bytes, Decimal]:
    """What each account has spent within its window. It is read under the account's lock, so it can only fall."""
    await budgets.lock(unit.connection, windows)
    found = {}
    for account, window in windows.items():
        text, values = expression = budgets.spent(account, window)
        found[account] = Decimal(await expression.evaluate(unit.connection) or 0)
        unit.require("budget", Sql(f"({text}) <= %s::text::numeric", (*values, str(found[account]))), "true")
    return found


async def call_with_key(unit: UnitOfWork, key: bytes, payload: bytes) -> str | None:
    """The id of the call that had this idempotency key. A hold is no outcome yet, so the key may go on to redeem it."""
    query = """
        SELECT CASE WHEN payload <> %s::bytea THEN 'conflict' WHEN status <> 'held' THEN id END FROM calls
        WHERE conversation = %s::text AND idempotency_key = %s::bytea ORDER BY number DESC LIMIT 1
    """
    found = await unit.read("idempotency key", Sql(query, (payload, unit.id, key)), usually=None)
    if found == "conflict":
        raise Conflict("this Idempotency-Key was used with another payload")
    return found


async def recent_run(unit: UnitOfWork, payload: bytes, within: timedelta | None) -> str | None:
    """The id of an identical call that is running, or ran that recently. With no time, one that ended never counts.

    One that failed counts, as it may have done part of its work. One whose outcome is unknown counts until a person
    has resolved it.
    """
    query = """
        SELECT id FROM calls
        WHERE conversation = %s::text AND payload = %s::bytea AND NOT unsent AND (
            status IN ('running', 'unknown')
            OR status IN ('executed', 'failed') AND finished_at > clock_timestamp() - %s::interval)
        ORDER BY number DESC LIMIT 1
    """
    return await unit.read("recent run", Sql(query, (unit.id, payload, within or timedelta(days=-1))), usually=None)


async def latest_approval(unit: UnitOfWork, payload: bytes) -> str | None:
    query = (
        "SELECT id FROM approvals WHERE conversation = %s::text AND payload = %s::bytea ORDER BY number DESC LIMIT 1"
    )
    return await unit.read("latest approval", Sql(query, (unit.id, payload)), usually=None)


async def approval(unit: UnitOfWork, id: str) -> Approval | None:
    """It is read under its own row lock, so only time can change it before the commit: it can expire."""
    if found := await approvals.lock(unit.connection, id):
        unit.require(
            "approval", Sql(f"SELECT {approvals.STATE} FROM approvals WHERE id = %s::text", (id,)), found.state
        )
    return found


async def pending_approvals(unit: UnitOfWork) -> int:
    """Not checked: it matters only to a call that opens an approval, which holds the lock that any other would need."""
    query = f"SELECT count(*) FROM approvals WHERE conversation = %s::text AND {approvals.PENDING}"
    return int(await unit.peek("pending approvals", Sql(query, (unit.id,)), usually="0") or 0)


async def open_grants(
    unit: UnitOfWork, tool: str, subjects: Callable[[], Awaitable[Mapping[bytes, Granted]]]
) -> dict[Granted, str]:
    """The ids of the open grants among `subjects`. They are read under their row locks, so they can only expire."""
    query = f"EXISTS (SELECT FROM grants WHERE agent = %s::text AND tool = %s::text AND {grants.OPEN})"
    # Not checked: a call that misses a grant is held, and a hold is always decided again under the lock.
    if await unit.peek("any grant", Sql(query, (unit.agent, tool)), usually="false") == "false":
        return {}
    wanted = await subjects()
    found = await grants.lock_open(unit.connection, list(wanted), unit.id)
    ids = list(found.values())
    still_open = Sql(f"SELECT count(*) FROM grants WHERE id = ANY(%s::text[]) AND {grants.OPEN}", (ids,))
    unit.require("grant", still_open, str(len(ids)))
    return {wanted[subject]: id for subject, id in found.items()}
