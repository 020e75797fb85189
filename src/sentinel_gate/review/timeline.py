"""A conversation as people read it: what came in and from where, and each call's way through the gate."""

from collections import deque
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from typing import Literal

from sentinel_gate.audit.redaction import Redactor, abridge
from sentinel_gate.config.load import Configuration
from sentinel_gate.enforce import history
from sentinel_gate.enforce.history import Entry
from sentinel_gate.host.tasks import compute
from sentinel_gate.kernel.approvals import State
from sentinel_gate.kernel.canonical import Json
from sentinel_gate.kernel.credentials import Credentials, credentials_in, is_secret_name
from sentinel_gate.kernel.events import Attempt, Message, Provenance, Result
from sentinel_gate.kernel.paths import matches, show, walk
from sentinel_gate.kernel.verdicts import Outcome, Reason, Status
from sentinel_gate.review.excerpts import Segment, Span, segments
from sentinel_gate.store import approvals, summaries
from sentinel_gate.store.conversations import ConversationRow
from sentinel_gate.store.database import Connection
from sentinel_gate.store.events import ScanState
from sentinel_gate.store.keyring import Keyring

Detection = Literal["off", "clean", "flagged", "unscanned", "cleared"]

_MOST_TEXTS = 50
_MOST_SECRETS = 32
_MOST_OWN = 16
# A page ends early once it holds this many bytes of content.
_PAGE_BYTES = 2_000_000


@dataclass(frozen=True)
class Scan:
    state: ScanState
    score: float | None


@dataclass(frozen=True)
class Text:
    # Where in a result it stands. Empty for a message.
    path: str
    segments: list[Segment]


@dataclass(frozen=True)
class _Content:
    seq: int
    at: datetime
    untrusted: bool
    private: bool
    scan: Scan | None
    texts: list[Text]
    more_texts: int


@dataclass(frozen=True)
class MessageEvent(_Content):
    type: Literal["message"]
    provenance: Provenance
    source: str


@dataclass(frozen=True)
class ResultEvent(_Content):
    type: Literal["result"]
    call: str
    tool: str
    failed: bool
    value: Json


@dataclass(frozen=True)
class ApprovalStep:
    id: str
    state: State
    required: int
    approved_by: list[str]
    rejected_by: str | None
    rejection: str | None
    expires_at: datetime


@dataclass(frozen=True)
class CallEvent:
    type: Literal["call"]
    seq: int
    at: datetime
    id: str
    tool: str
    arguments: Json
    # Whether the conversation held untrusted content before it.
    tainted: bool
    # The worst that the detector has made of the content before it.
    detection: Detection
    verdict: Outcome
    reasons: list[Reason]
    approval: ApprovalStep | None
    status: Status
    finished_at: datetime | None
    result_seq: int | None
    resolved_by: str | None


@dataclass(frozen=True)
class Stretch:
    events: list[MessageEvent | ResultEvent | CallEvent]
    # The seq of the first event that brought untrusted content, wherever in the conversation it is.
    tainted_at: int | None


@dataclass
class _Reading:
    """What the events read so far add up to."""

    tainted_at: int | None = None
    scans: set[ScanState | None] = field(default_factory=set)
    credentials: Credentials = field(default_factory=Credentials)
    # Those in calls' arguments.
    secrets: deque[str] = field(default_factory=lambda: deque(maxlen=_MOST_SECRETS))

    def take(self, config: Configuration, entry: Entry) -> None:
        event = entry.stored.event
        self.scans.add(entry.stored.scan)
        if self.tainted_at is None and entry.labelled and entry.labelled.tainting:
            self.tainted_at = entry.stored.seq
        self.credentials.absorb(event)
        if isinstance(event, Attempt):
            self.secrets += (secret for secret in _given_secrets(config, event) if secret not in self.secrets)

    def known(self, config: Configuration, entry: Entry) -> list[str]:
        """What the trail masks at this event. Its own must not crowd those out: a redactor takes only so many."""
        event = entry.stored.event
        own = _given_secrets(config, event) if isinstance(event, Attempt) else []
        own += credentials_in(event.value) if isinstance(event, Result) else []
        return [*own[:_MOST_OWN], *self.credentials.given, *self.credentials.overheard, *own]

    def detection(self, attempt: Attempt, *, detecting: bool) -> Detection:
        rules = {reason.rule for reason in attempt.verdict.reasons}
        if "injection-flagged" in rules:
            return "flagged"
        if "content-unscanned" in rules:
            return "unscanned"
        if ScanState.FLAGGED in self.scans:
            return "flagged"
        if ScanState.INCOMPLETE in self.scans or (detecting and ScanState.UNSCANNED in self.scans):
            return "unscanned"
        if ScanState.CLEARED in self.scans:
            return "cleared"
        return "clean" if detecting else "off"


async def read(
    config: Configuration,
    keyring: Keyring,
    masks: Redactor,
    connection: Connection,
    row: ConversationRow,
    after: int,
    limit: int,
    *,
    detecting: bool,
) -> Stretch:
    """Labels depend on all that came before, so it reads from the start, and keeps only the events asked for."""
    reading, size = _Reading(), 0
    page: list[tuple[Entry, Detection, list[str]]] = []
    async for entry in history.entries(connection, keyring, row.id):
        stored, full = entry.stored, len(page) >= limit or size > _PAGE_BYTES
        if full and (reading.tainted_at or not row.tainted):
            break
        await compute(stored.size, partial(reading.take, config, entry))
        if stored.seq > after and not full:
            event, size = stored.event, size + stored.size
            detection = reading.detection(event, detecting=detecting) if isinstance(event, Attempt) else "off"
            page.append((entry, detection, await compute(stored.size, partial(reading.known, config, entry))))

    attempts = (entry.stored.event for entry, *_ in page)
    standings = await summaries.standings(connection, [each.call for each in attempts if isinstance(each, Attempt)])
    steps = {id: await _step(connection, id) for id in {standing.approval for standing in standings.values()}}
    # What turned out to be a credential only later is masked where it stood before, too.
    later = [*reading.credentials.given, *reversed(reading.secrets), *reading.credentials.overheard]

    def shown(entry: Entry, detection: Detection, known: list[str]) -> MessageEvent | ResultEvent | CallEvent:
        stored, event = entry.stored, entry.stored.event
        redactor = masks.knowing(None, [*known, *later])
        if isinstance(event, Message):
            return _message(redactor, entry, event, detecting=detecting)
        if isinstance(event, Result):
            return _result(redactor, entry, event, detecting=detecting)
        standing = standings[event.call]
        return CallEvent(
            type="call",
            seq=stored.seq,
            at=stored.at,
            id=event.call,
            tool=abridge(masks.text(event.tool)),
            arguments=abridge(redactor.mask(event.arguments)),
            tainted=reading.tainted_at is not None and reading.tainted_at < stored.seq,
            detection=detection,
            verdict=event.verdict.outcome,
            reasons=list(event.verdict.reasons),
            **{**vars(standing), "approval": steps[standing.approval]},
        )

    return Stretch(await compute(size, lambda: [shown(*each) for each in page]), reading.tainted_at)


def _given_secrets(config: Configuration, attempt: Attempt) -> list[str]:
    """Those that the arguments' keys or shapes give away, and those that the tool declares to be of such a kind."""
    tool = config.tools.get(attempt.tool)
    patterns = [role.pattern for role in tool.roles if is_secret_name(role.kind)] if tool else []
    declared = (str(value) for pattern in patterns for path, value in walk(attempt.arguments) if matches(pattern, path))
    return [*declared, *credentials_in(attempt.arguments)][:_MOST_SECRETS]


async def _step(connection: Connection, id: str | None) -> ApprovalStep | None:
    found = await approvals.get(connection, id) if id else None
    if found is None:
        return None
    decided = (list(found.approved_by), found.rejected_by, found.rejection)
    return ApprovalStep(found.id, found.state, found.required, *decided, found.expires_at)


def _message(redactor: Redactor, entry: Entry, message: Message, *, detecting: bool) -> MessageEvent:
    texts = [Text("", segments(message.text, redactor.text(message.text), _spans(entry, 0)))] if message.text else []
    return MessageEvent(
        **_content(entry, detecting=detecting),
        texts=texts,
        more_texts=0,
        type="message",
        provenance=message.provenance,
        source=redactor.text(message.source),
    )


def _result(redactor: Redactor, entry: Entry, result: Result, *, detecting: bool) -> ResultEvent:
    found = entry.labelled.texts if entry.labelled else ()
    marked = {span["part"] for span in entry.stored.scan_spans}
    texts = []
    for part in sorted(sorted(range(len(found)), key=lambda part: part not in marked)[:_MOST_TEXTS]):
        path, text = found[part]
        masked = redactor.mask(text, any(isinstance(step, str) and is_secret_name(step) for step in path))
        texts.append(Text(redactor.text(show(path)), segments(text, masked, _spans(entry, part))))
    return ResultEvent(
        **_content(entry, detecting=detecting),
        texts=texts,
        more_texts=len(found) - len(texts),
        type="result",
        call=result.call,
        tool=entry.tool or "",
        failed=result.error is not None,
        value=abridge(redactor.mask(result.value if result.error is None else result.error)),
    )


def _content(entry: Entry, *, detecting: bool) -> dict[str, Json]:
    stored, labelled = entry.stored, entry.labelled
    scanned = stored.scan is not None and (detecting or stored.scan is not ScanState.UNSCANNED)
    return {
        "seq": stored.seq,
        "at": stored.at,
        "untrusted": bool(labelled and labelled.tainting),
        "private": bool(labelled and labelled.private),
        "scan": Scan(stored.scan, stored.scan_score) if scanned and stored.scan else None,
    }


def _spans(entry: Entry, part: int) -> list[Span]:
    return [(span["start"], span["end"], span["score"]) for span in entry.stored.scan_spans if span["part"] == part]
