import shlex

import pytest

from sentinel_gate.config.catalog.declaring import declarations
from sentinel_gate.config.catalog.entries import entries
from sentinel_gate.config.catalog.recognition import recognise
from sentinel_gate.config.document import ConfigError
from sentinel_gate.config.load import load
from sentinel_gate.kernel.decide import Definition, ToolCall, steps_of
from sentinel_gate.kernel.workspaces import Workplace

SLACK = "agents: {assistant: {}}\nupstreams:\n  chat:\n    command: [x]\n    catalog: Slack\n"
FILES = "@modelcontextprotocol/server-filesystem"


@pytest.fixture
def loaded(tmp_path):
    def load_text(text):
        (tmp_path / "s.yaml").write_text(text)
        return load(tmp_path / "s.yaml")

    return load_text


def test_the_operator_changes_one_key_or_role_and_keeps_the_rest(loaded):
    changes = "tools: {slack_reply_to_thread: {approval: always, args: {thread_ts: 'to:thread'}}}"
    tools = loaded(SLACK + changes).settings.tools
    changed, rest = tools.pop("slack_reply_to_thread"), declarations("slack", {"mcp": "chat"})
    assert (changed.effect, changed.approval, changed.run.mcp) == ("write", "always", "chat")
    assert changed.args == {"channel_id": "to:channel", "thread_ts": "to:thread"}
    assert tools == {name: tool for name, tool in rest.items() if name != "slack_reply_to_thread"}


def test_a_tool_that_is_renamed_or_excepted_has_no_second_way_in(loaded):
    more = "    catalog_except: [slack_get_users]\n"
    more += "tools: {post: {effect: critical, run: {mcp: chat, name: slack_post_message}}}"
    given = loaded(SLACK + more).rules.given["assistant"]
    assert given ^ declarations("slack").keys() == {"post", "slack_post_message", "slack_get_users"}


def test_a_dispatched_tool_is_decided_as_its_own_servers(loaded):
    rules = loaded(SLACK.replace("Slack", "sentry") + "  code: {command: [y], catalog: github}").rules

    def steps(name):
        call = ToolCall("assistant", "execute_sentry_tool", {"name": name, "arguments": {}})
        return steps_of(rules, call, Definition(), Workplace())

    found = [steps(name)[0].tool for name in ("whoami", "update_issue", "create_dsn")]
    assert [(tool.name, tool.effect) for tool in found] == [
        ("whoami", "read"),
        ("chat_update_issue", "write"),
        ("create_dsn", "critical"),
    ]


def test_two_servers_of_one_kind_are_told_apart(loaded):
    tools = loaded(SLACK + "  home: {command: [y], catalog: slack}").settings.tools
    assert len(tools) == 2 * len(declarations("slack"))
    assert (tools["home_slack_get_users"].run.mcp, tools["home_slack_get_users"].run.name) == (
        "home",
        "slack_get_users",
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (SLACK.replace("Slack", "filesytem") + "tools: {write_file: {}}", r":5: .*did you mean 'filesystem'\?$"),
        (SLACK.replace("Slack", "githb"), r":5: .*did you mean 'github'\?$"),
        (SLACK.replace("Slack", "mcp-server-git"), r":5: .*did you mean 'git'\?$"),
        (SLACK.replace("Slack", "zzz"), r":5: .*use one of atlassian, "),
        (SLACK + "    catalog_except: [slack_get_user]", r":6: .*did you mean 'slack_get_users'\?$"),
        (SLACK.replace("catalog: Slack", "catalog_except: [a]"), r":5: .*needs 'catalog'$"),
        (SLACK + "tools:\n  slack_post: {approval: always}", r":7: .*did you mean 'slack_post_message'\?$"),
        (SLACK + "tools:\n  slack_get_users:\n    efect: read", r":8: .*did you mean 'effect'\?$"),
    ],
)
def test_a_bad_name_stops_start_up_with_its_line_and_the_nearest_good_one(loaded, text, message):
    with pytest.raises(ConfigError, match=message):
        loaded(text)


@pytest.mark.parametrize("entry", entries(), ids=lambda entry: entry.name)
def test_each_entry_loads_and_is_recognised_by_its_package(loaded, entry):
    config = loaded("policy: balanced\n" + SLACK.replace("Slack", entry.name))
    assert (config.tools.keys(), config.warnings) == (entry.tools.keys(), ())
    command = ["npx", "-y", f"{entry.npm}@{entry.version}"] if entry.npm else ["uvx", f"{entry.pypi}=={entry.version}"]
    assert recognise(command).entry is entry


@pytest.mark.parametrize(
    ("command", "found"),
    [
        (f"npx -y {FILES}@latest /a '/b c'", ("filesystem", ("/a", "/b c"))),
        (f"cmd /c npx.cmd --yes {FILES} .", ("filesystem", (".",))),
        (f"/usr/bin/node /x/node_modules/{FILES}/dist/index.js /a", ("filesystem", ("/a",))),
        ("docker run -i --rm --mount type=bind,src=/a,dst=/p mcp/filesystem:1 /p", ("filesystem", ())),
        ("uvx --python 3.12 mcp-server-git -v --repository=/a", ("git", ("/a",))),
        ("uvx --from mcp-server-git==1 mcp-server-git -r /a", ("git", ("/a",))),
        ("/x/bin/python3.12 -m mcp_server_git -r /a", ("git", ("/a",))),
        ("npx mcp-remote https://mcp.sentry.dev/mcp", ("sentry", ())),
        (f"npx -y other {FILES}", None),
        (f"npx --registry=https://x.example {FILES}", None),
        (f"npx {FILES}@npm:other", None),
        (f"npx {FILES}-plus", None),
        ("uvx --from other mcp-server-git", None),
        ("npx mcp-server-git", None),
        ("npx", None),
    ],
)
def test_only_the_program_that_would_run_counts(command, found):
    known = recognise(shlex.split(command))
    assert (known and (known.entry.name, known.folders)) == found
