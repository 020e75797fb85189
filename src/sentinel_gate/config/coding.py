"""`agents.NAME.coding`, and the built-in tools of coding agents that it declares."""

from collections.abc import Mapping
from functools import cache
from importlib.resources import files

import yaml

from sentinel_gate.config.document import Section
from sentinel_gate.config.tools import ToolSettings

# The built-in tool that stands for any tool which nothing declares.
OTHER_TOOL = "other_tool"
_SET_ASIDE = "built-in/"


class Coding(Section):
    # The agent runs its commands in a sandbox with no network, which can write only in the workspace.
    confined: bool = False


class BuiltInTool(ToolSettings):
    """Unlike a tool that the operator declared, only a coding agent is given it by `*`."""


def with_built_in_tools(declared: Mapping[str, ToolSettings]) -> dict[str, ToolSettings]:
    """The operator's own declaration of a tool that the agent runs replaces the built-in one."""
    return {built_in_name(declared, name): tool for name, tool in _built_in_tools().items()} | dict(declared)


def built_in_name(declared: Mapping[str, ToolSettings], name: str) -> str:
    """The name under which an agent's own tool is declared. An MCP or HTTP tool may have taken the plain one."""
    return _SET_ASIDE + name if name in declared and not declared[name].run.by_client else name


@cache
def _built_in_tools() -> dict[str, BuiltInTool]:
    listed = yaml.load(files(__package__).joinpath("coding_tools.yaml").read_bytes(), yaml.CSafeLoader)
    return {name: BuiltInTool.model_validate({"run": "client"} | tool) for name, tool in listed.items()}
