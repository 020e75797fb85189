"""The files of the command-line agents, in the shapes that their own `mcp add` commands write."""

import json
from pathlib import Path

import pytest

from sentinel_gate.discovery import clients
from sentinel_gate.errors import SentinelError
from tests.draft.test_translate import drafted

CODEX = """\
model = "any"

[projects."/home/ann/shop"]
trust_level = "trusted"

[mcp_servers.files]
command = "npx"
args = ["-y", "server-files", 8080]
env_vars = ["FILES_TOKEN", {name = "REGION", source = "local"}]

[mcp_servers.files.env]
LOG_LEVEL = "info"

[mcp_servers.crm]
url = "https://crm.example/mcp"
bearer_token_env_var = "CRM_TOKEN"
http_headers = {Accept = "application/json"}
env_http_headers = {X-Team = "TEAM"}

[mcp_servers.old]
command = "old"
enabled = false
"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_codex_variables_become_the_gates(tmp_path, encoding, line_end):
    files, crm, old = drafted(tmp_path, CODEX.replace("\n", line_end).encode(encoding), name="config.toml")
    assert files.drafted["command"] == ["npx", "-y", "server-files", "8080"]
    assert files.drafted["env"] == {"FILES_TOKEN": "${FILES_TOKEN}", "REGION": "${REGION}", "LOG_LEVEL": "info"}
    headers = {"Accept": "application/json", "X-Team": "${TEAM}", "Authorization": "Bearer ${CRM_TOKEN}"}
    assert crm.drafted == {"url": "https://crm.example/mcp", "headers": headers}
    assert (old.problem, old.unneeded) == ("it is disabled", True)


def test_broken_toml_is_refused_with_its_line_and_is_not_quoted(tmp_path):
    with pytest.raises(SentinelError, match=r"config\.toml:2: not valid TOML$"):
        drafted(tmp_path, b"[mcp_servers.a]\ntoken = hunter2\n", name="config.toml")


@pytest.fixture
def claude_json(tmp_path):
    for project in ("shop/src", "blog"):
        (tmp_path / project).mkdir(parents=True)
    docs = {"type": "stdio", "command": "docs", "args": [], "env": {}}
    projects = {
        str(tmp_path): {"allowedTools": [], "mcpServers": {}},
        str(tmp_path / "blog"): {"mcpServers": {"docs": docs, "db": {"command": "blog-db"}}},
        str(tmp_path / "shop"): {
            "mcpServers": {"docs": docs, "db": {"command": "shop-db"}, "off": {"command": "off"}},
            "disabledMcpServers": ["off"],
        },
    }
    user = {"crm": {"type": "http", "url": "https://crm.example/mcp"}}
    return json.dumps({"numStartups": 3, "projects": projects, "mcpServers": user}).encode()


def started(servers):
    return {s.name: s.upstream.url or (s.upstream.command[0], Path(s.upstream.cwd).name) for s in servers if s.upstream}


def test_inside_a_project_claude_code_has_that_projects_servers_and_the_users(tmp_path, monkeypatch, claude_json):
    monkeypatch.chdir(tmp_path / "shop/src")
    servers = drafted(tmp_path, claude_json, name=".claude.json")
    expected = {"crm": "https://crm.example/mcp", "docs": ("docs", "shop"), "db_in_shop": ("shop-db", "shop")}
    assert started(servers) == expected
    assert [server.name for server in servers if server.unneeded] == ["db", "off"]


def test_outside_every_project_each_server_starts_in_its_own(tmp_path, monkeypatch, claude_json):
    monkeypatch.chdir(tmp_path)
    assert started(drafted(tmp_path, claude_json, name=".claude.json")) == {
        "crm": "https://crm.example/mcp",
        "docs": ("docs", "blog"),
        "db": ("blog-db", "blog"),
        "db_in_shop": ("shop-db", "shop"),
    }


def test_gemini_has_its_own_key_for_a_url_and_writes_variables_bare(tmp_path):
    crm = {"httpUrl": "https://crm.example/mcp", "headers": {"Authorization": "Bearer $CRM_TOKEN"}}
    (server,) = drafted(tmp_path, {"crm": crm}, name=".gemini/settings.json")
    assert server.drafted == {"url": "https://crm.example/mcp", "headers": {"Authorization": "Bearer ${CRM_TOKEN}"}}


def test_the_agents_files_are_found(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path / "ann"))
    for name in ("APPDATA", "XDG_CONFIG_HOME", "CLAUDE_CONFIG_DIR", "CODEX_HOME"):
        monkeypatch.delenv(name, raising=False)
    files = [tmp_path / "ann" / name for name in (".gemini/settings.json", ".claude.json", ".codex/config.toml")]
    for file in files:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch()
    assert clients.find() == files
