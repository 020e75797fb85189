"""The Python SDK.

The names in `__all__` are published, here and as `sentinel_gate.NAME`. So are the names in `__all__` of the adapters
`openai_agents`, `langchain` and `pydantic_ai`, each of which needs the extra of that name.
"""

from sentinel_gate.client._clients import AsyncConversation, AsyncSentinel, Conversation, Sentinel
from sentinel_gate.client._decorator import guard
from sentinel_gate.client._errors import CallDenied, CallError, CallFailed, CallHeld, GateUnavailable, RequestRefused
from sentinel_gate.client._values import Approval, Call, Message, Question, Reason, Target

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
    "Target",
    "guard",
]
