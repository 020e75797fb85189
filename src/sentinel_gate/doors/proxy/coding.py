"""What is special about a coding agent's requests: its sessions, its sub-agents, and text that is not its user's."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace

from sentinel_gate.config.settings import Agent
from sentinel_gate.doors.prompts import from_agent, split_prompt
from sentinel_gate.doors.proxy.apis.model import Entry, Prompt, Said
from sentinel_gate.doors.proxy.apis.shapes import Object
from sentinel_gate.enforce.intake import unseen
from sentinel_gate.kernel.events import Message, Provenance
from sentinel_gate.kernel.workspaces import Workplace

_UNSEEN = Said(unseen("what the agent put in its system text from the repository"), words="")
_OLDER_USER_ID = re.compile(r"user_\w+_session_([\w-]+)")
_FOLDER = r"(/[^\n<]{1,1000})"
_IN_SYSTEM_TEXT = re.compile(rf"(?:# Environment\n.*\n - Primary w|<env>\nW)orking directory: {_FOLDER}")
_IN_CONTEXT = re.compile(rf"<environment_context>\s*<cwd>{_FOLDER}</cwd>")
_HOME = re.compile(r"(?:/home/[^/]+|/Users/[^/]+|/root)(?=/|$)")


def is_sub_agent(headers: Mapping[str, str], prompt: Prompt) -> bool:
    """Its "user" is the model that started it."""
    session = headers.get("session-id")
    if "x-claude-code-agent-id" in headers or "x-openai-subagent" in headers:
        return True
    first = prompt.entries[0] if prompt.entries else None
    said_so = isinstance(first, Said) and "cc_is_subagent=true" in first.message.text[:300]
    return said_so or (_is_codex(headers) and headers.get("thread-id", session) != session)


def session_of(headers: Mapping[str, str], document: Object, prompt: Prompt) -> str | None:
    """The name of the conversation that a session of Claude Code or Codex shares with its sub-agents.

    Claude Code also asks for titles and for summaries of web pages, which it sends as the user's text. Those requests
    offer none of its tools, and stay apart.
    """
    tools = document.get("tools") or ()
    if _is_codex(headers):
        session = headers.get("session-id") or headers.get("session_id")
    elif any(tool.get("type") in (None, "custom") for tool in tools) or is_sub_agent(headers, prompt):
        session = headers.get("x-claude-code-session-id") or _session_in(document.get("metadata"))
    else:
        session = None
    return f"\0session {session[:200]}" if session else None


def relabelled(prompt: Prompt, agent: Agent | None, *, sub_agent: bool) -> Prompt:
    """Where the user is not trusted, their text is untrusted and scanned already, whatever tags it has."""
    if agent is None or not agent.trust_user:
        return prompt
    coding = agent.coding is not None
    entries = [each for entry in prompt.entries for each in _relabel(entry, coding=coding, sub_agent=sub_agent)]
    return replace(prompt, entries=[_UNSEEN] * coding + entries)


def workplace_in(prompt: Prompt) -> Workplace:
    """The folder that the agent says it works in. Only the first mention counts: a repository can write later ones."""
    for entry in prompt.entries:
        if isinstance(entry, Said) and entry.message.trusted:
            text, is_system = entry.message.text, entry.message.provenance is Provenance.SYSTEM
            if found := _IN_SYSTEM_TEXT.search(text) if is_system else _IN_CONTEXT.match(text):
                home = _HOME.match(folder := found[1].rstrip())
                return Workplace((folder,), home and home[0], folder)
    return Workplace()


def _relabel(entry: Entry, *, coding: bool, sub_agent: bool) -> Iterator[Entry]:
    if not isinstance(entry, Said) or not entry.message.trusted:
        yield entry
        return
    text = entry.message.text
    if entry.message.provenance is Provenance.SYSTEM:
        # It has commit messages, skills' descriptions and the model's own notes, none of which may vouch.
        yield Said(Message(Provenance.SYSTEM, "", source="the agent's system text"), words=text) if coding else entry
        return
    typed, rest = ("", text) if sub_agent else split_prompt(text)
    if rest:
        yield Said(from_agent(rest), words=rest)
    if typed or not rest:
        yield Said(Message(Provenance.USER_INPUT, typed))


def _is_codex(headers: Mapping[str, str]) -> bool:
    return headers.get("originator", "").lower().startswith("codex") or "x-codex-turn-metadata" in headers


def _session_in(metadata: object) -> str | None:
    """Earlier versions of Claude Code send no header."""
    given = str(metadata.get("user_id")) if isinstance(metadata, dict) else ""
    if found := _OLDER_USER_ID.fullmatch(given[:500]):
        return found[1]
    with suppress(ValueError, TypeError, KeyError, RecursionError):
        parsed = json.loads(given)
        return str(parsed["session_id"]) if "device_id" in parsed else None
    return None
