"""Rule 1: calls that are denied before any other rule is asked, in observe mode too."""

from collections.abc import Collection, Iterable, Mapping

from sentinel_gate.kernel.canonical import Json
from sentinel_gate.kernel.schemas import ArgumentSchema
from sentinel_gate.kernel.verdicts import Verdict, denial


def screen_tool(
    agent: str, tool: str, declared: Collection[str], given: Mapping[str, Collection[str]]
) -> Verdict | None:
    if tool not in declared:
        return denial("undeclared-tool", "No tool of this name is declared. An operator can add it under 'tools'.")
    if agent not in given:
        return denial("agent-not-listed", f"The agent '{agent}' is not listed under 'agents', so it may call nothing.")
    if tool not in given[agent]:
        return denial("tool-not-given", f"The agent '{agent}' was not given this tool. Name it in the agent's 'tools'.")
    return None


def screen_arguments(arguments: Json, schemas: Iterable[ArgumentSchema]) -> Verdict | None:
    for schema in schemas:
        if faults := schema.faults(arguments):
            return denial("invalid-arguments", f"The arguments break the tool's schema: {'; '.join(faults)}.")
    return None
