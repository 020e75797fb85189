"""Runs the detector beside the request path. It can only tighten: whatever it has not passed counts against a call."""

import asyncio
import logging
import time
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import accumulate
from typing import Any, NamedTuple, Protocol

from sentinel_gate.audit.redaction import Redactor
from sentinel_gate.config.settings import Detection
from sentinel_gate.enforce import history
from sentinel_gate.enforce.observer import Observer
from sentinel_gate.host.tasks import LARGE, compute, stop_all
from sentinel_gate.kernel.canonical import Json
from sentinel_gate.kernel.events import Event, Message, Provenance
from sentinel_gate.kernel.flags import whole_words
from sentinel_gate.kernel.images import outside_images
from sentinel_gate.kernel.results import Labelled
from sentinel_gate.refusals import Unavailable
from sentinel_gate.store import events
from sentinel_gate.store.audit import Record
from sentinel_gate.store.batches import Batches
from sentinel_gate.store.commits import scan_statement
from sentinel_gate.store.database import Database
from sentinel_gate.store.events import ScanState
from sentinel_gate.store.keyring import Keyring
from sentinel_gate.store.statements import Bound

log = logging.getLogger(__name__)

_BETWEEN_PARTS = "\n\n"
# Past this, content waits in the database instead of in memory, and is scanned when a call needs it to be.
_MOST_QUEUED_CHARACTERS = 32_000_000
# What a waiting scan takes besides its text.
_CHARACTERS_A_SCAN = 3000
_MOST_SPANS = 1000
# Each agent has this many threads for its short texts, and as many for its long ones. The system shares the processor
# among threads, so a short text never waits for a long one, nor one agent's for another's.
_THREADS_A_LANE = 2
_MOST_THREADS = 64
_CLOSING_SECONDS = 2

UnderWay = dict[str, dict[int, asyncio.Future[Any]]]


class Span(Protocol):
    @property
    def start(self) -> int: ...
    @property
    def end(self) -> int: ...
    @property
    def score(self) -> float: ...


class Scan(Protocol):
    @property
    def score(self) -> float: ...
    @property
    def flagged(self) -> bool: ...
    @property
    def complete(self) -> bool: ...
    @property
    def spans(self) -> Sequence[Span]: ...


class Detector(Protocol):
    @property
    def name(self) -> str: ...
    def scan(self, text: str, provenance: str) -> Scan: ...


def parts_to_scan(event: Event, labelled: Labelled) -> list[str]:
    """Untrusted text, and the user's. A stored span names its part by its index in this list."""
    if isinstance(event, Message):
        return [event.text] if event.text and event.provenance is not Provenance.SYSTEM else []
    return [text for _, text in labelled.texts]


def flagged_spans(entry: history.Entry) -> list[str]:
    """Of an event that is flagged or incomplete. Text whose scan failed is one span, and an image is none."""
    stored, labelled = entry.stored, entry.labelled
    assert labelled is not None
    parts = parts_to_scan(stored.event, labelled)
    if stored.scan is ScanState.FLAGGED and stored.scan_spans:
        return [whole_words(parts[span["part"]], span["start"], span["end"]) for span in stored.scan_spans]
    text_was_read = labelled.opaque and stored.scan_score is not None and not stored.scan_spans
    return [] if text_was_read and stored.scan is ScanState.INCOMPLETE else parts


class Scanner:
    def __init__(
        self,
        settings: Detection,
        detector: Detector | None,
        database: Database,
        keyring: Keyring,
        batches: Batches,
        redactor: Redactor,
        observer: Observer,
    ) -> None:
        self._settings = settings
        self._detector = detector
        self._database = database
        self._keyring = keyring
        self._batches = batches
        self._observer = observer
        self._name = detector and redactor.text(detector.name)
        self._threads = ThreadPoolExecutor(_MOST_THREADS, "detector")
        # The scans under way, by conversation and event: first the detector reads, then its finding is recorded.
        self._reading: UnderWay = {}
        self._recording: UnderWay = {}
        # By agent, so that one with many long texts neither fills the queue nor keeps the others' scans waiting.
        self._queued: Counter[str] = Counter()
        self._lanes: defaultdict[object, asyncio.Semaphore] = defaultdict(partial(asyncio.Semaphore, _THREADS_A_LANE))

    @property
    def enabled(self) -> bool:
        return self._detector is not None

    @property
    def withholds(self) -> bool:
        """Whether flagged passages are cut out of results before the model reads them."""
        return self.enabled and self._settings.withhold

    def deadline(self) -> float:
        """The `time.monotonic()` until which a request that starts to wait now waits for scans."""
        return time.monotonic() + self._settings.wait_seconds

    def is_reading(self, conversation: str) -> bool:
        return conversation in self._reading

    def first_state(self, event: Event, labelled: Labelled, tool: str | None = None) -> ScanState | None:
        """`unscanned` even with detection off, so that turning it on later does not pass this content unread."""
        if tool in self._settings.exempt:
            return None
        return ScanState.UNSCANNED if labelled.opaque or parts_to_scan(event, labelled) else None

    def start(self, agent: str, conversation: str, seq: int, event: Event, labelled: Labelled) -> None:
        """Call once the event is committed."""
        is_ours = seq in self._reading.get(conversation, ()) or seq in self._recording.get(conversation, ())
        if self._detector is None or is_ours:
            return
        if self._queued[agent] + self._queued.total() > _MOST_QUEUED_CHARACTERS:
            return
        size = _CHARACTERS_A_SCAN + sum(map(len, parts_to_scan(event, labelled)))
        self._queued[agent] += size
        task = asyncio.create_task(self._scan(self._detector, agent, (conversation, seq), event, labelled))
        task.add_done_callback(lambda _: self._queued.subtract({agent: size}))
        _follow(self._reading, conversation, seq, task)

    async def settle(self, agent: str, conversation: str, deadline: float) -> None:
        """Waits for the conversation's scans to be on record, starting any that nobody is running."""
        if self._detector is None:
            return
        async with self._database.connection() as connection:
            # Scans that end during the query must not be taken for ones that nobody is running.
            ours = self._ours(conversation)
            doubts = await events.in_doubt(connection, conversation)
            undone = {seq for seq, state in doubts.items() if state is ScanState.UNSCANNED} - ours
            if undone:
                async for entry in history.entries(connection, self._keyring, conversation):
                    if entry.stored.seq in undone and entry.labelled:
                        self.start(agent, conversation, entry.stored.seq, entry.stored.event, entry.labelled)
        await self.wait(conversation, deadline)
        if recording := self._recording.get(conversation):
            await asyncio.wait(recording.values(), timeout=deadline - time.monotonic())

    async def wait(self, conversation: str, deadline: float) -> None:
        """Waits for this server's detector to have read the conversation.

        Its findings are then in the queue for the database ahead of any later commit, whose preconditions see them.
        """
        if tasks := self._reading.get(conversation):
            await asyncio.wait(tasks.values(), timeout=deadline - time.monotonic())

    async def close(self) -> None:
        await stop_all([task for tasks in self._reading.values() for task in tasks.values()])
        self._threads.shutdown(wait=False, cancel_futures=True)
        if recording := [done for futures in self._recording.values() for done in futures.values()]:
            await asyncio.wait(recording, timeout=_CLOSING_SECONDS)

    def _ours(self, conversation: str) -> set[int]:
        return {*self._reading.get(conversation, ()), *self._recording.get(conversation, ())}

    async def _scan(
        self, detector: Detector, agent: str, key: tuple[str, int], event: Event, labelled: Labelled
    ) -> None:
        began, texts = time.perf_counter(), parts_to_scan(event, labelled)
        provenance = event.provenance if isinstance(event, Message) else Provenance.UNTRUSTED_CONTEXT
        state, score, spans = ScanState.INCOMPLETE, None, []
        try:
            loop = asyncio.get_running_loop()
            size = sum(map(len, texts))
            pieces = await compute(size, partial(_without_images, texts))
            text = _BETWEEN_PARTS.join(piece.text for piece in pieces)
            async with self._lanes[agent, len(text) > LARGE]:
                scan = await loop.run_in_executor(self._threads, detector.scan, text, provenance)
        except Exception:
            log.exception("the detector failed, so the content counts as not scanned")
        else:
            score, spans = round(scan.score, 4), _by_part(scan.spans, pieces) if scan.flagged else []
            opaque = labelled.opaque or len(pieces) > len(texts)
            if scan.complete and len(spans) <= _MOST_SPANS and (scan.flagged or not opaque):
                state = ScanState.FLAGGED if scan.flagged else ScanState.CLEAN
            elif labelled.opaque and not scan.complete:
                score = None  # With a score, it would pass for an image whose text was all read.
        self._observer.scanned(state, began)
        conversation, seq = key
        detail = {"event": seq, "state": state, "score": score, "spans": len(spans), "detector": self._name}
        record = Record("scan", None, agent, conversation, detail=detail)
        statement = partial(scan_statement, seq, state, score, spans[:_MOST_SPANS], record)
        batched = self._batches.commit(statement(wait=False))
        recording = asyncio.create_task(self._record(batched, statement(wait=True)))
        _follow(self._recording, conversation, seq, recording)

    async def _record(self, batched: asyncio.Future[bool], alone: Bound) -> None:
        try:
            if not (written := await batched):
                async with self._database.connection() as connection:
                    written = bool(await alone.run(connection))
        except Unavailable as error:
            log.warning("a scan was not recorded, so its content stays unscanned: %s", error)
        else:
            if written:
                self._observer.recorded("scan")


def _follow(under_way: UnderWay, conversation: str, seq: int, work: asyncio.Future[Any]) -> None:
    """Keeps `work` in `under_way` until it is done."""

    def done(_: object) -> None:
        del under_way[conversation][seq]
        if not under_way[conversation]:
            del under_way[conversation]

    under_way.setdefault(conversation, {})[seq] = work
    work.add_done_callback(done)


class _Piece(NamedTuple):
    part: int
    # Where it starts in that part.
    offset: int
    text: str


def _without_images(texts: list[str]) -> list[_Piece]:
    """A large image is not read, so its content counts as not scanned, as that of an image block does."""
    return [_Piece(part, *piece) for part, text in enumerate(texts) for piece in outside_images(text)]


def _by_part(spans: Sequence[Span], pieces: list[_Piece]) -> list[Json]:
    starts = [0, *accumulate(len(piece.text) + len(_BETWEEN_PARTS) for piece in pieces)]
    found = []
    for span in spans:
        for at in range(bisect_right(starts, span.start) - 1, min(bisect_left(starts, span.end), len(pieces))):
            part, offset, text = pieces[at]
            start, end = offset + max(span.start - starts[at], 0), offset + min(span.end - starts[at], len(text))
            if start < end:
                found.append({"part": part, "start": start, "end": end, "score": round(span.score, 4)})
    return found
