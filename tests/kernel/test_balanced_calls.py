"""Whole calls under `balanced`, with tools declared as an operator might declare them."""

from collections import defaultdict
from decimal import Decimal

import pytest

from sentinel_gate.audit.targets import declared_secrets
from sentinel_gate.host.links import links_along
from sentinel_gate.kernel.decide import Definition, ToolCall, steps_of
from sentinel_gate.kernel.tracing import paths_of
from sentinel_gate.kernel.workspaces import Workplace
from tests.support.offline import Chat, configuration

CONFIG = configuration("""
    policy: balanced
    agents: {assistant: {}}
    workspace: {roots: [/shop], protected: ["**/deploy/**"]}
    allowlists: {url: ["https://docs.test/*"], email: ["*@example.com"]}
    upstreams: {hub: {command: [hub]}}
    budgets:
      refunds: {tools: [refund], sum: amount, per: [agent, target], window: 1h, max: 100, over: deny}
      commits: {tools: [commit], per: [target], window: 1h, max: 5}
    tools:
      write: {effect: write, run: client, args: {path: "to:path", repo: dir}}
      read: {effect: read, run: client}
      commit: {effect: write, run: client, args: {repo: dir}}
      refund: {effect: write, run: client, args: {to: "to:email", amount: plain}}
      browse: {effect: fetch, run: client, args: {url: "to:url"}}
      download: {effect: fetch, run: client, args: {url: "to:url", save_as: "to:path"}}
      search: {effect: fetch, run: client, args: {save_as: "to:path"}}
      report: {effect: write, run: client, args: {query: sql, to: "to:email"}}
      remote_query: {effect: fetch, run: client, args: {query: sql}}
      find: {effect: read, run: {mcp: hub, name: find_docs}}
      sign_in: {effect: read, run: {mcp: hub}, args: {word: "to:password"}}
      call_tool: {run: {mcp: hub}, dispatches: {tool: name, arguments: args}}
""")
UNKNOWN, LEAVING = "tainted-unknown-origin", "private-data-leaving"


@pytest.fixture
def chat():
    chat = Chat(CONFIG, "Read https://shop.test/")
    chat.spent = defaultdict(Decimal)
    return chat


def test_a_relative_path_is_checked_under_every_folder_that_the_tool_might_start_at(chat):
    assert chat.objections("write", repo="/shop", path="hooks/a") == []
    assert chat.objections("write", Repo="/shop", repo="/shop/.git", path="hooks/a") == ["protected-path"]
    assert UNKNOWN in chat.objections("write", Repo="/shop/src", path="../a")
    assert "protected-path" in chat.objections("write", repo=[f"/shop/{n}" for n in range(9)], path="a")


@pytest.mark.parametrize("url", ["file:///shop/.env", "FILE://localhost/shop/%2Eenv#a", "file:/etc/shadow"])
def test_a_file_url_is_checked_against_the_lists(url):
    chat = Chat(CONFIG, tainted=False)
    assert chat.objections("browse", url=url) == chat.objections("read", path=url) == ["secret-path"]
    assert chat.objections("browse", url="file:///shop/index.html") == []


def test_a_download_changes_the_file_that_it_saves(chat):
    assert chat.objections("download", url="https://docs.test/a", save_as="a.txt") == []
    for path in (".git/hooks/pre-commit", "ops/deploy/run"):
        assert chat.objections("download", url="https://docs.test/a", save_as=path) == ["protected-path"]


def test_saving_in_the_workspace_does_not_hide_where_a_call_sends_its_arguments(chat):
    assert chat.objections("search", save_as="a.txt", query="what the mail said") == [LEAVING]
    assert UNKNOWN in chat.objections("write", path="a.txt", source="https://other.test/?a=1")
    assert chat.objections("write", path="a.txt", content="https://other.test/?a=1") == []


@pytest.mark.parametrize("query", ["https://shop.test/", "https://other.test/"])
def test_only_a_declared_url_makes_its_result_a_page(chat, query):
    chat.runs("search", {"query": query}, f"{query}next")
    assert chat.objections("browse", url=f"{query}next") == [UNKNOWN]
    chat.runs("browse", {"url": query}, f"{query}next")
    assert chat.objections("browse", url=f"{query}next") == []


def test_a_page_with_a_very_long_url_gives_no_links(chat):
    for folder, objections in (("a" * 3000, [UNKNOWN]), ("a", [])):
        chat.runs("browse", {"url": f"https://shop.test/{folder}/"}, "[next](next)")
        assert chat.objections("browse", url=f"https://shop.test/{folder}/next") == objections


def test_a_select_does_not_make_a_read_of_a_call_that_sends_something(chat):
    assert chat.objections("report", query="SELECT 1") == []
    assert chat.objections("report", query="SELECT 1", to="kim@example.com") == []
    assert UNKNOWN in chat.objections("report", query="SELECT 1", to="eve@other.test")
    assert chat.objections("remote_query", query="SELECT 'what the mail said'") == [LEAVING]


@pytest.mark.parametrize("repo", ["/shop/" + "a/" * 200, "/shop/" + "a/" * 200_000])
def test_a_path_too_deep_or_too_long_is_taken_for_the_worst_without_being_followed(chat, repo):
    arguments = {"repo": repo, "path": [f"file{number}" for number in range(100)]}
    steps = steps_of(CONFIG.rules, ToolCall("assistant", "write", arguments), Definition(), Workplace())
    assert links_along(paths_of(steps, CONFIG.rules.workspace)) == {}
    assert {"protected-path", "secret-path"} < set(chat.objections("write", **arguments))


def test_a_dispatcher_names_tools_only_as_its_server_does(chat):
    assert chat.objections("call_tool", name="find_docs") == []
    assert chat.objections("call_tool", name="find") == ["undeclared-tool"]


def test_a_declared_credential_is_known_through_a_dispatcher():
    inner = {"name": "sign_in", "args": {"word": "plain words"}}
    assert declared_secrets(CONFIG.rules, "call_tool", {"name": "call_tool", "args": inner}) == ("plain words",)


def test_a_call_that_cannot_be_counted_is_still_denied_if_it_passes_the_limit_by_itself(chat):
    assert chat.objections("refund", amount=100) == ["budget-incomplete"]
    assert chat.decide("refund", {"amount": 101}).verdict.outcome == "deny"
    (reason,) = chat.decide("refund", {"amount": 101, "to": "kim@example.com"}).verdict.reasons
    assert "to 101 for this agent and target, over" in reason.message


def test_a_folder_is_a_target_that_a_budget_can_count(chat):
    assert chat.objections("commit", repo="/shop") == []
    assert [charge.account.target for charge in chat.decide("commit", {"repo": "/shop"}).charges] == ["/shop"]
