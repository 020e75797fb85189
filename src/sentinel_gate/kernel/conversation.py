"""What a conversation's events add up to: taint, the origin of values, counts and totals."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from enum import StrEnum

from sentinel_gate.kernel.canonical import Json
from sentinel_gate.kernel.credentials import Credentials
from sentinel_gate.kernel.echoes import Echoes, runs, skeleton, skeletons
from sentinel_gate.kernel.events import Attempt, Event, Message, Provenance, Result
from sentinel_gate.kernel.flags import short_runs
from sentinel_gate.kernel.kinds import ADDRESS_KINDS, normal_form, parse_url
from sentinel_gate.kernel.notes import Mark
from sentinel_gate.kernel.paths import Pattern, generalise, is_leaf, is_number, walk
from sentinel_gate.kernel.prose import Prose
from sentinel_gate.kernel.results import Labelled, label, label_message
from sentinel_gate.kernel.sites import link_key, links_within_site
from sentinel_gate.kernel.tools import ResultTrust

_NOTHING = Labelled(tainting=False, private=False, texts=())
# After a private read, each choice of a link can tell the site's owner something. This many may be made for each of the
# user's messages.
LINKS_AFTER_PRIVATE_READ = 20
# A quote is looked for in this much of the latest text.
_QUOTABLE_CHARACTERS = 2_000_000


class Origin(StrEnum):
    ALLOWLIST = "allowlist"
    GRANTED = "granted"
    USER = "user"
    PINNED = "pinned"
    LISTED = "listed"
    # These three exist only under `balanced`.
    WORKSPACE = "workspace"
    APPROVED = "approved"
    LINKED = "linked"
    UNKNOWN = "unknown"


@dataclass(frozen=True)
class _Outstanding:
    trust: ResultTrust
    # No attacker chose this call: it was made before taint, or a person approved it.
    may_pin: bool
    tool: str
    page: str | None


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
        # The digest of the latest write or critical call that ran.
        self.latest_change: str | None = None
        self._outstanding: dict[str, _Outstanding] = {}
        self._may_taint = 0
        self._may_be_private = 0
        self._vouched: dict[tuple[str, str], Origin] = {}
        self._untrusted = Echoes(runs)
        self._written = Echoes(skeletons)
        # The words of system and user text.
        self.users_words = Echoes(short_runs)
        self.approved_targets: set[tuple[str, str]] = set()
        self.approved_despite_flag: set[tuple[str, str]] = set()
        self._approved_sites: set[str] = set()
        self._site_links: set[str] = set()
        self._links_followed = 0
        self.marks: defaultdict[str, set[str]] = defaultdict(set)
        self._quotable: deque[str] = deque()
        self._quotable_characters = 0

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

    def knows_site(self, site: str) -> bool:
        """Whether the user named this host, or a person approved a call to it."""
        return site in self._approved_sites or self.prose.names_site(site)

    def is_linked(self, value: Json) -> bool:
        """Whether a page that came from this URL's own host links to it."""
        url = parse_url(value) if self._site_links and isinstance(value, str) and value.isprintable() else None
        return url is not None and link_key(url) in self._site_links

    def may_follow_links(self, count: int) -> bool:
        return not self.private or self._links_followed + count <= LINKS_AFTER_PRIVATE_READ

    def has_read(self, quote: str) -> bool:
        return any(quote in text for text in reversed(self._quotable))

    def copied_run(self, text: str) -> tuple[str, ...] | None:
        """The first run of words in `text` that untrusted content holds too."""
        pieces = list(runs(text))
        copied = self._untrusted.positions(pieces)
        return pieces[min(copied)] if copied else None

    def _absorb_message(self, message: Message) -> None:
        if message.trusted:
            self.prose.add(message.text)
            self.users_words.add([message.text])
        if message.trusted and message.provenance is Provenance.USER_INPUT:
            self._links_followed = 0
        self._keep_quotable(message.text)
        if message.provenance is Provenance.USER_INPUT:
            self.asked.append(message.text)

    def _absorb_run(self, attempt: Attempt) -> None:
        tainted = self.tainted
        self._count_run(attempt.tool, attempt.arguments)
        if attempt.changes:
            self.latest_change = attempt.digest
        if attempt.inner_tool:
            self._count_run(attempt.inner_tool, attempt.inner_arguments)
        self._links_followed += attempt.links_followed * self.private
        for mark, value in attempt.marks:
            if mark == Mark.SETTLED:
                self.marks.pop(value, None)
            else:
                self.marks[mark].add(value)
        self.approved_despite_flag.update(attempt.approved_despite_flag)
        for kind, form in attempt.approved_targets:
            self.approved_targets.add((kind, form))
            if kind in ("url", "host") and (url := parse_url(form)):
                self._approved_sites.add(url.site)
        if tainted:
            self._written.add(list(_texts_in(attempt.arguments)))
        may_pin = attempt.approved or not tainted
        self._outstanding[attempt.call] = _Outstanding(attempt.trust, may_pin, attempt.tool, attempt.page)
        self._count_outstanding(attempt.trust, +1)

    def _count_run(self, tool: str, arguments: Json) -> None:
        self.runs[tool] += 1
        for path, value in walk(arguments):
            if is_number(value):
                # By size, or a negative amount would make room for more.
                self.totals[tool, generalise(path)] += abs(Decimal(str(value)))

    def _absorb_result(self, result: Result, labelled: Labelled) -> None:
        outstanding = self._outstanding.pop(result.call)
        self._count_outstanding(outstanding.trust, -1)
        self._vouch(labelled.vouched, outstanding.may_pin)
        texts = [text for _, text in labelled.texts]
        if outstanding.trust.trusted:
            texts = [value for _, value in walk([result.value, result.blocks]) if isinstance(value, str)]
        text = "\n".join(texts)
        self._keep_quotable(text)
        if outstanding.page and result.error is None:
            found = list(links_within_site(outstanding.page, text))
            # A page can echo what the model wrote, as a search page does. Such a link is the model's own.
            echoed = self._written.positions([skeleton(written) for _, written in found])
            self._site_links.update(key for position, (key, _) in enumerate(found) if position not in echoed)

    def _keep_quotable(self, text: str) -> None:
        self._quotable.append(text)
        self._quotable_characters += len(text) + 100
        while self._quotable_characters - len(self._quotable[0]) > _QUOTABLE_CHARACTERS:
            self._quotable_characters -= len(self._quotable.popleft()) + 100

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


def _texts_in(arguments: Json) -> Iterator[str]:
    """Every key and every leaf."""
    for path, value in walk(arguments):
        if path and isinstance(key := path[-1], str):
            yield key
        if is_leaf(value):
            yield str(value)
