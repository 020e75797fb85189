"""Coding agents send their own text, and a repository's, in the user's role. This tells it from what the user typed."""

import re

from sentinel_gate.kernel.events import Message, Provenance

# How a text begins that the agent or its model wrote: a plan, a summary, a notice, an instruction file.
_MACHINE_MADE = re.compile(
    r"\s*(?:Implement the following plan:|A previous agent produced the plan|This session is being continued from"
    r"|Another language model started to solve this problem|Base directory for this skill:|# AGENTS\.md instructions"
    r"|<(?:task-notification|teammate-message|cross-session-message|channel|local-command-stdout|bash-stdout"
    r"|environment_context|user_instructions|skill|turn_aborted|user_shell_command|subagent_notification)[ >])"
)
# Where the agent's additions to a prompt begin. Those of Gemini CLI run to the end.
_ADDED = re.compile(r"<system-reminder>|--- Content from referenced files ---|<hook_context>")
_OPENS, _CLOSES = "<system-reminder>", "</system-reminder>"
# Signs that such a text carries a file or a program's output. The rest is instructions, which a detector would flag.
_CARRIES_DATA = re.compile(
    r"Result of calling the |was modified, either by|referenced files ---"
    r"|<(?:task-notification|teammate-message|cross-session-message|channel|bash-stdout|user_shell_command)[ >]"
)


def from_agent(text: str) -> Message:
    """It taints, and vouches for nothing."""
    has_data = bool(_CARRIES_DATA.search(text))
    source = "content that the agent added to a prompt" if has_data else "the agent's own text, or an instruction file"
    return Message(Provenance.UNTRUSTED_CONTEXT, text if has_data else "", private=has_data, source=source)


def split_prompt(text: str) -> tuple[str, str]:
    """What the user typed, and the rest.

    A file can hold a closing tag of its own, so the rest runs from the first opening tag to the last closing one.
    """
    if _MACHINE_MADE.match(text):
        return "", text
    if (found := _ADDED.search(text)) is None:
        return text, ""
    start, last = found.start(), text.rfind(_CLOSES)
    closed = found[0] == _OPENS and last > start and not _ADDED.search(text, last)
    end = last + len(_CLOSES) if closed else len(text)
    return f"{text[:start]}\n{text[end:]}".strip(), text[start:end]
