"""What the verified thing can do: its tools, and the hosts, files, secrets and programs that it uses."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

Kind = Literal["host", "file", "secret", "program"]
KINDS: tuple[Kind, ...] = ("host", "file", "secret", "program")


@dataclass(frozen=True)
class Sighting:
    """One use that a collector saw."""

    kind: Kind
    name: str
    """Such as `api.github.com`, `writes any path given as input`, `GITHUB_TOKEN` or `git`."""
    where: str
    """A file and a line, or words such as `declared`."""


@dataclass(frozen=True)
class Capability:
    name: str
    seen: tuple[str, ...]
    """The first few places."""


@dataclass(frozen=True, kw_only=True)
class ToolSummary:
    name: str
    effect: str
    """Guessed from its name, parameters and annotations, as `sentinel init` does."""
    description: str
    parameters: Mapping[str, str]
    """Each one's description."""
    digest: str
    """Of its whole definition."""


@dataclass(frozen=True, kw_only=True)
class Capabilities:
    tools: tuple[ToolSummary, ...] | None = None
    """None if they could not be listed."""
    instructions: str = ""
    """What an MCP server tells the model about itself."""
    uses: Mapping[Kind, tuple[Capability, ...]] = field(default_factory=dict)
    agent_files: Mapping[str, str] = field(default_factory=dict)
    """The digest of each skill, hook, script and instruction file, by path."""
    unexamined: tuple[str, ...] = ()
    """Why it may be able to do more than is listed."""
