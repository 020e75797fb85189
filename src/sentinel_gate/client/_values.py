"""What an application sends to the gate, and what it gets back."""

from collections.abc import Awaitable, Callable
from dataclasses import KW_ONLY, dataclass, field
from datetime import datetime
from typing import Any, Literal, Self


@dataclass(frozen=True)
class Message:
    """Text that the model will read, and where it came from. Only `SYSTEM` and `USER_INPUT` text is trusted."""

    provenance: Literal["SYSTEM", "USER_INPUT", "UNTRUSTED_CONTEXT"]
    text: str
    _: KW_ONLY
    # It holds private data, as a private tool's result would.
    private: bool = False

    @classmethod
    def system(cls, text: str, *, private: bool = False) -> Self:
        """Instructions that you wrote."""
        return cls("SYSTEM", text, private=private)

    @classmethod
    def user(cls, text: str, *, private: bool = False) -> Self:
        """What the end user typed: not a document that they attached, and nothing that a model wrote."""
        return cls("USER_INPUT", text, private=private)

    @classmethod
    def untrusted(cls, text: str, *, private: bool = False) -> Self:
        """Anything else: a retrieved passage, a web page, an attachment."""
        return cls("UNTRUSTED_CONTEXT", text, private=private)


@dataclass(frozen=True, kw_only=True)
class Reason:
    rule: str
    message: str


@dataclass(frozen=True, kw_only=True)
class Approval:
    id: str
    # Worthless until a person approves, and then good for this one payload, once.
    token: str = field(repr=False)
    state: Literal["pending", "approved", "used", "rejected", "expired"]
    expires_at: datetime
    # It is pending, and the conversation's end user may decide it.
    confirmable: bool = False


@dataclass(frozen=True, kw_only=True)
class Target:
    """Whom or what a call acts on."""

    value: str
    # A sentence that says where it came from.
    origin: str
    # Nothing trusted named it.
    doubtful: bool


@dataclass(frozen=True, kw_only=True)
class Question:
    """What to ask the end user about a held call. `text` is all of it; the other parts are for your own layout."""

    text: str
    summary: str
    targets: tuple[Target, ...]
    # Pairs of a name and a value, as text to show.
    arguments: tuple[tuple[str, str], ...] = field(repr=False)
    warnings: tuple[str, ...]
    # What the rules that hold it say.
    reasons: tuple[str, ...]
    # Whom to ask.
    user: str | None
    expires_at: datetime
    # A page on which they can answer, once. It must never reach the model.
    url: str = field(repr=False)


@dataclass(frozen=True, kw_only=True)
class Call:
    """A call and what became of it. Run the tool yourself only when `status` is `released`."""

    id: str
    tool: str
    arguments: dict[str, Any] = field(repr=False)
    status: Literal["executed", "failed", "unknown", "released", "held", "denied"]
    # What the rules said. In observe mode a call runs whatever they say.
    verdict: Literal["allow", "hold", "deny"]
    digest: str
    reasons: tuple[Reason, ...]
    result: Any = field(default=None, repr=False)
    # An MCP result's content blocks that say more than `result`, such as images.
    content: tuple[Any, ...] = field(default=(), repr=False)
    # Why the status is `failed` or `unknown`.
    error: str | None = None
    approval: Approval | None = None
    # This is the outcome of an earlier request with the same idempotency key: nothing ran anew.
    repeated: bool = False
    idempotency_key: str | None = None

    @property
    def explanation(self) -> str:
        """What happened, in words for the model or a person. It never holds the approval's token."""
        why = " ".join(reason.message for reason in self.reasons)
        if self.status == "held" and self.approval:
            return (
                f"Not executed: this call is waiting for a person's approval ({self.approval.id}). {why} "
                "Once it is approved, make exactly the same call again."
            )
        if self.status == "denied":
            return f"Not executed: this call was denied. {why}"
        return why if self.error is None else self.error


# Asks the end user. True confirms, False declines, and None leaves the call held.
Confirm = Callable[[Question], bool | Awaitable[bool | None] | None]
