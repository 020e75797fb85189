"""A conversation as people read it: what came in and from where, and each call's way through the gate."""

from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import partial
from typing import Literal

from sentinel_gate.audit.redaction import Redactor, abridge
from sentinel_gate.audit.targets import declared_secrets, masked_targets
from sentinel_gate.config.load import Configuration
from sentinel_gate.enforce import history
from sentinel_gate.enforce.history import Entry
from sentinel_gate.host.tasks import compute
from sentinel_gate.kernel.approvals import State
from sentinel_gate.kernel.canonical import Json
from sentinel_gate.kernel.credentials import Credentials, credentials_of, is_given, is_secret_name
from sentinel_gate.kernel.events import Attempt, Event, Message, Provenance, Result
from sentinel_gate.kernel.paths import map_strings, show
from sentinel_gate.kernel.results import block_texts, other_blocks
from sentinel_gate.kernel.verdicts import Outcome, Reason, Status
from sentinel_gate.review import attachments
from sentinel_gate.review.attachments import Attachment
from sentinel_gate.review.excerpts import Segment, Span, segments
from sentinel_gate.store import approvals, summaries
from sentinel_gate.store.conversations import ConversationRow
from sentinel_gate.store.database import Connection
from sentinel_gate.store.events import ScanState
from sentinel_gate.store.keyring import Keyring

Detection = Literal["off", "clean", "flagged", "unscanned", "cleared"]

# A page shortens only what is larger than this, in bytes: to so many texts, and a value to so many characters.
_SHOWN_WHOLE = 20_000
_MOST_TEXTS = 50
_PREVIEW = 2000
# Of the credentials that the user gave, that calls passed and that others wrote, this many of each are masked
# throughout a conversation. Each costs a search of every event that is shown.
_MOST_SECRETS = 500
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
    # What came with it that is not text.
    attachments: list[Attachment]
    # Something is left out here. The event's own route gives it whole.
    shortened: bool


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
    # Who and what it acts on, however much of the arguments is left out.
    targets: list[str]
    shortened: bool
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
    given: dict[str, None] = field(default_factory=dict)
    passed: dict[str, None] = field(default_factory=dict)
    overheard: dict[str, None] = field(default_factory=dict)

    def take(self, config: Configuration, entry: Entry) -> None:
        event = entry.stored.event
        self.scans.add(entry.stored.scan)
        if self.tainted_at is None and entry.labelled and entry.labelled.tainting:
            self.tainted_at = entry.stored.seq
        if isinstance(event, Attempt) and not event.secrets:
            # An earlier release did not store them.
            event = replace(event, secrets=declared_secrets(config.rules, event.tool, event.arguments))
        found = credentials_of(event)
        self.credentials.remember(event, found)
        kept = self.passed if isinstance(event, Attempt) else self.given if is_given(event) else self.overheard
        kept.update(dict.fromkeys([secret for secret in found if secret not in kept][: _MOST_SECRETS - len(kept)]))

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
    whole: bool = False,
) -> Stretch:
    """It reads every event, and keeps those asked for: labels depend on what came before, and masks on all of it."""
    reading, size = _Reading(), 0
    page: list[tuple[Entry, Detection, list[str]]] = []
    async for entry in history.entries(connection, keyring, row.id):
        stored = entry.stored
        await compute(stored.size, partial(reading.take, config, entry))
        if stored.seq > after and len(page) < limit and size <= _PAGE_BYTES:
            event, size = stored.event, size + stored.size
            detection = reading.detection(event, detecting=detecting) if isinstance(event, Attempt) else "off"
            page.append((entry, detection, reading.credentials.all))

    attempts = (entry.stored.event for entry, *_ in page)
    standings = await summaries.standings(connection, [each.call for each in attempts if isinstance(each, Attempt)])
    steps = {id: await _step(connection, id) for id in {standing.approval for standing in standings.values()}}
    throughout = [*reading.given, *reading.passed, *reading.overheard]

    def shown(entry: Entry, detection: Detection, recent: list[str]) -> MessageEvent | ResultEvent | CallEvent:
        stored, event = entry.stored, entry.stored.event
        # With the recent ones, which the trail masks here, however many came before them.
        redactor = masks.watching_for([*recent, *throughout], _written(event))
        in_full = whole or stored.size <= _SHOWN_WHOLE
        if isinstance(event, Message):
            return _message(redactor, entry, event, detecting=detecting, whole=in_full)
        if isinstance(event, Result):
            return _result(redactor, entry, event, detecting=detecting, whole=in_full)
        arguments = redactor.mask(event.arguments)
        short = arguments if in_full else _preview(arguments)
        standing = standings[event.call]
        return CallEvent(
            type="call",
            seq=stored.seq,
            at=stored.at,
            id=event.call,
            tool=abridge(redactor.text(event.tool)),
            arguments=short,
            targets=masked_targets(redactor, config.tools.get(event.tool), event.arguments),
            shortened=short != arguments,
            tainted=reading.tainted_at is not None and reading.tainted_at < stored.seq,
            detection=detection,
            verdict=event.verdict.outcome,
            reasons=list(event.verdict.reasons),
            **{**vars(standing), "approval": steps[standing.approval]},
        )

    return Stretch(await compute(size, lambda: [shown(*each) for each in page]), reading.tainted_at)


def _written(event: Event) -> Json:
    if isinstance(event, Attempt):
        return {"tool": event.tool, "arguments": event.arguments}
    if isinstance(event, Message):
        return {"text": event.text, "source": event.source}
    return [event.value, event.error, [text for block in event.blocks or () for text in block_texts(block)]]


def _preview(masked: Json) -> Json:
    """The start of each long text. It is cut after masking, so no credential is missed by halves."""
    return abridge(map_strings(masked, lambda text: text if len(text) <= _PREVIEW else text[:_PREVIEW] + "…"))


async def _step(connection: Connection, id: str | None) -> ApprovalStep | None:
    found = await approvals.get(connection, id) if id else None
    if found is None:
        return None
    decided = (list(found.approved_by), found.rejected_by, found.rejection)
    return ApprovalStep(found.id, found.state, found.required, *decided, found.expires_at)


def _message(redactor: Redactor, entry: Entry, message: Message, *, detecting: bool, whole: bool) -> MessageEvent:
    pieces = segments(message.text, redactor.text(message.text), _spans(entry, 0), whole=whole)
    return MessageEvent(
        **_content(redactor, entry, detecting=detecting),
        texts=[Text("", pieces)] if pieces else [],
        more_texts=0,
        shortened=any(piece.omitted for piece in pieces),
        type="message",
        provenance=message.provenance,
        source=redactor.text(message.source),
    )


def _result(redactor: Redactor, entry: Entry, result: Result, *, detecting: bool, whole: bool) -> ResultEvent:
    found = list(entry.labelled.texts if entry.labelled else ())
    # Content blocks are in no label if they are trusted, and in no `value` either.
    blocks = [(("content", index), text) for index, block in other_blocks(result) for text in block_texts(block)]
    labelled = set(found)
    found += (each for each in blocks if each not in labelled and each[1] != result.error)
    marked = {span["part"] for span in entry.stored.scan_spans}
    texts = []
    for part in sorted(
        sorted(range(len(found)), key=lambda part: part not in marked)[: None if whole else _MOST_TEXTS]
    ):
        path, text = found[part]
        masked = redactor.mask(text, any(isinstance(step, str) and is_secret_name(step) for step in path))
        texts.append(Text(redactor.text(show(path)), segments(text, masked, _spans(entry, part), whole=whole)))
    value = redactor.mask(result.error if result.value is None else result.value)
    short = value if whole else _preview(value)
    cut = any(piece.omitted for text in texts for piece in text.segments)
    return ResultEvent(
        **_content(redactor, entry, detecting=detecting),
        texts=texts,
        more_texts=len(found) - len(texts),
        shortened=cut or short != value or len(texts) < len(found),
        type="result",
        call=result.call,
        tool=entry.tool or "",
        failed=result.error is not None,
        value=short,
    )


def _content(redactor: Redactor, entry: Entry, *, detecting: bool) -> dict[str, Json]:
    stored, labelled = entry.stored, entry.labelled
    scanned = stored.scan is not None and (detecting or stored.scan is not ScanState.UNSCANNED)
    return {
        "seq": stored.seq,
        "at": stored.at,
        "untrusted": bool(labelled and labelled.tainting),
        "private": bool(labelled and labelled.private),
        "attachments": attachments.listed(redactor, stored.event),
        "scan": Scan(stored.scan, stored.scan_score) if scanned and stored.scan else None,
    }


def _spans(entry: Entry, part: int) -> list[Span]:
    return [(span["start"], span["end"], span["score"]) for span in entry.stored.scan_spans if span["part"] == part]
