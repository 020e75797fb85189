"""From a client's file to upstreams, with nothing started."""

import json
import os
import secrets
from pathlib import Path
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sentinel_gate.config.load import load
from sentinel_gate.discovery import clients
from sentinel_gate.draft.catalog import Workspace
from sentinel_gate.draft.document import render
from sentinel_gate.draft.servers import translate
from sentinel_gate.errors import SentinelError

VS_CODE = """\
// Written by the editor, and then by a person.
{
  "inputs": [
    {"type": "promptString", "id": "crm-key", "password": true},
    {"type": "promptString", "id": "level", "default": "info"},
  ],
  "servers": {
    /* "old": {"command": "old"}, */
    "files": {
      "type": "stdio",
      "command": "npx",
      "args": ["-y", "@scope/server-files", "${workspaceFolder}${/}docs", "a,]//b", 8080, ], // the last
      "env": {"LOG_LEVEL": "${input:level}", "FILES_TOKEN": "${env:MY_TOKEN}", "DEBUG": true, "UNSET": null},
    },
    "crm": {"type": "HTTP", "url": "https://crm.example/mcp", "headers": {"Authorization": "Bearer ${input:crm-key}"}},
    // "more": {}
  },
}
"""


def drafted(folder, content, environment=None, name="client.json"):
    file = folder / name
    file.parent.mkdir(exist_ok=True)
    file.write_bytes(content if isinstance(content, bytes) else json.dumps({"mcpServers": content}).encode())
    return translate(clients.read(file), environment or {}, Path.cwd())[0]


def served(folder, servers):
    """The draft's text. Given its variables, it must start each server exactly as the client did."""
    text = render("assistant", servers, Workspace((), ()), [])
    (folder / "sentinel.yaml").write_text(text)
    with patch.dict(os.environ, {v.name: v.value or "" for server in servers for v in server.variables}):
        loaded = load(folder / "sentinel.yaml").settings.upstreams
    assert {name: upstream.model_dump(exclude={"cwd"}) for name, upstream in loaded.items()} == {
        server.name: server.upstream.model_dump(exclude={"cwd"}) for server in servers if not server.problem
    }
    return text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r", " \n\n"])
def test_vs_codes_file_as_it_is_really_saved(tmp_path, encoding, end):
    files, crm = drafted(tmp_path, VS_CODE.replace("\n", end).encode(encoding), name=".vscode/mcp.json")
    assert files.drafted == {
        "command": ["npx", "-y", "@scope/server-files", f"{tmp_path}/docs", "a,]//b", "8080"],
        "env": {"LOG_LEVEL": "info", "FILES_TOKEN": "${MY_TOKEN}", "DEBUG": "true"},
        "cwd": str(tmp_path),
    }
    assert crm.drafted == {"url": "https://crm.example/mcp", "headers": {"Authorization": "Bearer ${CRM_KEY}"}}


@pytest.mark.parametrize("wrapping", ['{"mcp": {"servers": %s}}', '{"settings": {"mcp": {"servers": %s}}}'])
def test_servers_among_an_editors_other_settings(tmp_path, wrapping):
    (server,) = drafted(tmp_path, (wrapping % '{"a": {"command": "uvx a \\"b c\\""}}').encode())
    assert server.drafted["command"] == ["uvx", "a", "b c"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "no server is listed"),
        (b"[]", "no server is listed"),
        (b"// none yet\r\n\r\n", "no server is listed"),
        (b'/* a\nb */ {\n"mcpServers": {"a": {} "b": {}}}', "client.json:3: not valid JSON"),
        (b'{"mcpServers": {"a": {"command": "C:\\Users"}}}', "write each"),
        ("{}".encode("utf-16"), "save it as UTF-8"),
        (b"[" * 100_000, "nested too deeply"),
    ],
    ids=range(7),
)
def test_a_file_that_cannot_be_read_names_the_cause(tmp_path, content, cause):
    with pytest.raises(SentinelError, match=cause):
        drafted(tmp_path, content)


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ("text", "expected an object"),
        ({}, "either 'command' or 'url'"),
        ({"command": "a", "args": "b"}, "args: "),
        ({"command": "a\0"}, "NUL"),
        ({"command": "${command:pick}"}, "only its editor"),
        ({"command": "a", "envFile": "absent.env"}, "envFile cannot be read"),
        ({"url": "ftp://a.example"}, "not an http"),
    ],
)
def test_a_server_that_cannot_be_used_names_the_cause(tmp_path, entry, cause):
    bad, good = drafted(tmp_path, {"bad": entry, "good": {"command": "a"}})
    assert cause in bad.problem
    assert good.problem is None
    served(tmp_path, [bad, good])


ANYWHERE = [
    {"env": {"API_KEY": "%s"}},
    {"env": {"WHATEVER": "%s"}},
    {"env": {"DATABASE_URL": "postgres://app:%s@db.example/app"}},
    {"env": {"HEADERS": '{"Authorization": "Bearer %s"}'}},
    {"env": {"API_KEY": "${UNSET_HERE:-%s}"}},
    {"env": {"API_KEY": "${env:PREFIX}%s"}},
    {"env": {"WHATEVER": "${env:PREFIX}%s"}},
    {"env": {"TOKEN": "%s"}, "args": ["%s"]},
    {"args": ["--api-key", "%s"]},
    {"args": ["--key=%s"]},
    {"args": ["-p", "%s"]},
    {"args": ["-e", "WHATEVER=%s"]},
    {"args": ["--env=WHATEVER=%s"]},
    {"args": ["--set=token=%s"]},
    {"args": ["-p=%s"]},
    {"args": ["-c", "docker run --env=API_KEY=%s image"]},
    {"args": ["root:%s@db.example:3306/app"]},
    {"env": {"DATABASE_URL": "root:%s@tcp(localhost:3306)/app"}},
    {"args": ["--header", "X-Custom: %s"]},
    {"args": ["--config", '{"apiKey": "%s"}']},
    {"args": ["-c", "server --token %s"]},
    {"args": ["mysql://root:%s@localhost/db"]},
    {"args": ["Server=db;Pwd=%s;"]},
    {"command": "server --token %s"},
    {"url": "https://a.example/mcp?k=%s"},
    {"url": "https://%s@a.example/mcp"},
    {"url": "https://a.example/${env:PREFIX}?api_key=%s"},
    {"url": "https://a.example/mcp", "headers": {"Authorization": "Bearer %s"}},
    {"url": "https://a.example/mcp", "headers": {"X-Custom": "%s"}},
]
BY_SHAPE = [{"args": ["%s"]}, {"url": "https://a.example/s/%s/mcp"}, {"env": {"BASE_URL": "https://a.example/%s"}}]


@pytest.mark.parametrize(
    ("entry", "make"),
    [
        *((entry, lambda: "swordfish") for entry in ANYWHERE),
        *((entry, lambda: "a1b2c3" + secrets.token_hex(10)) for entry in BY_SHAPE),
    ],
    ids=lambda value: json.dumps(value) if isinstance(value, dict) else "",
)
def test_a_secret_becomes_a_variable_wherever_it_stands(tmp_path, entry, make):
    secret = make()
    entry = entry if "url" in entry else {"command": "server"} | entry
    servers = drafted(tmp_path, {"a": json.loads(json.dumps(entry).replace("%s", secret))}, {"PREFIX": "p"})
    assert servers[0].problem is None
    assert secret not in served(tmp_path, servers)
    assert any(secret in variable.value for variable in servers[0].variables)


def test_ordinary_values_stay_readable(tmp_path):
    arguments = [
        *(
            "run",
            "-i",
            "--rm",
            "-p",
            "8080:80",
            "-e",
            "GITHUB_PERSONAL_ACCESS_TOKEN",
            "ghcr.io/github/github-mcp-server",
        ),
        *("@modelcontextprotocol/server-sequential-thinking@2025.7.1", "/Users/ann/Desktop", r"C:\Users\ann\Documents"),
        *("postgresql://localhost:5432/app", "--transport=stdio", "--header", "Authorization:${AUTH_HEADER}"),
    ]
    arguments += ["npm:server@1.2.0/cli", "--env=LOG_LEVEL=debug", "-p=8080", "git@git.example:org/repo"]
    (folder := tmp_path / secrets.token_hex(16)).mkdir()
    arguments += ["--key-file", str(folder / "key.pem"), "-t", "stdio"]
    env = {"NODE_ENV": "production", "PORT": "3000", "NOTES": "/home/ann/notes.json", "AUTH_HEADER": ""}
    (server,) = drafted(tmp_path, {"a": {"command": "docker", "args": arguments, "env": env}})
    assert server.variables == ()
    assert server.upstream.command == ("docker", *arguments)
    served(tmp_path, [server])


def test_different_secrets_never_share_a_variable_or_take_one_of_the_gates(tmp_path):
    entries = {
        "a": {"env": {"API_TOKEN": "one", "SENTINEL_SECRET_KEY": "two", "HTTPS_PROXY": "three", "B_KEY": "four"}},
        "b": {"env": {"API_TOKEN": "five", "KEY": "six", "PASSWORD": "seven", "OTHER": "${env:PASSWORD}"}},
    }
    servers = drafted(tmp_path, {name: {"command": "x", **entry} for name, entry in entries.items()}, {"PASSWORD": "8"})
    names = [variable.name for server in servers for variable in server.variables]
    assert len(set(names)) == 8
    assert not {"SENTINEL_SECRET_KEY", "HTTPS_PROXY"} & set(names)
    served(tmp_path, servers)


def test_an_env_file_is_read_and_its_secrets_are_not_copied(tmp_path):
    (tmp_path / ".env").write_bytes(
        b'\xef\xbb\xbf# Mine\r\n\r\nexport TOKEN="a b#c" # note\r\nLOG_LEVEL = debug # x\r\n'
    )
    servers = drafted(tmp_path, {"a": {"command": "x", "envFile": "${workspaceFolder}/.env"}}, name=".cursor/mcp.json")
    assert servers[0].upstream.env == {"TOKEN": "a b#c", "LOG_LEVEL": "debug"}
    assert "a b#c" not in served(tmp_path, servers)


AWKWARD = [
    "$",
    "{",
    "}",
    "${env:A}",
    "${userHome}",
    "${",
    "#",
    ": ",
    '"',
    "\\",
    "\n",
    "\x85",
    "null",
    "~",
    "é",
    "😀",
    "<<",
]
TEXTS = st.lists(st.sampled_from(AWKWARD) | st.text(max_size=3), max_size=5).map("".join)


@settings(max_examples=80)
@given(TEXTS, st.lists(TEXTS, min_size=1, max_size=3), st.dictionaries(TEXTS, TEXTS, max_size=2))
def test_any_server_is_drafted_as_it_was_or_left_out(tmp_path_factory, name, arguments, env):
    folder = tmp_path_factory.getbasetemp()
    served(folder, drafted(folder, {name: {"command": "x", "args": arguments, "env": env}}, {"A": "a"}))


def test_a_comment_in_an_env_file_is_no_part_of_a_value(tmp_path):
    (tmp_path / ".env").write_text('EMPTY= # fill this in\nTABBED=a\t# note\nCOLOUR=#fff\nQUOTED = "a # b"\n')
    (server,) = drafted(tmp_path, {"a": {"command": "x", "envFile": ".env"}}, name=".cursor/mcp.json")
    assert server.upstream.env == {"EMPTY": "", "TABBED": "a", "COLOUR": "#fff", "QUOTED": "a # b"}


def test_the_gate_is_recognised_in_a_whole_command_line(tmp_path):
    (server,) = drafted(tmp_path, {"a": {"command": "sentinel mcp"}})
    assert server.unneeded


def test_a_server_can_start_in_the_home_folder(tmp_path):
    (server,) = drafted(tmp_path, {"a": {"command": "x", "cwd": "~"}})
    assert Path(server.upstream.cwd) == Path.home()
