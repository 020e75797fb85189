"""Counts sealed audit records into the overview's figures, beside the request path."""

import asyncio
import json
import logging
import math
from collections import Counter, defaultdict
from collections.abc import Mapping
from enum import StrEnum

from sentinel_gate.kernel.canonical import Json
from sentinel_gate.refusals import Unavailable
from sentinel_gate.store import activity
from sentinel_gate.store.activity import Asked, Counts
from sentinel_gate.store.database import Database, Row

log = logging.getLogger(__name__)

# Prompts past this many in one conversation are counted together.
MOST_PROMPTS = 4

_BATCH = 2000
_PAUSE_SECONDS = 5
# Waiting times are counted in classes, each this much wider than the last.
_GROWTH = 1.05
_SHORTEST_WAIT = 0.01


class Measure(StrEnum):
    """These are stored. The comments say what each one's labels are."""

    CALLS = "calls"  # the verdict
    HOLDS = "hold"  # the rule
    DENIALS = "deny"  # the rule
    SCANS = "scans"  # the scan's state
    CONVERSATIONS = "conversations"
    PROMPTS = "prompts"  # which of its conversation's it was; counted when that conversation was opened
    WAITS = "waits"  # the class


async def keep_counting(database: Database) -> None:
    failing = False
    while True:
        await asyncio.sleep(_PAUSE_SECONDS)
        try:
            while await count_more(database):
                pass
            failing = False
        except Unavailable:
            continue
        except Exception:
            if not failing:
                log.exception("the overview's counts failed, and will be tried again")
            failing = True


async def count_more(database: Database) -> int:
    """Counts one batch, and gives the number of sealed records that are left."""
    async with database.connection() as connection:
        progress = await activity.progress(connection)
        if progress.counted >= progress.sealed:
            return 0
        async with connection.transaction():
            progress = await activity.progress(connection, lock=True)
            until = max(progress.counted, min(progress.sealed, progress.counted + _BATCH))
            rows = await activity.records(connection, progress.counted, until)
            details = [_detail(row) for row in rows]
            named = [str(detail["approval"]) for detail in details if detail.get("approval")]
            asked = await activity.asked(connection, named, MOST_PROMPTS + 1)
            counts: defaultdict[str, Counts] = defaultdict(Counter)
            for row, detail in zip(rows, details, strict=True):
                _count(counts[row["agent"]], row, detail, asked.get(str(detail.get("approval"))))
            await activity.add(connection, counts, until)
    return progress.sealed - until


def wait_percentile(classes: Mapping[str, int], share: float) -> float | None:
    """In seconds, to within 2.5%."""
    left = share * sum(classes.values())
    for number in sorted(map(int, classes)):
        left -= classes[str(number)]
        if left <= 0:
            return round(_GROWTH**number, 2)
    return None


def _count(counts: Counts, row: Row, detail: dict[str, Json], asked: Asked | None) -> None:
    at, kind, times = row["at"], row["kind"], row["count"]
    if kind == "call.decided":
        # A waiting call that is sent again is still one hold.
        if row["verdict"] == "hold" and asked and asked.first_call != detail.get("call"):
            return
        counts[at, Measure.CALLS, str(row["verdict"])] += times
        reasons = detail.get("reasons")
        for reason in reasons if isinstance(reasons, list) else ():
            if isinstance(reason, dict):
                counts[at, Measure(row["verdict"]), str(reason.get("rule"))] += times
    elif kind == "scan":
        counts[at, Measure.SCANS, str(row["detail"])] += times
    elif kind == "conversation.opened":
        counts[at, Measure.CONVERSATIONS, ""] += times
    elif asked is None:
        return
    elif kind == "approval.requested":
        counts[asked.conversation_opened_at, Measure.PROMPTS, str(asked.nth)] += times
    # A wait ends once: not at the first of two approvers, nor again if the approval is then taken back.
    elif detail.get("state") == "approved" if kind == "approval.approved" else not asked.was_approved:
        seconds = max((at - asked.at).total_seconds(), _SHORTEST_WAIT)
        counts[at, Measure.WAITS, str(round(math.log(seconds, _GROWTH)))] += times


def _detail(row: Row) -> dict[str, Json]:
    """A record that was altered is for the chain's verification to report. It must not stop the counting."""
    try:
        detail = json.loads(row["detail"]) if row["detail"] and row["kind"] != "scan" else {}
    except (ValueError, RecursionError):
        return {}
    return detail if isinstance(detail, dict) else {}
