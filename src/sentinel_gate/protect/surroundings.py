"""What the gate cannot see for itself, since it never reads the user's files: the member `sentinel` of an event."""

import json
import os
import re
import sys
import time

from sentinel_gate.protect.connection import FOLDER, own_folder, read_json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

Event = dict[str, "Any"]

SESSIONS = "sessions"
_SESSION_LASTS_SECONDS = 90 * 86_400
_PROJECT_VARIABLES = {"claude-code": "CLAUDE_PROJECT_DIR", "gemini": "GEMINI_PROJECT_DIR"}
_BEFORE_A_CALL = ("PreToolUse", "PermissionRequest", "BeforeTool", "preToolUse", "beforeShellExecution")
_FOLDER_MEMBERS = ("workdir", "dir_path", "working_directory")
# Members that hold a file's text, and no path.
_TEXT_MEMBERS = ("content", "contents", "old_string", "new_string", "new_source", "edits", "prompt", "description")
_MOST_WORDS = 2000
_LONGEST_PATH = 1024


def describe(agent: str, event: Event, home: str) -> dict[str, object]:
    user_home = os.path.expanduser("~")
    workspace = _pinned_workspace(agent, event, home, user_home)
    found = of_workspace(workspace, user_home, *(event.get("workspace_roots") or ()))
    found["secret"] = [os.path.join(home, FOLDER) if (workspace + os.sep).startswith(home + os.sep) else home]
    found["protected"] = own_code()
    if event["hook_event_name"] in _BEFORE_A_CALL:
        found["links"] = _links(event, workspace, user_home)
        found |= _repository(workspace, repository_of(event.get("cwd") or workspace, user_home))
        if agent == "claude-code" and _project_turns_sandbox_off(os.environ.get("CLAUDE_PROJECT_DIR") or workspace):
            found["confined"] = False
    return found


def of_workspace(workspace: str, user_home: str, *more_roots: str) -> dict[str, object]:
    roots = [workspace, *_worktrees(workspace), *more_roots, *filter(None, [os.environ.get("TMPDIR")])]
    forms = (form for root in roots for form in (os.path.abspath(root), os.path.realpath(root)))
    return {"workspace": workspace, "home": user_home, "roots": list(dict.fromkeys(forms))}


def own_code() -> list[str]:
    """Whoever can write here can change what the hook does."""
    package = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
    return [sys.prefix] if package.startswith(sys.prefix + os.sep) else [sys.prefix, package]


def _project_turns_sandbox_off(project: str) -> bool:
    """Claude Code's /sandbox command does so in the first of these files, which outranks the second."""
    for name in ("settings.local.json", "settings.json"):
        try:
            with open(os.path.join(project, ".claude", name), "rb") as file:
                return json.load(file)["sandbox"]["enabled"] is False
        except (OSError, ValueError, KeyError, TypeError):
            continue
    return False


def _pinned_workspace(agent: str, event: Event, home: str, user_home: str) -> str:
    """Where the session began. A later event's `cwd` is wherever the model chose to go."""
    if stated := os.environ.get(_PROJECT_VARIABLES.get(agent, "")) or (event.get("workspace_roots") or [""])[0]:
        return repository_of(stated, user_home)
    folder = os.path.join(own_folder(home), SESSIONS)
    file = os.path.join(folder, f"{agent}-{str(event.get('session_id')).encode(errors='replace').hex()[:200]}.json")
    # A resumed session may have been started in another folder.
    if event["hook_event_name"] != "SessionStart" and (pinned := read_json(file)):
        return pinned["workspace"]
    workspace = repository_of(event.get("cwd") or os.getcwd(), user_home)
    os.makedirs(folder, exist_ok=True)
    with open(draft := f"{file}.{os.getpid()}", "w") as out:
        json.dump({"workspace": workspace}, out)
    os.replace(draft, file)
    if event["hook_event_name"] == "SessionStart":
        for old in os.scandir(folder):
            if old.name.endswith(".json") and old.stat().st_mtime < time.time() - _SESSION_LASTS_SECONDS:
                os.unlink(old)
    return workspace


def repository_of(start: str, user_home: str) -> str:
    """The top of the repository that `start` is in, unless that is the home folder. Otherwise `start`."""
    folder = start = os.path.abspath(start)
    while folder not in (user_home, os.sep, os.sep * 2):
        if os.path.exists(os.path.join(folder, ".git")):
            return folder
        folder = os.path.dirname(folder)
    return start


def _line(*path: str) -> str:
    try:
        with open(os.path.join(*path), errors="replace") as file:
            return file.readline(_LONGEST_PATH).strip()
    except (OSError, ValueError):
        return ""


def _git_folder(worktree: str) -> str:
    pointer = _line(worktree, ".git").removeprefix("gitdir: ")
    return os.path.realpath(os.path.join(worktree, pointer or ".git"))


def _repository(workspace: str, current: str) -> dict[str, object]:
    """The remotes are the workspace's, since the model can make a repository with others."""
    own = _git_folder(workspace)
    common = os.path.join(own, _line(own, "commondir"))
    try:
        with open(os.path.join(common, "config"), errors="replace") as file:
            sections = re.findall(r'(?m)^\[remote "(.*)"\][^\[]*?^\s*url *= *(\S+)', file.read(100_000))
    except (OSError, ValueError):
        sections = []
    # A repository with reftables has ".invalid" in HEAD.
    branch = _line(_git_folder(current), "HEAD").partition("ref: refs/heads/")[2].removeprefix(".invalid")
    return {
        "remotes": {name: re.sub(r"//[^/]*@", "//", url) for name, url in sections},
        "branch": branch or None,
        "default_branch": _line(common, "refs/remotes/origin/HEAD").partition("refs/remotes/origin/")[2] or None,
    }


def _worktrees(workspace: str) -> list[str]:
    """The repository's other worktrees. Each must point back, or a file in the workspace could claim any folder."""
    own = _git_folder(workspace)
    common = os.path.realpath(os.path.join(own, _line(own, "commondir")))
    listed = os.path.join(common, "worktrees")
    linked = {}
    for entry in os.scandir(listed) if os.path.isdir(listed) else ():
        folder = os.path.dirname(os.path.normpath(os.path.join(entry.path, _line(entry.path, "gitdir"))))
        if _git_folder(folder) == entry.path:
            linked[entry.path] = folder
    main = [os.path.dirname(common)] if own in linked and os.path.basename(common) == ".git" else []
    return [*main, *linked.values()] if own == common or own in linked else []


def _links(event: Event, workspace: str, user_home: str) -> dict[str, str]:
    """Where each symbolic link leads that the call may pass through. Any word of an argument may be a path."""
    given: Event = (
        event["tool_input"] if isinstance(event.get("tool_input"), dict) else {"command": event.get("command")}
    )
    cwd = str(event.get("cwd") or workspace)
    folders = {cwd, *(os.path.join(cwd, given[name]) for name in _FOLDER_MEMBERS if isinstance(given.get(name), str))}
    texts = [text for name, value in given.items() if name not in _TEXT_MEMBERS for text in _strings(value)]
    whole = [found for text in texts for found in (text, *re.findall(r"(?m)^\*\*\* [\w ]+: (.+)$", text))]
    quoted = [word for text in texts for pair in re.findall(r"\"([^\"]+)\"|'([^']+)'", text) for word in pair]
    words = [word for text in texts for word in re.findall(r"[^\s\"'`;&|<>()=@,]+", text)]
    links: dict[str, str] = {}
    for word in list(dict.fromkeys([*whole, *quoted, *words]))[:_MOST_WORDS]:
        if word and len(word) <= _LONGEST_PATH and word.isprintable():
            for folder in folders:
                _follow(os.path.join(folder, user_home + word[1:] if word.startswith("~/") else word), links)
    return links


def _strings(value: object) -> list[str]:
    return [item for item in (value if isinstance(value, list) else [value]) if isinstance(item, str)]


def _follow(path: str, links: dict[str, str]) -> None:
    reached = os.sep
    for step in path.split(os.sep):
        reached = os.path.normpath(os.path.join(reached, step))
        if os.path.islink(reached):
            links[reached] = os.path.realpath(reached)
            reached = links[reached]
