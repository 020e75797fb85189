"""A call as the steps that it takes. Each step is judged as a call of its own, and the worst decides.

Most calls are one step. An SQL text has one for each statement, and a dispatcher has those of the tool it names.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from sentinel_gate.kernel.allowlists import Allowlists
from sentinel_gate.kernel.arguments import Content, Leaf, Named, Program, leaves, loose_key
from sentinel_gate.kernel.canonical import Json
from sentinel_gate.kernel.policy.screening import screen_arguments, screen_tool
from sentinel_gate.kernel.schemas import ArgumentSchema
from sentinel_gate.kernel.tools import Effect, Role, Tool, worst
from sentinel_gate.kernel.verdicts import Verdict, denial
from sentinel_gate.kernel.workspaces import Workplace

_MOST_DISPATCHERS = 4


class Step(NamedTuple):
    """The rules that name `tool` apply to it, and read `arguments`."""

    tool: Tool
    arguments: Json
    # The keys that the tool's schemas name.
    fields: frozenset[str]
    leaves: tuple[Leaf, ...]
    place: Workplace


@dataclass(frozen=True)
class Toolbox:
    """The operator's tools, and who may call them."""

    tools: Mapping[str, Tool]
    # The tools that each agent may call.
    given: Mapping[str, frozenset[str]]
    allowlists: Allowlists
    # The schemas that the operator declared.
    schemas: Mapping[str, ArgumentSchema] = field(default_factory=dict)
    # For each dispatcher, the declared names of tools that its server knows by another name.
    aliases: Mapping[str, Mapping[str, str]] = field(default_factory=dict)


def expand(
    box: Toolbox, agent: str, name: str, arguments: Json, fields: frozenset[str], place: Workplace, depth: int = 0
) -> list[Step] | Verdict:
    """The steps of a call to a declared tool, or its denial. The first is a step of the tool that does the work."""
    tool = box.tools[name]
    found = tuple(leaves(tool, arguments, fields))
    if not tool.has_steps:
        return [Step(tool, arguments, fields, found, place)]
    programs = [leaf for leaf in found if isinstance(leaf, Program)]
    rest = Step(tool, arguments, fields, tuple(leaf for leaf in found if not isinstance(leaf, Program)), place)
    if tool.dispatches:
        return _dispatched(box, agent, rest, depth)
    return [step for program in programs for step in _sql(rest, program, box.allowlists)] or [rest]


def _sql(rest: Step, program: Program, allowlists: Allowlists) -> Iterator[Step]:
    from sentinel_gate.kernel.sql import Statement, statements  # Its parser takes 0.2 s to load.

    path, text = program.path, program.value
    for statement in statements(text) if isinstance(text, str) else [Statement("", Effect.CRITICAL, understood=False)]:
        # An entry is compared with one statement at a time, so its `*` never covers a second one.
        listed = statement.understood and allowlists.allows("sql", statement.text)
        leaf = Named(path, Role.TARGET, "sql", statement.text) if listed else Content(path, statement.text)
        tool = replace(rest.tool, effect=statement.effect, self_audience=rest.tool.self_audience or listed)
        yield rest._replace(tool=tool, leaves=(*rest.leaves, leaf))


def _dispatched(box: Toolbox, agent: str, outer: Step, depth: int) -> list[Step] | Verdict:
    assert outer.tool.dispatches is not None
    name_key, arguments_key = keys = outer.tool.dispatches
    given = outer.arguments if isinstance(outer.arguments, dict) else {}
    name, arguments = given.get(name_key), given.get(arguments_key)
    # The dispatcher might read `Name` where the gate read `name`.
    look_alike = any(key not in keys and loose_key(key) in map(loose_key, keys) for key in given)
    if not isinstance(name, str) or not isinstance(arguments, dict | None) or look_alike or depth >= _MOST_DISPATCHERS:
        wanted = f"one tool's name in '{name_key}', and an object with its arguments in '{arguments_key}'"
        return denial("invalid-arguments", f"This tool calls another, so it needs {wanted}.")
    name = box.aliases.get(outer.tool.name, {}).get(name, name)
    if name not in box.tools:
        return denial("undeclared-tool", "The tool that this call names is not declared. Add it under 'tools'.")
    schemas, arguments = [box.schemas[name]] if name in box.schemas else [], arguments or {}
    if refused := screen_tool(agent, name, box.tools, box.given) or screen_arguments(arguments, schemas):
        return refused
    inner = expand(box, agent, name, arguments, schemas[0].fields if schemas else frozenset(), outer.place, depth + 1)
    if isinstance(inner, Verdict):
        return inner
    # The rules that name the dispatcher apply too. Its other arguments, if it has any, go where the inner call goes.
    others = tuple(leaf for leaf in outer.leaves if leaf.path[0] not in keys)
    effect = worst(step.tool.effect for step in inner) if others else Effect.READ
    return [*inner, outer._replace(tool=replace(outer.tool, effect=effect), leaves=others)]
