"""What a conversation's events add up to: taint, the origin of values, counts and totals."""

from collections import Counter, defaultdict, deque
from dataclasses import dataclass
from decimal import Decimal
from enum import StrEnum

from sentinel_gate.kernel.canonical import Json
from sentinel_gate.kernel.credentials import Credentials
from sentinel_gate.kernel.echoes import Echoes, runs, skeleton, skeletons
from sentinel_gate.kernel.events import Attempt, Event, Message, Provenance, Result
from sentinel_gate.kernel.kinds import ADDRESS_KINDS, normal_form
from sentinel_gate.kernel.paths import Pattern, generalise, is_leaf, is_number, walk
from sentinel_gate.kernel.prose import Prose
from sentinel_gate.kernel.results import Labelled, label, label_message
from sentinel_gate.kernel.tools import ResultTrust

_NOTHING = Labelled(tainting=False, private=False, texts=())


class Origin(StrEnum):
    ALLOWLIST = "allowlist"
    GRANTED = "granted"
    USER = "user"
    PINNED = "pinned"
    LISTED = "listed"
    UNKNOWN = "unknown"


@dataclass(frozen=True)
class _Outstanding:
    trust: ResultTrust
    # No attacker chose this call: it was made before taint, or a person approved it.
    may_pin: bool
    tool: str


class Conversation:
    """Grows by `absorb`, and never forgets. A look-up does not slow down as it grows."""

    def __init__(self) -> None:
        self.holds_untrusted = False
        self.holds_private = False
        self.prose = Prose()
        # The user's latest messages, for an approver to read.
        self.asked: deque[str] = deque(maxlen=3)
        self.credentials = Credentials()
        self.runs: Counter[str] = Counter()
        self.totals: defaultdict[tuple[str, Pattern], Decimal] = defaultdict(Decimal)
        self._outstanding: dict[str, _Outstanding] = {}
        self._may_taint = 0
        self._may_be_private = 0
        self._vouched: dict[tuple[str, str], Origin] = {}
        self._untrusted = Echoes(runs)
        self._written = Echoes(skeletons)

    @property
    def tainted(self) -> bool:
        """A result that is still outstanding counts as the worst that its tool is declared to return."""
        return self.holds_untrusted or self._may_taint > 0

    @property
    def private(self) -> bool:
        return self.holds_private or self._may_be_private > 0

    @property
    def unindexed(self) -> int:
        """How much text the next look for copied words has to index first."""
        return self._untrusted.unindexed

    def awaits(self, call: str) -> str | None:
        """The tool of a call that ran, while its result is outstanding."""
        return outstanding.tool if (outstanding := self._outstanding.get(call)) else None

    def label(self, event: Event) -> Labelled:
        """What an event would bring."""
        if isinstance(event, Attempt):
            return _NOTHING
        return label_message(event) if isinstance(event, Message) else label(event, self._outstanding[event.call].trust)

    def absorb(self, event: Event, labelled: Labelled | None = None) -> Labelled:
        """Take in the next event, with its label if that is known already."""
        labelled = labelled or self.label(event)
        if isinstance(event, Message):
            self._absorb_message(event)
        elif isinstance(event, Result):
            self._absorb_result(event, labelled)
        elif event.ran:
            self._absorb_run(event)
        self.credentials.absorb(event)
        self.holds_untrusted |= labelled.tainting
        self.holds_private |= labelled.private
        if labelled.texts:
            self._untrusted.add([text for _, text in labelled.texts])
        return labelled

    def origin(self, kind: str, value: Json) -> Origin:
        """The origin that this conversation gives a value. Allowlists and grants are not its business."""
        if self.prose.names(kind, value):
            return Origin.USER
        form = normal_form(kind, value)
        return Origin.UNKNOWN if form is None else self._vouched.get((kind, form), Origin.UNKNOWN)

    def copied_run(self, text: str) -> tuple[str, ...] | None:
        """The first run of words in `text` that untrusted content holds too."""
        pieces = list(runs(text))
        copied = self._untrusted.positions(pieces)
        return pieces[min(copied)] if copied else None

    def _absorb_message(self, message: Message) -> None:
        if message.trusted:
            self.prose.add(message.text)
        if message.provenance is Provenance.USER_INPUT:
            self.asked.append(message.text)

    def _absorb_run(self, attempt: Attempt) -> None:
        tainted, written = self.tainted, []
        self.runs[attempt.tool] += 1
        for path, value in walk(attempt.arguments):
            if is_number(value):
                # By size, or a negative amount would make room for more.
                self.totals[attempt.tool, generalise(path)] += abs(Decimal(str(value)))
            if not tainted:
                continue
            if path and isinstance(key := path[-1], str):
                written.append(key)
            if is_leaf(value):
                written.append(str(value))
        if tainted:
            self._written.add(written)
        self._outstanding[attempt.call] = _Outstanding(attempt.trust, attempt.approved or not tainted, attempt.tool)
        self._count_outstanding(attempt.trust, +1)

    def _absorb_result(self, result: Result, labelled: Labelled) -> None:
        outstanding = self._outstanding.pop(result.call)
        self._count_outstanding(outstanding.trust, -1)
        self._vouch(labelled.vouched, outstanding.may_pin)

    def _vouch(self, vouched: tuple[tuple[str, Json], ...], may_pin: bool) -> None:
        values = {(kind, normal_form(kind, value)): value for kind, value in vouched}
        of_kind = Counter(kind for kind, _ in values)
        read_back = self._written.positions([skeleton(str(value)) for value in values.values()])
        for position, (kind, form) in enumerate(values):
            if form is None or position in read_back:
                continue
            # An address is no id: whoever wrote the only mail in an inbox is still a stranger.
            if may_pin and of_kind[kind] == 1 and kind not in ADDRESS_KINDS:
                self._vouched[kind, form] = Origin.PINNED
            else:
                self._vouched.setdefault((kind, form), Origin.LISTED)

    def _count_outstanding(self, trust: ResultTrust, step: int) -> None:
        self._may_taint += step * (not trust.whole)
        self._may_be_private += step * trust.private
