import asyncio
import json
import secrets
import subprocess

import pytest

from sentinel_gate.config.load import load
from sentinel_gate.scenarios.suggestions import suggest
from sentinel_gate.store.database import Location
from sentinel_gate.store.replay import Selection
from tests.scenarios.doubles import everything_in
from tests.support.deployment import sentinel

CONFIG = """
policy: balanced
agents: {assistant: {}, other: {}, shop: {tools: [send], trust_user: false, confirm: user, confirm_tools: [send]}}
allowlists:
  email: ["*@example.com"]  # Ours.
tools:
  inbox: {effect: read, run: client}
  send: {effect: write, run: client, args: {to: "to:email"}, private: false}
  page: {effect: fetch, run: client, args: {url: "to:url"}}
  save: {effect: write, run: client, args: {path: "to:path"}}
  note: {effect: write, run: client}
  tag: {effect: write, run: client, audience: self, approval: always}
"""


class History:
    def __init__(self, deployment, config=CONFIG):
        self.deployment, self.server = deployment, deployment.serve(config)
        self.file = deployment.folder / "sentinel.yaml"

    def hold(self, answer, tool, arguments, agent="assistant", first=("inbox", {})):
        """One conversation that reads something, and then has a call held."""
        client = self.server.client(agent, "agent")
        conversation = client.open("Read https://news.example/a and tell Kim@partner.example", user={"id": "ann"})
        client.call(conversation, *first)
        held = client.call(conversation, tool, arguments)
        assert held["status"] == "held"
        if answer == "confirm":
            client.ok("POST", f"/v1/calls/{held['id']}/confirm", {"digest": held["digest"], "user": "ann"})
        elif answer:
            body = {"digest": held["digest"]} if answer == "approve" else {}
            self.server.approver.ok("POST", f"/v1/approvals/{held['approval']['id']}/{answer}", body)
        return held["id"]

    def mail(self, answer, *addresses, **more):
        return [self.hold(answer, "send", {"to": address, "body": "My own words"}, **more) for address in addresses]

    def report(self, **selected):
        return asyncio.run(suggest(load(self.file), Location(self.deployment.url), None, Selection(**selected), 5))

    def savings(self, **selected):
        return [(suggestion.title, suggestion.saved) for suggestion in self.report(**selected).suggestions]


@pytest.fixture
def history(deployment):
    return History(deployment)


def test_the_command_changes_nothing_and_its_diff_saves_what_it_says(history, deployment):
    history.mail("approve", "a@partner.example", "b@partner.example", "c@partner.example", "once@else.example")
    history.mail(None, "d@partner.example")
    history.mail("reject", "eve@evil.example")
    for _ in range(2):
        history.hold("approve", "tag", {})
    history.server.stop()
    history.file.write_bytes(b"\xef\xbb\xbf" + history.file.read_bytes().replace(b"\n", b"\r\n").rstrip())
    before = everything_in(deployment), history.file.read_bytes()

    printed = sentinel("policy", "suggest", cwd=deployment.folder, check=0).stdout
    assert "1. Allowlist *@partner.example: saves 4 prompts.\n   Gives up: For every agent" in printed
    assert "would now run: 1." in printed
    assert '\n+  email: ["*@example.com", "*@partner.example"]  # Ours.\n' in printed
    assert "2. Stop asking about every call to tag: saves 2 prompts." in printed
    assert "Prompts: 8 now, 2 with these changes.\nThey let no rejected call run (1 checked)." in printed
    report = json.loads(sentinel("policy", "suggest", "--json", cwd=deployment.folder, check=0).stdout)
    assert (everything_in(deployment), history.file.read_bytes()) == before

    subprocess.run(["patch", "sentinel.yaml"], input=report["diff"].encode(), cwd=deployment.folder, check=True)
    replayed = json.loads(sentinel("policy", "replay", "--json", cwd=deployment.folder, check=0).stdout)
    assert replayed["summary"]["prompts_after"] == report["prompts_after"] == 2
    assert history.savings() == []


def test_a_rejection_outside_the_selection_still_bars_a_change(history):
    history.mail("approve", "a@partner.example", "a@partner.example", "b@partner.example", "c@partner.example")
    (rejected,) = history.mail("reject", "spy@partner.example", agent="other")
    report = history.report(agent="assistant")
    assert report.refused == {"Allowlist *@partner.example": f"the rejected call {rejected} would run"}
    assert [(each.title, each.saved) for each in report.suggestions] == [("Allowlist a@partner.example", 2)]


def test_nothing_is_drawn_from_silence_strangers_shared_domains_wildcards_or_secrets(history):
    history.mail(None, *["eve@evil.example"] * 2)
    history.mail("confirm", *["stranger@else.example"] * 2, agent="shop")
    history.mail("approve", "a@gmail.com", "b@gmail.com", "c@gmail.com")
    for url in ("https://x.example/*", f"https://y.example/?api_key={secrets.token_hex(16)}", "https://z.example/${A}"):
        for _ in range(2):
            history.hold("approve", "page", {"url": url})
    report = history.report()
    assert (report.suggestions, report.prompts_before, report.approved) == ([], 13, 9)


def test_declarations_are_proposed_where_they_would_have_helped(history):
    for _ in range(4):
        history.hold("approve", "note", {"text": "My own words"})
    for _ in range(3):
        history.hold("approve", "page", {"url": "https://news.example/a", "start": 5000})
    for _ in range(2):
        first = ("page", {"url": "https://news.example/a"})
        history.hold("approve", "send", {"to": "kim@partner.example", "body": "A summary"}, first=first)
    history.hold("reject", "send", {"to": "kim@partner.example", "body": "My private mail"})
    history.hold("reject", "page", {"url": "https://news.example/a", "text": "My private mail"})
    assert history.savings() == [
        ("Declare that what note writes stays with the user", 4),
        ("Declare start of page as plain", 3),
        ("Declare the results of page as public", 2),
    ]


def test_the_default_rules_are_offered_balanced_where_it_would_have_remembered_an_approval(deployment):
    history = History(deployment, CONFIG.replace("policy: balanced", ""))
    agent = history.server.agent
    conversation = agent.open(untrusted="Hello")
    for words in ("one", "two", "three"):
        arguments = {"to": "pat@partner.example", "body": words}
        held = agent.call(conversation, "send", arguments)
        history.server.approver.approve(held)
        agent.call(conversation, "send", arguments, held["approval"]["token"])
    history.mail("reject", "pat@partner.example")
    assert history.savings() == [("Use the rule set balanced", 2)]


def test_a_folder_joins_the_workspace_but_never_a_protected_one(history):
    for folder in ("/srv/shop", "/srv/shop/.github/workflows"):
        for name in "abc":
            history.hold("approve", "save", {"path": f"{folder}/{name}"})
    assert history.savings() == [("Add /srv/shop to the workspace", 3)]
