"""Reads the transcripts that coding agents keep of their sessions, as the events that their hooks would have sent."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from sentinel_gate.errors import SentinelError
from sentinel_gate.kernel.canonical import Json
from sentinel_gate.protect.agents import Agent

_PATTERNS = {"claude-code": "projects/**/*.jsonl", "codex": "sessions/**/*.jsonl", "gemini": "tmp/*/chats/**/*.jsonl"}


def find(agent: Agent) -> list[Path]:
    """The latest first."""
    if agent.name not in _PATTERNS:
        raise SentinelError(f"the format of {agent.title}'s transcripts is not documented, so they cannot be replayed")
    files = (file for file in agent.folder.glob(_PATTERNS[agent.name]) if file.is_file())
    return sorted(files, key=lambda file: -file.stat().st_mtime)


class Transcript:
    """Each event has `prompt`; or `id`, `tool_name` and `tool_input`; or `id` and `result`. Any may have `cwd`."""

    def __init__(self, agent: str, file: Path) -> None:
        self.unreadable_lines = 0
        self._file = file
        self._read = {"claude-code": _claude_code, "codex": _codex, "gemini": _gemini}[agent]

    def __iter__(self) -> Iterator[dict[str, Json]]:
        # Gemini CLI names the project in a file beside its transcripts.
        if (project := self._file.parents[1] / ".project_root").is_file():
            yield {"cwd": project.read_text(errors="replace").strip()}
        with self._file.open(encoding="utf-8-sig", errors="replace") as lines:
            for line in filter(str.strip, lines):
                try:
                    yield from list(self._read(json.loads(line)))
                except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
                    self.unreadable_lines += 1


def _text(content: Json) -> str:
    return content if isinstance(content, str) else "\n".join(part.get("text", "") for part in content or ())


def _claude_code(line: Json) -> Iterable[dict[str, Json]]:
    if line.get("type") not in ("user", "assistant"):
        return
    yield {"cwd": line.get("cwd")}
    content = line["message"]["content"]
    for block in [{"type": "text", "text": content}] if isinstance(content, str) else content:
        if block["type"] == "tool_use":
            yield {"id": block["id"], "tool_name": block["name"], "tool_input": block["input"]}
        elif block["type"] == "tool_result":
            yield {"id": block["tool_use_id"], "result": _text(block.get("content"))}
        elif block["type"] == "text" and line["type"] == "user":
            made = line.get("isMeta") or line.get("isSidechain") or line.get("isCompactSummary")
            yield {"prompt": block["text"], "source": "system" if made else "user"}


def _codex(line: Json) -> Iterable[dict[str, Json]]:
    item = line.get("payload", {})
    kind = item.get("type") if line.get("type") == "response_item" else None
    if line.get("type") in ("session_meta", "turn_context"):
        yield {"cwd": item.get("cwd")}
    elif kind == "message" and item["role"] == "user":
        yield from ({"prompt": part["text"]} for part in item["content"] if "text" in part)
    elif kind in ("function_call", "custom_tool_call"):
        arguments = {"input": item.get("input", item.get("arguments"))}
        with suppress(ValueError, KeyError):
            arguments = json.loads(item["arguments"])
        server = str(item.get("namespace")).removesuffix("__")
        name = f"{server}__{item['name']}" if server.startswith("mcp__") else item["name"]
        # Typing into a running command has no hook.
        if name != "write_stdin":
            yield {"id": item["call_id"], "tool_name": name, "tool_input": arguments}
    elif kind in ("function_call_output", "custom_tool_call_output"):
        yield {"id": item["call_id"], "result": _text(item["output"])}


def _gemini(line: Json) -> Iterable[dict[str, Json]]:
    """A message is written again whenever it changes, so a call can come more than once."""
    if line.get("type") == "user" and (prompt := _text(line["content"])):
        yield {"prompt": prompt}
    for call in line.get("toolCalls", ()):
        yield {"id": call["id"], "tool_name": call["name"], "tool_input": call["args"]}
        if call.get("result"):
            yield {"id": call["id"], "result": call["result"]}
