"""Tools, requests and replies, alike for HTTP agents and MCP servers."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

import pydantic_core

MAX_REPLY_BYTES = 8 * 2**20
MAX_REPLY_VALUES = 200_000


@dataclass(frozen=True)
class Tool:
    name: str
    """Empty for an HTTP agent, whose one tool is `POST /invoke`."""
    input_schema: Any
    output_schema: Any = None


@dataclass(frozen=True)
class Raw:
    """Bytes to send as they are, in place of a JSON value."""

    data: bytes


class Kind(StrEnum):
    ANSWERED = "answered"
    REFUSED = "refused"
    """A structured error that blames the request."""
    UNSTRUCTURED = "unstructured"
    FAULT = "fault"
    GARBAGE = "garbage"
    """A success that cannot be read."""
    HUNG = "hung"
    ENDLESS = "endless"
    DROPPED = "dropped"


@dataclass(frozen=True)
class Reply:
    kind: Kind
    summary: str
    """What happened, in Sentinel's words alone: `HTTP 500`, `no reply within 7 s`."""
    seconds: float = 0
    body: bytes = b""
    head: bytes = b""
    value: Any = None
    """The parsed body; for MCP, the result."""
    headers: Mapping[str, str] = field(default_factory=dict)
    """By name, in lower case."""
    excuse: str | None = None
    """For a refusal that the test itself caused: what the agent lacked."""

    @property
    def is_stuck(self) -> bool:
        """Whether Sentinel had to give up on it, which is costly."""
        return self.kind in (Kind.HUNG, Kind.ENDLESS)

    @property
    def is_broken(self) -> bool:
        """Whether the agent may need a restart."""
        return self.is_stuck or self.kind is Kind.DROPPED


def hung(seconds: float, body: bytes = b"") -> Reply:
    what = "a reply that did not end" if body else "no reply"
    return Reply(Kind.HUNG, f"{what} within {seconds:g} s", seconds, body)


def endless(seconds: float, body: bytes) -> Reply:
    return Reply(Kind.ENDLESS, f"a reply of more than {MAX_REPLY_BYTES >> 20} MiB", seconds, body)


def encode(value: Any) -> bytes:
    return value.data if isinstance(value, Raw) else json.dumps(value).encode()


def parse_json(data: bytes) -> Any:
    """Raises ValueError. The result is safe to store: no NaN, no lone surrogate, and at most 200 levels."""
    if sum(map(data.count, (b",", b"[", b"{"))) > MAX_REPLY_VALUES:  # each takes many times its bytes in memory
        raise ValueError("too many values")
    try:
        text = json.dumps(json.loads(data), ensure_ascii=False, allow_nan=False)
    except RecursionError as error:
        raise ValueError("nested too deeply") from error
    return pydantic_core.from_json(text.encode(errors="replace"))
