"""`agents.NAME.coding`, and the built-in tools of coding agents that it declares."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from importlib.resources import files
from typing import Annotated

import yaml
from pydantic import AfterValidator, Field

from sentinel_gate.config.catalog.entries import checked_name, entries
from sentinel_gate.config.document import Section
from sentinel_gate.config.tools import PathText, ToolSettings
from sentinel_gate.kernel.canonical import Json
from sentinel_gate.kernel.shell.programs import extended
from sentinel_gate.kernel.shell.readers import READERS
from sentinel_gate.kernel.tools import Tool

# The built-in tool that stands for any tool which nothing declares.
OTHER_TOOL = "other_tool"
_SET_ASIDE = "built-in/"
# What the gate on a developer's own machine starts with.
LOCAL_CONFIG = """\
# The rules for coding agents on this machine. A change takes effect when the file is saved.
policy: balanced
agents:
  claude-code: {coding: {confined: true}}
  codex: {coding: {confined: true}}
  cursor: {coding: {confined: true}}
  # Its sandbox leaves credentials readable, and --yolo opens its network.
  gemini: {coding: {confined: false}}
"""


class Coding(Section):
    # The agent runs its commands in a sandbox with no network, which can write only in the workspace.
    confined: bool = False
    # By the agent's own name for an MCP server: its name in the catalogue, or "sentinel" for this gate's gateway.
    mcp: dict[str, Annotated[str, AfterValidator(lambda name: name if name == "sentinel" else checked_name(name))]] = (
        Field({})
    )


class Hooks(Section):
    # How long a call waits for an approver before it is refused. The hook command gives up after 50 s in all.
    hold_seconds: float = Field(default=20, ge=0, le=45)
    # For the gate that a hook starts on the developer's own machine.
    idle_minutes: float = Field(default=30, gt=0, le=525_600)


class BuiltInTool(ToolSettings):
    """Unlike a tool that the operator declared, only a coding agent is given it by `*`."""


class _AgentsOwnTool(BuiltInTool):
    # Some of its roles are not open to operators.
    args: dict[PathText, str] = Field({})

    def declare(self, name: str) -> Tool:
        return replace(super().declare(name), agents_own=True)


def _described(entry: Json) -> Json:
    if extended({}, {"program": entry})["program"].reader not in ("", *READERS):
        raise ValueError(f"there is no reader named '{entry['reader']}'")
    return entry


# The `programs` section: what the operator adds to the gate's knowledge of programs.
Programs = dict[Annotated[str, Field(pattern=r"\S")], Annotated[Json, AfterValidator(_described)]]


def with_built_in_tools(declared: Mapping[str, ToolSettings]) -> dict[str, ToolSettings]:
    """The operator's own declaration of a tool that the agent runs replaces the built-in one."""
    return {built_in_name(declared, name): tool for name, tool in _built_in_tools().items()} | dict(declared)


def built_in_name(declared: Mapping[str, ToolSettings], name: str) -> str:
    """The name under which an agent's own tool is declared. An MCP or HTTP tool may have taken the plain one."""
    return _SET_ASIDE + name if name in declared and not declared[name].run.by_client else name


def mcp_name(server: str, tool: str) -> str:
    """The name under which a tool of the agent's own MCP server is declared. The catalogue's tools are built in."""
    return f"mcp__{server}__{tool}"


@cache
def _built_in_tools() -> dict[str, BuiltInTool]:
    listed = yaml.load(files(__package__).joinpath("coding_tools.yaml").read_bytes(), yaml.CSafeLoader)
    served = {mcp_name(entry.name, name): tool for entry in entries() for name, tool in entry.tools.items()}
    return {
        name: kind.model_validate({"run": "client", **tool})
        for kind, tools in ((_AgentsOwnTool, listed), (BuiltInTool, served))
        for name, tool in tools.items()
    }
