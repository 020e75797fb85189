"""The stored record of a verification: everything that is needed to judge it again, and nothing secret."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar

from pydantic import TypeAdapter, ValidationError

from sentinel_gate.errors import SentinelError

T = TypeVar("T")


@dataclass(frozen=True)
class Subject:
    """What was verified."""

    source_digest: str
    files: int
    agent_id: str | None = None
    version: str | None = None
    left_out: Mapping[str, str] = field(default_factory=dict)
    name: str | None = None
    """A package with its version, a remote server's address, or a file's or folder's name."""
    inferred: bool = False
    """The manifest is Sentinel's guess."""
    is_runnable: bool = True
    """False for a skill, or for anything else that has no server to start."""


@dataclass(frozen=True)
class StageEvidence:
    stage: str
    collected: Mapping[str, Any]
    """JSON, by collector."""
    not_run: Mapping[str, str]
    """The reason, by collector."""
    seconds: float
    not_applicable: str | None = None
    """Why the stage cannot apply to what was verified."""


@dataclass(frozen=True)
class Evidence:
    subject: Subject
    seed: int
    requested: tuple[str, ...]
    stages: tuple[StageEvidence, ...] = ()
    format: Literal[1] = 1
    rubric: int = 1
    """The rubric that it was collected for. Evidence stored before there was a choice is for rubric 1."""


def dump(kind: type[T], value: T) -> Any:
    """`value` as JSON values."""
    return TypeAdapter(kind).dump_python(value, mode="json")


def load(kind: type[T], document: Any) -> T:
    try:
        return TypeAdapter(kind).validate_python(document)
    except ValidationError as error:
        first = error.errors()[0]
        where = json.dumps(first["loc"])
        raise SentinelError(f"stored evidence does not fit this release at {where}; verify the agent again") from error
