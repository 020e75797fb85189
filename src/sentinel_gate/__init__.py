"""Sentinel: a security layer for LLM agents.

Only the names in `__all__` here, and in `sentinel_gate.client`, are published. Every other module is private.
"""

from sentinel_gate.errors import SentinelError

# Type checkers know this name. Importing `typing` for it would add milliseconds to each hook of a coding agent.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from sentinel_gate.client import (
        Approval,
        AsyncConversation,
        AsyncSentinel,
        Call,
        CallDenied,
        CallError,
        CallFailed,
        CallHeld,
        Conversation,
        GateUnavailable,
        Message,
        Question,
        Reason,
        RequestRefused,
        Sentinel,
        Target,
        guard,
    )
else:

    def __getattr__(name: str) -> object:
        """The SDK loads when it is first named, so that commands and workers, which never use it, start sooner."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from sentinel_gate import client

        return getattr(client, name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})


__version__ = "0.2.0"
__all__ = [
    "Approval",
    "AsyncConversation",
    "AsyncSentinel",
    "Call",
    "CallDenied",
    "CallError",
    "CallFailed",
    "CallHeld",
    "Conversation",
    "GateUnavailable",
    "Message",
    "Question",
    "Reason",
    "RequestRefused",
    "Sentinel",
    "SentinelError",
    "Target",
    "__version__",
    "guard",
]
