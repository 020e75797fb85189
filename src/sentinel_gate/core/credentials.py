"""The credentials that a conversation has held: in a later call they may stand with nothing to mark them."""

from collections import deque

from sentinel_gate.core.canonical import Json
from sentinel_gate.core.events import Event, Message, Result
from sentinel_gate.core.kinds import normal_form
from sentinel_gate.core.redaction import credentials_in


class Credentials:
    def __init__(self) -> None:
        # By the system or the user.
        self.given: deque[str] = deque(maxlen=16)
        # In untrusted content. An attacker chooses these, so an approval never hides them from its approver.
        self.overheard: deque[str] = deque(maxlen=32)

    def absorb(self, event: Event) -> None:
        if isinstance(event, Result):
            self._overhear(event.value if event.error is None else event.error)
        elif isinstance(event, Message) and event.trusted:
            self.given += credentials_in(event.text)
        elif isinstance(event, Message):
            self._overhear(event.text)

    def _overhear(self, content: Json) -> None:
        # Not addresses, or "password: x@evil.example" in a mail would keep the attacker's target out of the trail.
        self.overheard += (found for found in credentials_in(content) if not normal_form("email", found))
