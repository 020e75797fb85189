"""Each agent's form for a hook's answer. The gate uses these, and so does the hook command when no gate answers."""

AGENTS = ("claude-code", "codex", "cursor", "gemini")

Answer = dict[str, object]

# The events that report something which has happened already, and that no answer can stop.
_REPORTS = frozenset(
    (
        *("SessionStart", "UserPromptSubmit", "PostToolUse", "PostToolUseFailure"),
        *("BeforeAgent", "AfterTool"),
        *("sessionStart", "beforeSubmitPrompt", "postToolUse", "postToolUseFailure"),
        *("afterShellExecution", "afterMCPExecution"),
    )
)


def proceed(event: str) -> Answer:
    """No decision, so that the user's own permission rules still apply."""
    return {"continue": True} if event == "beforeSubmitPrompt" else {}


def deny(agent: str, event: str, reason: str) -> Answer:
    if agent == "cursor":
        return {"permission": "deny", "user_message": reason, "agent_message": reason}
    if agent == "gemini":
        return {"decision": "deny", "reason": reason}
    if event == "PermissionRequest":
        return {"hookSpecificOutput": {"hookEventName": event, "decision": {"behavior": "deny", "message": reason}}}
    return _before_tool_use("deny", reason)


def ask(agent: str, event: str, reason: str) -> Answer:
    """Only for an event whose agent then prompts its user. Elsewhere, agents take `ask` as leave to run the call."""
    if agent == "cursor":
        return {"permission": "ask", "user_message": reason, "agent_message": reason}
    # The agent is about to prompt anyway, and lacks only the reason.
    return tell(agent, event, reason) if event == "PermissionRequest" else _before_tool_use("ask", reason)


def tell(agent: str, event: str, message: str) -> Answer:
    """Shows the user a message, and stops nothing."""
    return proceed(event) | {"user_message" if agent == "cursor" else "systemMessage": message}


def failure(agent: str, event: str, cause: str) -> Answer:
    """For an event that could not be decided or recorded. Unless it is known to be a report, it may be a call."""
    if event in _REPORTS:
        return tell(agent, event, f"Sentinel could not record this: {cause}")
    return deny(agent, event, f"Sentinel refused this call, because it could not be checked: {cause}")


def _before_tool_use(decision: str, reason: str) -> Answer:
    said = {"hookEventName": "PreToolUse", "permissionDecision": decision, "permissionDecisionReason": reason}
    return {"hookSpecificOutput": said}
