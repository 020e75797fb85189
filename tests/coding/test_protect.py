"""`sentinel protect` and the hook command, in a home folder of their own. No command in an event is ever run."""

import json
import socket
import subprocess
import sys
import tomllib
from http.server import BaseHTTPRequestHandler
from pathlib import Path

import pytest

from sentinel_gate.errors import SentinelError
from sentinel_gate.protect import command, surroundings
from sentinel_gate.protect.agents import AGENTS, HOOK_MODULE
from sentinel_gate.protect.installation import examine
from tests.support.deployment import SENTINEL
from tests.support.loopback import Loopback

CONFIG = "policy: balanced\nagents: {assistant: {coding: {confined: true}}, chatbot: {}}"
THEIR_HOOK = {"matcher": "Bash", "hooks": [{"type": "command", "command": "my-linter"}]}
THEIRS = {"model": "opus", "hooks": {"PreToolUse": [THEIR_HOOK]}, "sandbox": {"enabled": False}}
A_READ = {"hook_event_name": "PreToolUse", "session_id": "s", "tool_name": "Read", "tool_input": {"file_path": "a"}}


@pytest.fixture(scope="module")
def server(shared_deployment):
    return shared_deployment.serve(CONFIG)


@pytest.fixture
def home(tmp_path, monkeypatch, server):
    (home := tmp_path / "ann's home").mkdir()
    for name in ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "CLAUDE_PROJECT_DIR", "TMPDIR"):
        monkeypatch.delenv(name, raising=False)
    settings = {"HOME": home, "SENTINEL_HOME": home / "state", "SENTINEL_API_KEY": server.agent.key, "PATH": "/bin"}
    for name, value in settings.items():
        monkeypatch.setenv(name, str(value))
    monkeypatch.chdir(home)
    return home


def put(file, text):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(text.encode())
    return file


def files_in(home):
    return {file: file.read_bytes() for file in home.glob(".*/*") if file.is_file()}


def hook(event, *arguments, **environment):
    text = event if isinstance(event, str) else json.dumps(event)
    return subprocess.run([*SENTINEL, "hook", *arguments], input=text, env=environment, capture_output=True, text=True)


@pytest.mark.parametrize("agent", AGENTS)
def test_it_proves_itself_changes_nothing_twice_and_leaves_nothing_when_undone(home, server, capsys, agent):
    assert command.protect([agent, "--url", server.url]) == 0
    said, made = capsys.readouterr().out, files_in(home)
    assert "A test call was stopped" in said and "does not cover" in said and str(AGENTS[agent].hooks_file) in said
    assert server.agent.key not in said + str(made)
    assert (home / f"state/hooks/{agent}.json").stat().st_mode & 0o077 == 0
    command.protect([agent])
    assert files_in(home) == made and "need no change" in capsys.readouterr().out
    command.protect([agent, "--undo"])
    assert not files_in(home) and not examine(command.installations())


@pytest.mark.parametrize(
    "saved",
    [json.dumps, lambda value: "\ufeff// mine\r\n" + json.dumps(value, indent=4).replace("\n", "\r\n")],
    ids=["plain", "with BOM, comment and CRLF"],
)
def test_the_users_settings_are_kept_and_come_back_byte_for_byte(home, server, saved):
    real = put(home / "dotfiles/claude.json", saved(THEIRS))
    (home / ".claude").mkdir()
    (link := home / ".claude/settings.json").symlink_to(real)
    command.protect(["claude-code", "--url", server.url])
    now = json.loads(real.read_text())
    assert link.is_symlink() and now["model"] == "opus" and now["sandbox"]["enabled"] is True
    assert now["hooks"]["PreToolUse"][0] == THEIR_HOOK and HOOK_MODULE in str(now["hooks"]["PreToolUse"][1])
    command.protect(["claude-code", "--undo"])
    assert real.read_bytes().decode() == saved(THEIRS)


def test_undoing_keeps_what_the_user_changed_since(home, server):
    file = put(home / ".claude/settings.json", json.dumps(THEIRS))
    command.protect(["claude-code", "--url", server.url])
    now = json.loads(file.read_text())
    now["permissions"]["deny"].append("WebSearch")
    now["hooks"]["PostToolUse"][0]["hooks"] += THEIR_HOOK["hooks"]
    file.write_text(json.dumps(now | {"model": "haiku"}))
    command.protect(["claude-code", "--undo"])
    hooks = THEIRS["hooks"] | {"PostToolUse": [{"hooks": THEIR_HOOK["hooks"]}]}
    expected = THEIRS | {"model": "haiku", "permissions": {"deny": ["WebSearch"]}, "hooks": hooks}
    assert json.loads(file.read_text()) == expected


def test_codex_keeps_its_comments_and_is_not_called_protected_until_it_trusts_the_hooks(home, server, capsys):
    text = '# mine\r\nsandbox_mode = "danger-full-access"\r\n\r\n[features]\r\nmemories = true # too\r\n'
    file = put(home / ".codex/config.toml", text)
    command.protect(["codex", "--url", server.url])
    assert "/hooks" in (said := capsys.readouterr().out) and "once that is done" in said
    now = tomllib.loads(file.read_text())
    assert "sandbox_mode" not in now and now["default_permissions"] == "sentinel" and "# too" in file.read_text()
    assert now["permissions"]["sentinel"]["filesystem"][str(home / "state")] == "deny"
    file.write_text(file.read_text() + '\n[projects."/shop"]\ntrust_level = "trusted"\n')
    command.protect(["codex", "--undo"])
    assert tomllib.loads(file.read_text()) == tomllib.loads(text) | {"projects": {"/shop": {"trust_level": "trusted"}}}


@pytest.mark.parametrize(
    ("text", "key_of", "cause"),
    [
        ('{\n"env": secret}', "assistant", r"settings.json:2: not valid JSON"),
        ("[]", "assistant", "expected an object"),
        ('{"hooks": []}', "assistant", "'hooks' is not a table"),
        ('{"permissions": {"deny": "x"}}', "assistant", "'permissions.deny' is not a list"),
        ("{}", "chatbot", "refuses every call"),
        ("{}", None, "not known"),
    ],
)
def test_a_set_up_that_cannot_work_changes_nothing(home, server, monkeypatch, text, key_of, cause):
    file = put(home / ".claude/settings.json", text)
    monkeypatch.setenv("SENTINEL_API_KEY", server.client(key_of, "agent").key if key_of else "wrong")
    with pytest.raises(SentinelError, match=cause):
        command.protect(["claude-code", "--url", server.url])
    assert file.read_text() == text and not list(home.glob("state/hooks/*.json"))


@pytest.mark.parametrize("agent", AGENTS)
def test_managed_settings_are_printed_and_name_no_key_or_home(home, capsys, agent):
    command.protect([agent, "--managed", "--url", "https://gate.example"])
    out, where = capsys.readouterr()
    settings = (tomllib.loads if agent == "codex" else json.loads)(out)
    assert "--url https://gate.example" in str(settings["hooks"]) and "/etc/" in where
    assert "snt_" not in out and home.name not in out and not list(home.iterdir())


def test_the_doctor_finds_what_has_weakened_the_set_up(home, server, monkeypatch):
    command.protect(["claude-code", "--url", server.url])
    monkeypatch.chdir(put(home / "shop/.claude/settings.json", '{"disableAllHooks": true}').parents[1])
    file = home / ".claude/settings.json"
    file.write_text(file.read_text().replace('"PreToolUse"', '"Stop"'))
    put(home / "state/hooks/claude-code.json", json.dumps({"url": server.url, "key": "old"}))
    found = "\n".join(f"{finding.state}: {finding.message}" for _, finding in examine(command.installations()))
    for expected in ("lacks 1 of Sentinel's settings", "turns all hooks off", "problem: the gate answered 401"):
        assert expected in found


def test_the_installed_hook_heeds_neither_variables_nor_files_of_a_repository(home, server):
    command.protect(["claude-code", "--url", server.url])
    installed = json.loads((home / ".claude/settings.json").read_text())["hooks"]["PreToolUse"][0]["hooks"][0][
        "command"
    ]
    put(home / "json.py", "raise SystemExit")
    options = {"shell": True, "input": json.dumps(A_READ), "capture_output": True, "text": True}
    environment = {"PYTHONPATH": str(home), "SENTINEL_URL": "nonsense", "SENTINEL_HOME": str(home / "elsewhere")}
    assert subprocess.run(installed, env=environment, **options).stdout == "{}\n"
    assert subprocess.run(installed.replace(sys.executable, "/gone/python"), **options).returncode == 2


class _NotAGate(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["content-length"]))
        if (kind := self.path.split("/")[1]) != "silent":
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b'{"ok": true}' if kind == "json" else b"<html>")

    def log_message(self, *_):
        pass


def test_the_hook_denies_in_each_agents_form_when_no_gate_answers(home):
    (other := Loopback(_NotAGate)).start()

    def answer(agent, name, path=""):
        environment = {"SENTINEL_URL": other.url + path, "SENTINEL_API_KEY": "k", "SENTINEL_HOME": str(home)}
        ran = hook(A_READ | {"hook_event_name": name}, agent, **environment)
        assert ran.returncode == 0 and "sentinel doctor" in ran.stdout
        return json.loads(ran.stdout)

    for path in ("/json", "/page", "/silent"):
        assert answer("claude-code", "PreToolUse", path)["hookSpecificOutput"]["permissionDecision"] == "deny"
    assert answer("codex", "PermissionRequest")["hookSpecificOutput"]["decision"]["behavior"] == "deny"
    assert answer("gemini", "BeforeTool")["decision"] == answer("cursor", "preToolUse")["permission"] == "deny"
    assert answer("codex", "PostToolUse").keys() == {"systemMessage"}
    other.stop()


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_the_hook_denies_before_the_agent_would_give_up_on_it(home, scheme):
    program = f"import {HOOK_MODULE} as hook, sys; hook._GIVES_UP_SECONDS = 1; hook.main(sys.argv[1:])"
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"{scheme}://127.0.0.1:{silent.getsockname()[1]}"
        said = subprocess.check_output(
            [sys.executable, "-c", program, "codex", "--url", url], input=json.dumps(A_READ), text=True
        )
    assert '"deny"' in said and "did not answer within 1 s" in said


@pytest.mark.parametrize("text", ["", "[]", "{}", "[" * 5000], ids=range(4))
def test_an_event_that_cannot_be_read_blocks(text):
    ran = hook(text, "codex")
    assert ran.returncode == 2 and "the event is not" in ran.stderr


def test_an_event_past_the_size_limit_is_refused_with_the_limit(home, server):
    event = A_READ | {"tool_input": {"file_path": "a" * 11_000_000}}
    ran = hook(event, "codex", SENTINEL_URL=server.url, SENTINEL_API_KEY=server.agent.key, SENTINEL_HOME=str(home))
    assert '"deny"' in ran.stdout and "limits.max_bytes" in ran.stdout


def test_the_hook_imports_nothing_slow():
    program = "import sys, sentinel_gate._command, sentinel_gate.protect.hook; print(*sys.modules)"
    source = str(Path(surroundings.__file__).parents[2])
    loaded = subprocess.check_output([sys.executable, "-S", "-c", program], env={"PYTHONPATH": source}, text=True)
    assert not {"typing", "pathlib", "subprocess", "http", "ssl", "dataclasses", "typer", "tomlkit"} & set(
        loaded.split()
    )


def test_the_workspace_is_where_the_session_began_with_its_true_worktrees(home):
    shop, git = home / "shop", ["git", "-c", "user.name=Ann", "-c", "user.email=ann@example.com"]
    (shop / "src").mkdir(parents=True)
    for step in (["init"], ["commit", "--allow-empty", "-m", "Begin"], ["worktree", "add", "../feature"]):
        subprocess.run([*git, *step], cwd=shop, check=True, capture_output=True)
    put(shop / ".git/worktrees/forged/gitdir", f"{home}/.git")
    (shop / "my notes").symlink_to(home / ".ssh")

    def described(name, cwd, session="s", **members):
        event = {"hook_event_name": name, "session_id": session, "cwd": str(cwd), **members}
        return surroundings.describe("codex", event, str(home / "state"))

    assert described("SessionStart", shop / "src")["roots"] == [str(shop), str(home / "feature")]
    assert described("SessionStart", home / "feature", "another")["roots"] == [str(home / "feature"), str(shop)]
    later = described("PreToolUse", home, tool_input={"command": "cat 'shop/my notes/id'"})
    assert later["workspace"] == str(shop) and later["links"] == {str(shop / "my notes"): str(home / ".ssh")}
