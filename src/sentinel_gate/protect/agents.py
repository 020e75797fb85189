"""What each agent's settings must say: the hooks, and a sandbox with no network and the sensitive paths closed."""

import os
import shlex
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sentinel_gate.protect.editing import Change, SettingsFile, items
from sentinel_gate.protect.hook import AGENT_WAITS_SECONDS

HOOK_MODULE = "sentinel_gate.protect.hook"

_SECRETS_AT_HOME = (
    *(".ssh", ".gnupg", ".aws", ".azure", ".kube", ".config/gcloud", ".config/gh", ".docker/config.json"),
    *(".netrc", ".npmrc", ".pypirc", ".pgpass", ".git-credentials", ".cargo/credentials.toml", ".vault-token"),
    *(".claude/.credentials.json", ".codex/auth.json", ".gemini/oauth_creds.json"),
)
# By name, since no sandbox can say ".env.* but not .env.example".
_SECRETS_IN_PROJECT = tuple(
    f"**/.env{end}" for end in ("", ".local", ".*.local", ".development", ".staging", ".production")
)
_PROTECTED_IN_PROJECT = (".claude", ".cursor", ".gemini", ".vscode", ".husky", ".github/workflows", ".mcp.json")
_INSTRUCTIONS = ("AGENTS.md", "CLAUDE.md")
_PROFILE = ("permissions", "sentinel")


@dataclass(frozen=True)
class Setup:
    """What the settings depend on."""

    command: str
    # Closed to the sandbox: Sentinel's state folder altogether, and its code to writing.
    home: str
    code: tuple[str, ...]


def hook_command(agent: str, *options: str) -> str:
    """-E and -P keep a repository's variables and files from replacing modules. Status 2 blocks, if Python is gone."""
    return shlex.join([sys.executable, "-E", "-P", "-m", HOOK_MODULE, agent, *options]) + " || exit 2"


class Agent:
    name: str
    title: str
    # What its sandbox leaves open, and whatever else a user must know.
    limits: tuple[str, ...]
    events: tuple[str, ...]
    hooks_file_name: str

    @property
    def folder(self) -> Path:
        raise NotImplementedError

    @property
    def hooks_file(self) -> Path:
        return self.folder / self.hooks_file_name

    def changes(self, setup: Setup) -> dict[Path, list[Change]]:
        raise NotImplementedError

    def managed(self, setup: Setup) -> dict[str, list[Change]]:
        """By the system's file, as Linux and macOS name it."""
        raise NotImplementedError

    def openings(self, project: Path) -> list[str]:
        """Settings of the user's or the project's own that weaken the protection."""
        return []

    def hooks(self, command: str) -> list[Change]:
        return [Change(("hooks", event), self._entry(event, command), True) for event in self.events]

    def _entry(self, event: str, command: str) -> dict[str, Any]:
        return {"hooks": [{"type": "command", "command": command, "timeout": AGENT_WAITS_SECONDS}]}


class ClaudeCode(Agent):
    name, title, hooks_file_name = "claude-code", "Claude Code", "settings.json"
    events = ("SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "PostToolUseFailure")
    limits = (
        "A script in the sandbox can still change CI workflows, instruction files and other agents' settings in the "
        "workspace, and read key files there other than .env.",
        "A project's own settings can turn off the hooks or the sandbox. Only --managed settings prevent that.",
    )

    @property
    def folder(self) -> Path:
        return Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude")

    def changes(self, setup: Setup) -> dict[Path, list[Change]]:
        return {
            self.hooks_file: [
                *self.hooks(setup.command),
                Change(("disableAllHooks",), None),
                Change(("sandbox", "enabled"), True),
                Change(("sandbox", "failIfUnavailable"), True),
                Change(("sandbox", "autoAllowBashIfSandboxed"), True),
                Change(("sandbox", "network", "strictAllowlist"), True),
                *items(
                    ("sandbox", "filesystem", "denyRead"), [*(f"~/{path}" for path in _SECRETS_AT_HOME), setup.home]
                ),
                *items(("sandbox", "filesystem", "denyWrite"), [setup.home, *setup.code]),
                # The only way to name a path in every project. It binds the file tools too.
                *items(("permissions", "deny"), [f"Read({path})" for path in _SECRETS_IN_PROJECT]),
            ]
        }

    def managed(self, setup: Setup) -> dict[str, list[Change]]:
        place = "/etc/claude-code/managed-settings.json, or on macOS in /Library/Application Support/ClaudeCode/"
        return {place: [*self.changes(setup)[self.hooks_file], Change(("disableAllHooks",), False)]}

    def openings(self, project: Path) -> list[str]:
        found = []
        for path in dict.fromkeys(
            [self.hooks_file, *(project / ".claude" / f"settings{end}.json" for end in ("", ".local"))]
        ):
            file = SettingsFile(path)
            causes = {
                "turns all hooks off": file.get("disableAllHooks") is True,
                "turns the sandbox off": file.get("sandbox", "enabled") is False,
                "lets some commands run outside the sandbox": file.get("sandbox", "excludedCommands"),
                "lets sandboxed commands reach some hosts": file.get("sandbox", "network", "allowedDomains")
                or "WebFetch(domain:" in str(file.get("permissions", "allow")),
                "lets sandboxed commands write outside the workspace": file.get("sandbox", "filesystem", "allowWrite"),
            }
            found += [f"{path} {cause}" for cause, applies in causes.items() if applies]
        return found

    def _entry(self, event: str, command: str) -> dict[str, Any]:
        entry = super()._entry(event, command)
        entry["hooks"][0] |= {"onFailure": "block"} if event == "PreToolUse" else {}
        return entry


class Codex(Agent):
    name, title, hooks_file_name = "codex", "Codex", "hooks.json"
    events = ("SessionStart", "UserPromptSubmit", "PreToolUse", "PermissionRequest", "PostToolUse")
    limits = (
        "Codex sends no event for its web search, or for text that it types into a running command.",
        "The options --sandbox and --yolo replace this sandbox, and the gate cannot tell.",
        "A script in the sandbox can still read key files in the workspace other than .env.",
    )

    @property
    def folder(self) -> Path:
        return Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex")

    @property
    def config_file(self) -> Path:
        return self.folder / "config.toml"

    def changes(self, setup: Setup) -> dict[Path, list[Change]]:
        settings = [
            # With the older setting, Codex ignores permission profiles.
            Change(("sandbox_mode",), None),
            # The user, and not a model, answers a request to leave the sandbox.
            Change(("approvals_reviewer",), "user"),
            *self._sandbox(setup),
        ]
        return {self.hooks_file: self.hooks(setup.command), self.config_file: settings}

    def managed(self, setup: Setup) -> dict[str, list[Change]]:
        only = [Change(("allowed_permission_profiles", name), True) for name in ("sentinel", ":read-only")]
        reviewers = Change(("allowed_approvals_reviewers",), ["user"])
        return {"/etc/codex/requirements.toml": [reviewers, *self._sandbox(setup), *only, *self.hooks(setup.command)]}

    def openings(self, project: Path) -> list[str]:
        found = []
        for path in dict.fromkeys([self.config_file, project / ".codex" / "config.toml"]):
            file = SettingsFile(path)
            tables = [file.get(), *(file.get("profiles") or {}).values()]
            if any(
                "sandbox_mode" in table or table.get("default_permissions", "sentinel") != "sentinel"
                for table in tables
            ):
                found.append(f"{path} chooses another sandbox")
        rules = (path for path in sorted(self.folder.glob("rules/*.rules")) if b'"allow"' in path.read_bytes())
        return found + [f"{path} lets some commands run outside the sandbox" for path in rules]

    def _sandbox(self, setup: Setup) -> list[Change]:
        paths = dict.fromkeys(setup.code, "read") | {setup.home: "deny"}
        paths |= {f"~/{path}": "deny" for path in _SECRETS_AT_HOME}
        in_project = dict.fromkeys(_SECRETS_IN_PROJECT, "deny")
        in_project |= dict.fromkeys((*_PROTECTED_IN_PROJECT, *_INSTRUCTIONS), "read")
        return [
            Change(("default_permissions",), "sentinel"),
            Change(("features", "hooks"), True),
            Change((*_PROFILE, "extends"), ":workspace"),
            Change((*_PROFILE, "network", "enabled"), False),
            Change((*_PROFILE, "filesystem", "glob_scan_max_depth"), 4),
            *(Change((*_PROFILE, "filesystem", path), access) for path, access in paths.items()),
            *(
                Change((*_PROFILE, "filesystem", ":workspace_roots", path), access)
                for path, access in in_project.items()
            ),
        ]


class Gemini(Agent):
    name, title, hooks_file_name = "gemini", "Gemini CLI", "settings.json"
    events = ("SessionStart", "BeforeAgent", "BeforeTool", "AfterTool")
    limits = (
        "Its sandbox leaves credentials and Sentinel's key readable and the project's settings writable, and --yolo "
        "opens its network. So the local gate does not count on it, and asks before unknown programs run.",
    )

    @property
    def folder(self) -> Path:
        return Path(os.environ.get("GEMINI_CLI_HOME") or Path.home()) / ".gemini"

    def changes(self, setup: Setup) -> dict[Path, list[Change]]:
        return {
            self.hooks_file: [
                *self.hooks(setup.command),
                Change(("hooksConfig", "enabled"), True),
                Change(("security", "toolSandboxing"), True),
                Change(("tools", "sandboxNetworkAccess"), False),
            ]
        }

    def managed(self, setup: Setup) -> dict[str, list[Change]]:
        place = "/etc/gemini-cli/settings.json, or on macOS in /Library/Application Support/GeminiCli/"
        return {place: [*self.changes(setup)[self.hooks_file], Change(("security", "disableYoloMode"), True)]}

    def openings(self, project: Path) -> list[str]:
        files = [SettingsFile(path) for path in dict.fromkeys([self.hooks_file, project / ".gemini" / "settings.json"])]
        return [
            f"{file.path} turns the hooks off"
            for file in files
            if file.get("hooksConfig", "enabled") is False or HOOK_MODULE in str(file.get("hooksConfig", "disabled"))
        ]

    def _entry(self, event: str, command: str) -> dict[str, Any]:
        return {"hooks": [{"type": "command", "command": command, "timeout": 1000 * AGENT_WAITS_SECONDS}]}


class Cursor(Agent):
    name, title, hooks_file_name = "cursor", "Cursor", "hooks.json"
    events = (
        *("sessionStart", "beforeSubmitPrompt", "preToolUse", "postToolUse", "postToolUseFailure"),
        *("beforeShellExecution", "afterShellExecution", "beforeMCPExecution", "afterMCPExecution"),
    )
    limits = (
        "This set-up follows Cursor's documentation, and has not been tried with Cursor itself.",
        "In Cursor's settings, choose to run commands in the sandbox, with the network as in sandbox.json only. Its "
        "sandbox leaves credentials and Sentinel's key readable.",
    )

    @property
    def folder(self) -> Path:
        return Path.home() / ".cursor"

    def changes(self, setup: Setup) -> dict[Path, list[Change]]:
        return {
            self.hooks_file: [Change(("version",), 1), *self.hooks(setup.command)],
            self.folder / "sandbox.json": [
                Change(("type",), "workspace_readwrite"),
                Change(("networkPolicy", "default"), "deny"),
            ],
        }

    def managed(self, setup: Setup) -> dict[str, list[Change]]:
        place = "/etc/cursor/hooks.json, or on macOS in /Library/Application Support/Cursor/"
        return {place: self.changes(setup)[self.hooks_file]}

    def _entry(self, event: str, command: str) -> dict[str, Any]:
        # Commands and MCP tools have events of their own, at which Cursor can ask.
        matcher = {"matcher": "^(?!Shell$|MCP:)"} if "ToolUse" in event else {}
        return {"command": command, "timeout": AGENT_WAITS_SECONDS, "failClosed": True, **matcher}


AGENTS = {agent.name: agent for agent in (ClaudeCode(), Codex(), Cursor(), Gemini())}
