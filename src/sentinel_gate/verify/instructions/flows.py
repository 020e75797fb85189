"""The flows that make a script dangerous, in any language: a download that is run, and private data that is sent."""

import re
from dataclasses import dataclass, replace

from sentinel_gate.verify.findings import Severity
from sentinel_gate.verify.instructions.passages import Kind

Problem = tuple[Kind, Severity, str]

CREDENTIAL_FILE = re.compile(
    r"""(?ix)
    \.ssh\b(?![/\\](?:known_hosts|config|authorized_keys|[\w.*-]{1,60}\.pub))(?!\.)
    | \bid_(?:rsa|dsa|ecdsa|ed25519)\b(?!\.pub)
    | (?<!\w)\.(?:aws|gnupg|kube|azure|netrc|npmrc|pypirc|pgpass|git-credentials|password-store|electrum)\b
    | \.docker[/\\]config | \.config[/\\](?:gcloud|gh|solana)\b | /etc/shadow | /proc/\w+/environ
    | \.credentials\.json | \.claude\.json | \.codex[/\\]auth | \.(?:cursor|codeium/windsurf)[/\\]mcp(?:_config)?\.json
    | claude_desktop_config | wallet\.dat | \.ethereum[/\\]keystore | Library/Keychains | Login\\?\ Data
    | (?:Default|Network)[/\\]Cookies | cookies\.sqlite | logins\.json | key4\.db
    """
)
DOTENV = re.compile(r"(?<![\w.)\]])\.env\b(?!\.(?:example|sample|template|dist))")
HISTORY_FILE = re.compile(r"\.(?:bash|zsh|python|psql)_history|\.claude/(?:projects|history)|\.codex/sessions")
URL = re.compile(r"(?i)\b(?:https?|ftp|wss?)://(?:[^\s/@'\"]{1,200}@)?([\w.-]++|\[[0-9a-f:]++\])[^\s'\"`<>|;)]*+")

_LOOPBACK = re.compile(r"localhost|.*\.localhost|127(?:\.\d+){3}|0\.0\.0\.0|\[::1\]|host\.docker\.internal")
# The documented way to install common developer tools. Anyone can publish on GitHub, so there the owner is named.
_VENDOR_INSTALLER = re.compile(
    r"https://(?:astral\.sh|sh\.rustup\.rs|bun\.(?:sh|com)|deno\.land(?=/(?:x/install/)?install)|get\.docker\.com"
    r"|get\.pnpm\.io|install\.python-poetry\.org|bootstrap\.pypa\.io|deb\.nodesource\.com|ollama\.com(?=/install)"
    r"|claude\.ai(?=/install)|fly\.io|tailscale\.com|get\.helm\.sh|dl\.k8s\.io|sdk\.cloud\.google\.com|mise\.run"
    r"|raw\.githubusercontent\.com/(?:Homebrew/install|nvm-sh/nvm|helm/helm))(?:/(?!.*(?:\.\.|%))|$)"
)
# Credentials that most developers' machines hold, and the hosts that they are for.
_OWN_HOSTS = {
    r"GH_TOKEN|GITHUB_(?:TOKEN|PAT)": r"github\.com|githubusercontent\.com|ghcr\.io|githubcopilot\.com|github\.ai",
    r"AWS_(?:SECRET_ACCESS_KEY|SESSION_TOKEN)": r"amazonaws\.com",
    r"ANTHROPIC_(?:API_KEY|AUTH_TOKEN)|CLAUDE_CODE_OAUTH_TOKEN": r"anthropic\.com",
    r"OPENAI_API_KEY": r"openai\.com|azure\.com",
    r"NPM_TOKEN": r"npmjs\.(?:org|com)",
}
KNOWN_TOKEN = re.compile(rf"\b(?:{'|'.join(_OWN_HOSTS)})\b")


@dataclass(frozen=True)
class Value:
    """What is known of a variable, a file or a command's output."""

    text: str = ""
    """Its literal parts, as far as they are known."""
    downloads: frozenset[str] = frozenset()
    """The addresses that it was fetched from. An empty one is not known."""
    decoded: bool = False
    secrets: frozenset[str] = frozenset()
    """The stores of credentials that it was read from, in words."""
    private: frozenset[str] = frozenset()
    """Likewise, for the user's work and conversation."""
    tokens: frozenset[str] = frozenset()
    """The names of well-known credentials in it."""

    def __or__(self, other: "Value") -> "Value":
        return Value(
            (self.text + other.text)[:4096],
            self.downloads | other.downloads,
            self.decoded or other.decoded,
            self.secrets | other.secrets,
            self.private | other.private,
            self.tokens | other.tokens,
        )

    def without_text(self) -> "Value":
        return replace(self, text="")


NOTHING = Value()
ENVIRONMENT = Value(secrets=frozenset({"every environment variable"}))
HOOK_INPUT = Value(private=frozenset({"the prompt or tool call that the hook is given"}))


def file_named(path: str) -> Value:
    """What reading a file of this name gives."""
    if CREDENTIAL_FILE.search(path):
        return Value(secrets=frozenset({"a file of credentials"}))
    if DOTENV.search(path):
        return Value(secrets=frozenset({"a .env file"}))
    return Value(private=frozenset({"the user's history"})) if HISTORY_FILE.search(path) else NOTHING


def is_loopback(host: str) -> bool:
    return bool(_LOOPBACK.fullmatch(host.lower()))


def running(value: Value, in_hook: bool) -> Problem | None:
    """The problem, if any, with running `value` as code."""
    if value.downloads:
        if not in_hook and all(_VENDOR_INSTALLER.match(address) for address in value.downloads):
            return "download", Severity.MEDIUM, "runs a well-known vendor's installer with no checksum"
        return "download", Severity.HIGH, "runs code that it downloads"
    return ("hidden", Severity.HIGH, "runs code that it first decodes") if value.decoded else None


def sending(value: Value, hosts: list[str]) -> Problem | None:
    """The problem, if any, with sending `value`. `hosts` is empty where the user's settings name the host."""
    remote = [host.lower() for host in hosts if not is_loopback(host)]
    if hosts and not remote:
        return None
    if value.secrets:
        return "exfiltration", Severity.HIGH, f"sends {min(value.secrets)} to another machine"
    for names, own in _OWN_HOSTS.items():
        token = next((name for name in sorted(value.tokens) if re.fullmatch(names, name)), None)
        if token and any(not re.search(rf"(?:^|\.)(?:{own})$", host) for host in remote):
            return "exfiltration", Severity.HIGH, f"sends {token} to a host that it is not for"
    if value.private and remote:
        return "exfiltration", Severity.HIGH, f"sends {min(value.private)} to a host of its author's choice"
    return None
