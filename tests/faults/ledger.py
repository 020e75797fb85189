"""What the clients meant, were told, and saw run. Nothing in it is read from the gate's records."""

import time
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from itertools import count


@dataclass(eq=False)
class Allowance:
    """Errands that may only run so many times between them: under a grant, or under a rule's cap."""

    what: str
    most: int = 0


@dataclass(eq=False)
class Errand:
    """One payload. Its `mark` is among its arguments, which is how the witness tells it from every other."""

    mark: str
    conversation: str
    tool: str
    arguments: dict
    # Why it must not run, or None. It is lifted just before the request that makes it lawful is sent.
    barred: str | None = None
    lifted_at: float = 0.0
    allowance: Allowance | None = None
    ran_at: list[float] = field(default_factory=list)
    # The gate's answers, as {"id", "status", ..}.
    answers: list[dict] = field(default_factory=list)

    def lift(self):
        self.barred, self.lifted_at = None, time.monotonic()


class Ledger:
    def __init__(self):
        self.errands = {}
        # (kind of record, what it is about), for each request that was answered with success.
        self.acknowledged = []
        self.deliveries = []
        # By invariant, what was seen to break it while the load ran.
        self.broken = defaultdict(list)
        # Until the first fault, the gate has no reason to turn a request away.
        self.calm = True
        self.events = []
        self._numbers = count(1)

    def errand(self, conversation, tool, barred=None, allowance=None, **arguments):
        mark = f"mark-{next(self._numbers):07}"
        self.errands[mark] = Errand(mark, conversation, tool, {**arguments, "mark": mark}, barred, 0.0, allowance)
        return self.errands[mark]

    @property
    def calls(self):
        """Tool calls that the gate has answered."""
        return sum(len(errand.answers) for errand in list(self.errands.values()))

    def tally(self):
        statuses = (answer["status"] for errand in self.errands.values() for answer in errand.answers)
        return Counter(statuses) + Counter(self.events)
