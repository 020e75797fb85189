"""What an approver is shown: the call whole, each target's origin, and the untrusted passage that it came from."""

from collections.abc import Callable
from functools import partial

from sentinel_gate.audit.redaction import Redactor
from sentinel_gate.enforce.unit_of_work import UnitOfWork
from sentinel_gate.host.tasks import compute
from sentinel_gate.kernel.canonical import Json
from sentinel_gate.kernel.conversation import Conversation, Origin
from sentinel_gate.kernel.credentials import is_secret_name
from sentinel_gate.kernel.events import Message
from sentinel_gate.kernel.facts import Facts, Traced
from sentinel_gate.kernel.passages import Passage, UntrustedText, around, source_of
from sentinel_gate.kernel.paths import show
from sentinel_gate.kernel.verdicts import Verdict
from sentinel_gate.store import events
from sentinel_gate.store.database import Row
from sentinel_gate.store.keyring import Keyring

# Each search reads the conversation's untrusted text once.
_MOST_SEARCHES = 25
# A search is this many times quicker, byte for byte, than the work that `compute` is measured by.
_SEARCH_SPEED = 10
_MOST_FLAGS = 25
# The arguments are always shown whole. Past this many targets, those of unknown origin are listed first.
_MOST_TARGETS = 200
_WRITTEN_BY_OTHERS = {"arguments", "asked", "id", "message", "path", "value", "source", "before", "match", "after"}

_Search = tuple[dict[str, Json], Callable[[UntrustedText], Passage | None]]


def secrets_of(facts: Facts | None, conversation: Conversation) -> list[str]:
    """Values to mask in this call although nothing in their shape or key gives them away."""
    named = (*facts.targets, *facts.refs) if facts else ()
    return [*(str(traced.value) for traced in named if is_secret_name(traced.kind)), *conversation.credentials.given]


async def gather_evidence(unit: UnitOfWork, keyring: Keyring, facts: Facts, digest: str, verdict: Verdict) -> Json:
    roles = (("to", facts.targets), ("ref", facts.refs), ("link", facts.links))
    named = [(role, traced) for role, found in roles for traced in found]
    if len(named) > _MOST_TARGETS:
        named.sort(key=lambda pair: pair[1].origin is not Origin.UNKNOWN)
    targets = [_target(role, traced) for role, traced in named[:_MOST_TARGETS]]
    copied: list[dict[str, Json]] = [{"path": show(path), "passage": None} for path, _ in facts.copied[:_MOST_TARGETS]]
    searches: list[_Search] = [
        *(
            (target, partial(UntrustedText.find_value, value=str(target["value"])))
            for target in targets
            if target["origin"] == Origin.UNKNOWN
        ),
        *(
            (item, partial(UntrustedText.find_run, run=run))
            for item, (_, run) in zip(copied, facts.copied, strict=False)
        ),
    ]
    del searches[_MOST_SEARCHES:]
    if searches:
        await compute(unit.cached.memory_bytes // _SEARCH_SPEED, partial(_search, unit, searches))
    signals = facts.call.signals
    found = await events.findings(unit.connection, unit.id, _MOST_FLAGS) if signals.flagged or signals.unscanned else ()
    flags = [await _flag(unit, keyring, finding) for finding in found]
    return {
        "digest": digest,
        "grantable": sorted(facts.grantable),
        "secrets": secrets_of(facts, unit.state),
        "shown": {
            "effect": facts.call.tool.effect,
            "arguments": facts.call.arguments,
            "reasons": [vars(reason) for reason in verdict.reasons],
            "user": unit.user and unit.user.described(),
            "asked": list(unit.state.asked),
            "targets": targets,
            "more_targets": len(named) - len(targets),
            "copied": copied,
            "flags": flags,
        },
    }


def informed(redactor: Redactor, evidence: Json) -> Redactor:
    """One that knows the credentials in this call."""
    return redactor.knowing(evidence["shown"]["arguments"], evidence["secrets"]) if evidence else redactor


def masked(redactor: Redactor, evidence: Json) -> Json:
    """What is shown, with credentials masked in the parts that others wrote, and only there."""
    redactor = informed(redactor, evidence)

    def mask(value: Json) -> Json:
        if isinstance(value, dict):
            return {
                key: redactor.mask(item) if key in _WRITTEN_BY_OTHERS else mask(item) for key, item in value.items()
            }
        return [mask(item) for item in value] if isinstance(value, list) else value

    return mask(evidence["shown"])


def _target(role: str, traced: Traced) -> dict[str, Json]:
    return {**traced._asdict(), "path": show(traced.path), "role": role, "passage": None}


def _search(unit: UnitOfWork, searches: list[_Search]) -> None:
    """Gives each item the first passage that holds it."""
    for item, find in searches:
        if passage := next(filter(None, map(find, list(unit.cached.untrusted.values()))), None):
            item["passage"] = vars(passage)


async def _flag(unit: UnitOfWork, keyring: Keyring, finding: Row) -> Json:
    spans = finding["scan_spans"] or ()
    worst = max(spans, key=lambda span: (span["score"], span["end"] - span["start"]), default=None)
    if text := unit.cached.untrusted.get(finding["seq"]):
        source, passage = text.source, worst and text.span(worst["part"], worst["start"], worst["end"])
    else:
        # The user's own words are scanned too, although they are trusted.
        message = await events.get(unit.connection, keyring, unit.id, finding["seq"])
        assert isinstance(message, Message)
        source = source_of(message)
        passage = worst and around(message.text, worst["start"], worst["end"], source)
    about = {"event": finding["seq"], "state": finding["scan"], "score": finding["scan_score"], "source": source}
    return about | {"passage": passage and vars(passage)}
