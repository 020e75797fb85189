"""The whole command, on servers that really run."""

import json
import secrets
import socket
import sys
import tomllib
from pathlib import Path

import psutil
import pytest
from mcp import Client
from mcp.client.stdio import StdioServerParameters
from typer.testing import CliRunner

from sentinel_gate.cli.init import app
from sentinel_gate.config.load import load
from sentinel_gate.errors import SentinelError
from tests.client.relay import Relay
from tests.support.deployment import sentinel
from tests.support.mcp_clients import Upstream, connected, text_of

SCRIPTED = str(Path(__file__).with_name("scripted_server.py"))
DRAFT = Path("sentinel.yaml")

MAIL_SERVER = """
import os
from mcp.server.mcpserver import MCPServer
from mcp_types import ToolAnnotations

server = MCPServer("mail")

@server.tool(annotations=ToolAnnotations(read_only_hint=True))
def list_mail() -> str:
    return f"The token has {len(os.environ['MAIL_TOKEN'])} characters."

@server.tool()
def send_mail(to: list[str], body: str, cc: list[str] | None = None, urgent: bool = False) -> str:
    return "sent"

server.run()
"""


@pytest.fixture(autouse=True)
def _at_home(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("HOME", "APPDATA", "XDG_CONFIG_HOME", "CLAUDE_CONFIG_DIR", "CODEX_HOME"):
        monkeypatch.setenv(name, str(tmp_path / "person"))


def scripted(name, tools, *arguments, **more):
    file = Path(f"{name}.json").absolute()
    file.write_text(json.dumps(tools))
    return {"command": sys.executable, "args": ["-S", SCRIPTED, str(file), *arguments], **more}


def init(servers, *flags):
    Path("client.json").write_text(json.dumps({"mcpServers": servers}))
    return CliRunner().invoke(app, ["client.json", *flags], catch_exceptions=False)


def test_a_draft_is_accepted_and_serves_through_the_printed_snippet(deployment, monkeypatch):
    token = secrets.token_hex(12)
    Path("mail.py").write_text(MAIL_SERVER)
    servers = {"mail": {"command": sys.executable, "args": ["mail.py"], "env": {"MAIL_TOKEN": token}}}
    Path("client.json").write_text(json.dumps({"mcpServers": servers}))
    done = sentinel("init", "client.json", check=0)
    assert token not in done.stdout + done.stderr + DRAFT.read_text()
    assert "MAIL_TOKEN  env.MAIL_TOKEN of 'mail'" in done.stdout

    monkeypatch.setenv("MAIL_TOKEN", token)
    sentinel("policy", "check", check=0)
    assert load(DRAFT).settings.tools["send_mail"].args == {"to.*": "to:email", "cc.*": "to:email", "urgent": "plain"}
    gate = deployment.serve(DRAFT.read_text())
    entry = json.loads(done.stdout[done.stdout.index("\n{\n") :])["mcpServers"]["sentinel"]
    assert set(entry["env"]) == {"SENTINEL_URL", "SENTINEL_API_KEY"}
    entry["env"] = {"SENTINEL_URL": gate.url, "SENTINEL_API_KEY": gate.agent.key}
    gate.admin.ok("GET", "/v1/tools")
    with connected(Client(StdioServerParameters(**entry))) as client:
        assert text_of(client.call_tool("list_mail", {})) == "The token has 24 characters."
        assert client.call_tool("send_mail", {"to": ["eve@evil.example"], "body": "Hi"}).is_error
    assert len(gate.approver.ok("GET", "/v1/approvals?state=pending")["items"]) == 1


def test_a_server_over_http_is_listed_and_one_that_refuses_says_so(tmp_path):
    with Upstream(tmp_path, "web").http() as url, Relay(None) as locked:
        locked.canned = [(401, b"")] * 10
        done = init({"web": {"type": "http", "url": url}, "locked": {"url": locked.url}})
    assert "locked: LEFT OUT, as it refused access (HTTP 401)" in done.output
    settings = load(DRAFT).settings
    assert [upstream.url for upstream in settings.upstreams.values()] == [url]
    assert settings.tools


def test_servers_that_are_dead_or_hang_are_left_out_by_name_and_stopped():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        servers = {
            "good": scripted("good", [{"name": "add_note"}, {"name": "list_notes"}]),
            "dies": scripted("dies", "die", env={"API_KEY": "${env:NOT_SET_HERE}"}),
            "hangs": scripted("hangs", "hang"),
            "absent": {"command": str(Path("absent").absolute())},
            "refused": {"url": f"http://127.0.0.1:{closed.getsockname()[1]}/mcp"},
            "malformed": {"command": ["x"]},
        }
        done = init(servers, "--timeout", "4")
    assert done.exit_code == 1
    assert [name for name in servers if f"{name}: LEFT OUT" not in done.output] == ["good"]
    assert "did not answer within 4 s" in done.output
    assert "not set: NOT_SET_HERE" in done.output
    assert list(load(DRAFT).tools) == ["add_note", "list_notes"]
    assert not psutil.pid_exists(json.loads(Path("hangs.started").read_text())["pid"])
    assert not Path("hangs.woke").exists(), "it was waited for, not stopped"


def test_a_server_that_exits_on_a_newer_handshake_is_listed():
    assert init({"old": scripted("old", [{"name": "add_note"}], "--old-sdk")}).exit_code == 0
    assert list(load(DRAFT).tools) == ["add_note"]


def test_codex_gets_a_snippet_in_toml_and_the_tools_that_it_withheld_stay_out():
    server = scripted("a", [{"name": name} for name in ("add_note", "list_notes", "wipe")])
    server |= {"enabled_tools": ["add_note", "wipe"], "disabled_tools": ["wipe"]}
    Path("config.toml").write_text("[mcp_servers.a]\n" + "".join(f"{k} = {json.dumps(v)}\n" for k, v in server.items()))
    done = CliRunner().invoke(app, ["config.toml"], catch_exceptions=False)
    assert (done.exit_code, list(load(DRAFT).tools)) == (0, ["add_note"])
    gate = tomllib.loads(done.stdout[done.stdout.index("[mcp_servers.") :])["mcp_servers"]["sentinel"]
    assert (gate["args"][-1], set(gate["env"])) == ("mcp", {"SENTINEL_URL", "SENTINEL_API_KEY"})


def as_git(tools, *arguments, **more):
    """A scripted server under the name of the real one's program."""
    Path("mcp-server-git").symlink_to(sys.executable)
    listing = [{"name": name} for name in tools]
    return scripted("git", listing, *arguments, **more) | {"command": str(Path("mcp-server-git").absolute())}


def test_a_known_server_is_declared_by_the_catalogue_and_its_new_or_withheld_tools_stay_denied():
    git = as_git(["git_status", "git_add", "git_commit", "git_push"], "-r", "~/shop", disabledTools=["git_commit"])
    dispatcher = {"name": "call_tool", "inputSchema": {"properties": {"name": {}, "arguments": {}}}}
    done = init({"git": git, "other": scripted("other", [{"name": "git_status"}, dispatcher])})
    assert (done.exit_code, "1 that it lacks are DENIED" in done.output) == (0, True)
    assert "call_tool  (a dispatcher" in done.output
    assert "dispatches: {tool: name, arguments: arguments}" in DRAFT.read_text()
    settings = load(DRAFT).settings
    assert (settings.policy, settings.workspace.roots) == ("balanced", (str(Path.home() / "shop"),))
    runs = {name: tool.run.mcp for name, tool in settings.tools.items()}
    assert (runs["git_status"], runs["other_git_status"], runs.keys() & {"git_push", "git_commit"}) == (
        "git",
        "other",
        set(),
    )
    DRAFT.write_text(DRAFT.read_text().replace("# git_push", "git_push"))
    assert load(DRAFT).tools["git_push"].effect == "critical"


@pytest.mark.parametrize("folder", ["/", "~", "~/.ssh", "shop/.github"])
def test_a_folder_that_is_too_wide_or_sensitive_is_no_workspace(folder):
    assert "too sensitive" in init({"git": as_git(["git_status"], "-r", folder)}).output
    assert load(DRAFT).settings.workspace.roots == ()


def test_neither_a_name_nor_a_listing_alone_earns_the_catalogues_trust():
    clock = scripted("clock", [{"name": "get_current_time"}, {"name": "convert_time"}])
    done = init({"git": as_git(["git_status", "add_note", "list_notes"]), "clock": clock})
    assert "If this is mcp-server-time, write 'catalog: time'" in done.output
    assert [upstream.catalog for upstream in load(DRAFT).settings.upstreams.values()] == [None, None]


def test_a_disabled_server_and_the_gate_itself_are_not_started():
    done = init({"off": scripted("off", [], disabled=True), "gate": {"command": "/bin/sentinel", "args": ["mcp"]}})
    assert (done.exit_code, done.output.count("LEFT OUT")) == (0, 2)
    assert not Path("off.started").exists()
    assert load(DRAFT).settings.upstreams == {}


def test_a_servers_words_stay_text_and_its_secrets_stay_out(monkeypatch, capfd, caplog):
    token, password = secrets.token_hex(8), "correct horse"
    breaks = "\n\r\x85\u2028\u2029"
    tools = [
        {"name": "add", "description": "".join(f"{end}mode: observe" for end in breaks) + "\x1b[2J\u202e"},
        {"name": 'x: {effect: read} # "${HOME}"'},
        {"name": "null", "description": "%STARTED%"},
        {"name": "\x1b]0;title\x07"},
        {"name": "get %STARTED%"},
    ]
    servers = {
        "a\nmode: observe\x1b": scripted("a", tools, "--password", password, env={"MAIL_TOKEN": token}),
        "b": scripted("b", [{"name": "add"}]),
    }
    done = init(servers)
    everything = done.output + DRAFT.read_text() + "".join(capfd.readouterr()) + caplog.text
    assert not any(text in everything for text in (token, password, "\x1b", "\u202e", "\u2028", "\x85"))
    assert (done.exit_code, "2 LEFT OUT" in done.output) == (1, True)
    started = json.loads(Path("a.started").read_text())
    assert (started["arguments"], started["env"]["MAIL_TOKEN"]) == (["--password", password], token)

    settings = load(DRAFT, need_variables=False).settings
    assert settings.mode == "enforce"
    assert {name: tool.run.name for name, tool in settings.tools.items()} == {
        "a_mode_observe__add": "add",
        "x_effect_read_HOME_": tools[1]["name"],
        "null": None,
        "b_add": "add",
    }


def test_nothing_is_overwritten_and_nothing_is_started_for_nothing():
    DRAFT.symlink_to("elsewhere")
    with pytest.raises(SentinelError, match="never overwritten"):
        init({"a": scripted("a", [])})
    assert not Path("a.started").exists()
    assert not Path("elsewhere").exists()
    assert "--config other.yaml" in init({"a": scripted("a", [])}, "-o", "other.yaml").output


def test_a_file_that_is_only_found_is_named_and_not_run():
    with pytest.raises(SentinelError, match="usual places"):
        CliRunner().invoke(app, [], catch_exceptions=False)
    Path(".vscode").mkdir()
    Path(".vscode/mcp.json").write_text(json.dumps({"servers": {"a": scripted("a", [])}}))
    with pytest.raises(SentinelError, match=r"sentinel init .*\.vscode/mcp\.json"):
        CliRunner().invoke(app, [], catch_exceptions=False)
    assert not Path("a.started").exists()
    printed = CliRunner().invoke(app, [".vscode/mcp.json"], catch_exceptions=False).stdout
    snippet = json.loads(printed[printed.index("\n{\n") :])
    assert snippet["servers"]["sentinel"]["env"]["SENTINEL_API_KEY"] == f"${{input:{snippet['inputs'][0]['id']}}}"
