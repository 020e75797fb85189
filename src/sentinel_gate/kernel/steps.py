"""A call as the steps that it takes. Each step is judged as a call of its own, and the worst decides.

Most calls are one step. An SQL text has one for each statement, a shell command has one for each thing that it
does, and a dispatcher has those of the tool it names.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from sentinel_gate.kernel.addresses import is_file_key
from sentinel_gate.kernel.allowlists import Allowlists
from sentinel_gate.kernel.arguments import Content, Leaf, Named, Program, leaves, loose_key
from sentinel_gate.kernel.canonical import Json
from sentinel_gate.kernel.notes import Note
from sentinel_gate.kernel.policy.screening import screen_arguments, screen_tool
from sentinel_gate.kernel.schemas import ArgumentSchema
from sentinel_gate.kernel.shell.effects import Part
from sentinel_gate.kernel.shell.expansion import CommandReader, ShellCall, guarded
from sentinel_gate.kernel.shell.files import Files
from sentinel_gate.kernel.shell.syntax import TooComplex
from sentinel_gate.kernel.tools import Effect, Role, Tool, worst
from sentinel_gate.kernel.verdicts import Verdict, denial
from sentinel_gate.kernel.workspaces import Workplace, Workspace

_MOST_DISPATCHERS = 4


class Step(NamedTuple):
    """The rules that name `tool` apply to it, and read `arguments`."""

    tool: Tool
    arguments: Json
    # The keys that the tool's schemas name.
    fields: frozenset[str]
    leaves: tuple[Leaf, ...]
    place: Workplace
    note: Note = Note()


@dataclass(frozen=True)
class Toolbox:
    """The operator's tools, and who may call them."""

    tools: Mapping[str, Tool]
    # The tools that each agent may call.
    given: Mapping[str, frozenset[str]]
    allowlists: Allowlists
    # The schemas that the operator declared.
    schemas: Mapping[str, ArgumentSchema] = field(default_factory=dict)
    # For each dispatcher, the names that mean another declared tool to its server than to the gate, or none at all.
    aliases: Mapping[str, Mapping[str, str | None]] = field(default_factory=dict)
    # None unless the rule set is `balanced`.
    workspace: Workspace | None = None
    # The coding agents, each with whether a sandbox confines its commands.
    confined: Mapping[str, bool] = field(default_factory=dict)
    commands: CommandReader = field(default_factory=CommandReader)


def expand(
    box: Toolbox, agent: str, name: str, arguments: Json, fields: frozenset[str], place: Workplace, depth: int = 0
) -> list[Step] | Verdict:
    """The steps of a call to a declared tool, or its denial. The first is a step of the tool that does the work."""
    tool = box.tools[name]
    found = tuple(leaves(tool, arguments, fields))
    whole = Step(tool, arguments, fields, found, place)
    if not tool.has_steps:
        return [_of_coding_agent(box, whole) if agent in box.confined else whole]
    programs = [leaf for leaf in found if isinstance(leaf, Program)]
    rest = whole._replace(leaves=tuple(leaf for leaf in found if not isinstance(leaf, Program)))
    if tool.dispatches:
        return _dispatched(box, agent, rest, depth)
    statements = [program for program in programs if program.role is Role.SQL]
    steps = list(_sql(rest, statements, box.allowlists)) if statements else []
    try:
        commands = list(_commands(box, agent, whole)) if len(statements) < len(programs) else []
    except TooComplex as error:
        advice = "Split it, or write the long text to a file first"
        return denial("command-too-complex", f"This command {error}, which is more than the gate reads. {advice}.")
    if commands:
        return [*steps, *commands]
    return [_of_coding_agent(box, step) if agent in box.confined else step for step in steps or [rest]]


def _commands(box: Toolbox, agent: str, whole: Step) -> Iterator[Step]:
    tool, place, files = whole.tool, whole.place, Files(box.workspace, whole.place)
    confined = box.confined.get(agent, False) and tool.agents_own and not place.sandbox_off
    call = ShellCall(tool, whole.arguments, whole.leaves, files, place, box.allowlists, box.commands, confined)
    for found in dict.fromkeys(call.parts()):
        part, where = guarded(found, files, has_workspace=box.workspace is not None)
        # Its targets, if it has any, say whether anyone else sees what it sends.
        acting = replace(tool, effect=part.effect, self_audience=True)
        yield whole._replace(tool=acting, leaves=part.leaves, place=where, note=part.note)


def _of_coding_agent(box: Toolbox, step: Step) -> Step:
    # Of the agent's own tools, only those for the web have results that are not private.
    sends = not (step.tool.agents_own and step.tool.result.private)
    files, found = Files(box.workspace, step.place), step.leaves
    if box.workspace and not sends:
        # A command could write the same text unseen, so what goes into a file of the workspace is not examined.
        paths = tuple(leaf for leaf in found if isinstance(leaf, Named) and leaf.declared and leaf.kind == "path")
        if paths and all(files.locate(str(leaf.value), changed=False).inside for leaf in paths):
            found = tuple(leaf for leaf in found if leaf in paths or is_file_key(str(leaf.path[-1])))
    part = Part(step.tool.effect, found, Note(sends=sends))
    part, place = guarded(part, files, has_workspace=box.workspace is not None)
    return step._replace(leaves=found, place=place, note=part.note)


def _sql(rest: Step, programs: list[Program], allowlists: Allowlists) -> Iterator[Step]:
    """Statements with the same effect share a step, so that a call has few steps however many statements it has."""
    from sentinel_gate.kernel import sql  # Its parser takes 0.2 s to load.

    too_long = sum(len(str(program.value)) for program in programs) > sql.LONGEST
    groups: dict[tuple[Effect, bool], list[Leaf]] = {}
    for path, _, text in programs:
        unread = [sql.Statement(str(text), Effect.CRITICAL, understood=False)]
        for statement in unread if too_long or not isinstance(text, str) else sql.statements(text):
            # An entry is compared with one statement at a time, so its `*` never covers a second one.
            listed = statement.understood and allowlists.allows("sql", statement.text)
            leaf = Named(path, Role.TARGET, "sql", statement.text) if listed else Content(path, statement.text)
            groups.setdefault((statement.effect, listed), []).append(leaf)
    # A tool that mails the rows, or sends the text to a host, does that even for a SELECT.
    has_target = any(isinstance(leaf, Named) and leaf.declared and leaf.role is Role.TARGET for leaf in rest.leaves)
    least = rest.tool.effect if has_target or rest.tool.effect is Effect.FETCH else Effect.READ
    for (effect, listed), found in groups.items():
        tool = replace(rest.tool, effect=worst([effect, least]), self_audience=rest.tool.self_audience or listed)
        yield rest._replace(tool=tool, leaves=(*rest.leaves, *found))


def tools_called(box: Toolbox, name: str, arguments: Json) -> Iterator[tuple[Tool, Json]]:
    """A call's declared tool and, through dispatchers, each that it names, whether or not the call is in order."""
    tool = box.tools.get(name)
    while tool is not None:
        yield tool, arguments
        if tool.dispatches is None or not isinstance(arguments, dict):
            return
        inner, arguments = arguments.get(tool.dispatches.tool), arguments.get(tool.dispatches.arguments)
        tool = _named_by(box, tool, inner) if isinstance(inner, str) else None


def _named_by(box: Toolbox, dispatcher: Tool, name: str) -> Tool | None:
    tool = box.tools.get(box.aliases.get(dispatcher.name, {}).get(name, name) or "")
    # A coding agent's own tools are judged by its sandbox and its files, where no dispatcher runs anything.
    return None if tool is None or tool.agents_own else tool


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
    if (tool := _named_by(box, outer.tool, name)) is None:
        return denial("undeclared-tool", "The tool that this call names is not declared. Add it under 'tools'.")
    name = tool.name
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
