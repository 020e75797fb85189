"""Reads each agent's own events into the three that matter to the gate."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace

from sentinel_gate.doors.prompts import from_agent, split_prompt
from sentinel_gate.kernel.canonical import Json, parse
from sentinel_gate.kernel.events import Message, Provenance
from sentinel_gate.refusals import Refusal

_LEAVES_SANDBOX = {"dangerouslyDisableSandbox": True}
_MCP_NAME = re.compile(r"mcp__(.+?)__(.+)", re.DOTALL)
# Claude Code's file tools repeat the file and the edit in their result. The model reads none of that.
_EDITING_TOOLS = ("Write", "Edit", "MultiEdit", "NotebookEdit")


@dataclass(frozen=True)
class McpTool:
    name: str
    # As much as the event says about its server.
    server: str = ""
    command: tuple[str, ...] = ()
    url: str = ""


@dataclass(frozen=True)
class Use:
    """A call, as the agent names it."""

    tool: str
    arguments: dict[str, Json]
    mcp: McpTool | None = None
    # An answer of `ask` makes the agent prompt its user.
    askable: bool = False


@dataclass(frozen=True)
class Prompt:
    messages: tuple[Message, ...]


@dataclass(frozen=True)
class Before:
    use: Use


@dataclass(frozen=True)
class After:
    # The calls that this may be the result of. Not every agent's event says whether the command left the sandbox.
    uses: tuple[Use, ...]
    value: Json
    error: str | None = None


Event = Prompt | Before | After


def text_of(event: Json, member: str) -> str:
    if not isinstance(value := event.get(member), str):
        raise Refusal(f"the event needs '{member}', as a string")
    return value


def session_of(agent: str, event: Json) -> str:
    """A sub-agent's events carry its parent's session, and so do those of a resumed or compacted run."""
    member = "conversation_id" if agent == "cursor" and "conversation_id" in event else "session_id"
    if not 0 < len(session := text_of(event, member)) <= 200:
        raise Refusal(f"the event's '{member}' must have 1 to 200 characters")
    return session


def read(agent: str, event: Json) -> Event | None:
    """None for an event that has nothing for the gate. One that names a tool and is not known is refused."""
    name = text_of(event, "hook_event_name")
    if reader := _READERS[agent].get(name):
        return reader(event)
    if ("tool_name" in event or "command" in event) and name not in _PASSED_OVER[agent]:
        raise Refusal(f"{agent} has no event of this name; check that the hook command names the right agent")
    return None


def prompt_in(event: Json) -> Prompt:
    text = text_of(event, "prompt")
    if (event.get("source") or "user") not in ("user", "sdk"):
        return Prompt((Message(Provenance.UNTRUSTED_CONTEXT, text, source="a prompt that the agent made itself"),))
    # Claude Code does not always give `source`, so the text's own form counts too.
    typed, rest = ("", text) if event.get("agent_id") else split_prompt(text)
    own = [Message(Provenance.USER_INPUT, typed)] if typed or not rest else []
    return Prompt((*own, *([from_agent(rest)] if rest else [])))


def use_in(event: Json, *, askable: bool = False) -> Use:
    tool, arguments = text_of(event, "tool_name"), event.get("tool_input")
    if not isinstance(arguments, dict):
        raise Refusal("the event needs 'tool_input', as an object")
    named = _MCP_NAME.fullmatch(tool)
    return Use(tool, arguments, McpTool(named[2], named[1]) if named else None, askable)


def _unsandboxed(use: Use) -> Use:
    return replace(use, arguments=use.arguments | _LEAVES_SANDBOX, askable=True)


def _error_of(event: Json, member: str) -> str:
    return str(event.get(member) or "The tool failed.")


def _claude_after(event: Json) -> After:
    use, value = use_in(event, askable=True), event.get("tool_response")
    if use.tool in _EDITING_TOOLS and isinstance(value, dict):
        value = {"filePath": value.get("filePath")}
    return After((use,), value)


def _claude_failure(event: Json) -> After:
    # An interruption may have come while the user was being asked, so it confirms nothing.
    return After((use_in(event, askable=not event.get("is_interrupt")),), None, _error_of(event, "error"))


def _codex_permission(event: Json) -> Before | None:
    """Only here does Codex show that a command asks to leave the sandbox. Other calls were decided before this."""
    use = use_in(event)
    if use.tool != "Bash":
        return None
    return Before(_unsandboxed(replace(use, arguments={"command": use.arguments.get("command")})))


def _codex_after(event: Json) -> After:
    use = use_in(event)
    return After((use, _unsandboxed(use)) if use.tool == "Bash" else (use,), event.get("tool_response"))


def _gemini_use(event: Json) -> Use:
    use, context = use_in(event), event.get("mcp_context")
    if not isinstance(context, dict):
        return use
    words = [context.get("command"), *(context["args"] if isinstance(context.get("args"), list) else ())]
    command = tuple(map(str, words)) if words[0] else ()
    tool = McpTool(text_of(context, "tool_name"), text_of(context, "server_name"), command, str(context.get("url")))
    return replace(use, mcp=tool)


def _gemini_after(event: Json) -> After:
    use, value = _gemini_use(event), event.get("tool_response")
    if not isinstance(value, dict) or "llmContent" not in value:
        return After((use,), value)
    return After((use,), value["llmContent"], "The tool failed." if value.get("error") else None)


def _cursor_shell(event: Json) -> Use:
    use = Use("Shell", {"command": text_of(event, "command")}, askable=True)
    return _unsandboxed(use) if event.get("sandbox") is False else use


def _cursor_mcp(event: Json) -> Use:
    given = event.get("tool_input")
    use = use_in(event | {"tool_input": parse(given or "{}") if isinstance(given, str) else given}, askable=True)
    command = tuple(str(event.get("command") or "").split())
    tool = McpTool(use.tool, str(event.get("mcp_server_name") or ""), command, str(event.get("url") or ""))
    # With a prefix, so that a server's tool cannot pass for a built-in one of the same name.
    return replace(use, tool=f"MCP:{use.tool}", mcp=tool)


def _cursor_failure(event: Json) -> After | None:
    if event.get("failure_type") == "permission_denied":
        return None
    return After((use_in(event),), None, _error_of(event, "error_message"))


_READERS: dict[str, dict[str, Callable[[Json], Event | None]]] = {
    "claude-code": {
        "UserPromptSubmit": prompt_in,
        "PreToolUse": lambda event: Before(use_in(event, askable=True)),
        "PostToolUse": _claude_after,
        "PostToolUseFailure": _claude_failure,
    },
    "codex": {
        "UserPromptSubmit": prompt_in,
        "PreToolUse": lambda event: Before(use_in(event)),
        "PermissionRequest": _codex_permission,
        "PostToolUse": _codex_after,
    },
    "gemini": {
        "BeforeAgent": prompt_in,
        "BeforeTool": lambda event: Before(_gemini_use(event)),
        "AfterTool": _gemini_after,
    },
    "cursor": {
        "beforeSubmitPrompt": prompt_in,
        "preToolUse": lambda event: Before(use_in(event)),
        "beforeShellExecution": lambda event: Before(_cursor_shell(event)),
        "beforeMCPExecution": lambda event: Before(_cursor_mcp(event)),
        "postToolUse": lambda event: After((use_in(event),), event.get("tool_output")),
        "postToolUseFailure": _cursor_failure,
        "afterShellExecution": lambda event: After((_cursor_shell(event),), event.get("output")),
        "afterMCPExecution": lambda event: After((_cursor_mcp(event),), event.get("result_json")),
    },
}
# These name a tool, but follow an event at which its call was decided.
_PASSED_OVER = {"claude-code": ("PermissionRequest", "PermissionDenied"), "codex": (), "gemini": (), "cursor": ()}
