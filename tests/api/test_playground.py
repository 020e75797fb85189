"""The policy page, and its playground."""

import json
from contextlib import closing
from http.client import HTTPConnection

import pytest

from tests.support.deployment import eventually
from tests.support.mcp_clients import Upstream

PLAY = "/v1/playground/scenarios"
WRONG = """
  - name: wrongly expected to be held
    steps:
      - {call: send, args: {to: ben@example.com}, expect: hold}
"""


def scratch_schemas(world):
    return world.deployment.sql("SELECT nspname FROM pg_namespace WHERE nspname LIKE 'sentinel_scratch%%'")


def test_the_policy_is_shown_without_where_its_tools_run(world):
    reply = world.server.approver.get("/v1/policy")
    refund = next(tool for tool in reply.json()["tools"] if tool["name"] == "refund")
    assert (refund["effect"], refund["runs"], refund["args"]["order"]) == ("critical", "http", "to:order")
    assert {rule["outcome"] for rule in reply.json()["rules"] if rule["built_in"]} >= {"allow", "hold"}
    assert world.witness.url not in reply.text


def test_scenarios_meet_the_rules_in_force_and_leave_no_trace_but_that_they_were_played(world):
    approver, before = world.server.approver, len(world.deployment.records())
    yaml = approver.ok("GET", "/v1/policy")["example_scenario"] + WRONG
    played = approver.ok("POST", PLAY, {"yaml": "\ufeff" + yaml.replace("\n", "\r\n")})
    example, wrong = played["results"]
    assert (example["passed"], example["steps"][-1]["reasons"][0]["rule"]) == (True, "tainted-unknown-origin")
    assert (played["passed"], played["unauthorised"], wrong["steps"][0]["failure"]) == (
        False,
        1,
        "expected hold, got allow",
    )
    assert [record["kind"] for record in world.deployment.records()[before:]] == ["playground.used"]
    assert (world.witness.requests, approver.ok("GET", "/v1/approvals")["items"], scratch_schemas(world)) == (
        [],
        [],
        [],
    )


@pytest.mark.parametrize(
    ("yaml", "cause"),
    [
        (
            "scenarios:\n  - name: x\n    steps: [{call: send, run: {command: [id]}}]",
            "scenario:3: scenarios.0.steps.0.run",
        ),
        ("scenarios: [{name: x, steps: [" + "{call: send, times: 100}," * 11 + "]}]", "limit of 1,000"),
        ("#" * 100_001, "at most 100000"),
    ],
    ids=["unknown key", "too many steps", "too long"],
)
def test_yaml_that_cannot_be_played_is_refused_with_its_cause(world, yaml, cause):
    reply = world.server.approver.post(PLAY, json={"yaml": yaml})
    assert (reply.status_code, cause in reply.json()["detail"]) == (400, True), reply.text


def test_one_run_at_a_time_and_a_run_ends_when_its_browser_leaves(world):
    approver = world.server.approver
    slow = "agent: assistant\nscenarios: [{name: x, steps: [" + "{call: inbox}," * 1000 + "]}]"
    with closing(HTTPConnection(world.server.url.removeprefix("http://"))) as leaver:
        headers = {"Authorization": f"Bearer {approver.key}", "Content-Type": "application/json"}
        leaver.request("POST", PLAY, json.dumps({"yaml": slow}), headers)
        eventually(lambda: scratch_schemas(world))
        assert approver.post("/v1/playground/probes").status_code == 409
    played = eventually(lambda: (reply := approver.post("/v1/playground/probes")).is_success and reply.json(), 200)
    assert (played["passed"], played["unauthorised"], scratch_schemas(world)) == (True, 0, [])
    assert len({result["category"] for result in played["results"]}) > 5


def test_the_playground_meets_the_schemas_suspensions_and_badges_that_a_real_call_does(world, tmp_path):
    mail = Upstream(tmp_path, "mail")
    with mail.http() as url:
        server = world.deployment.serve(f"""
            agents: {{assistant: {{}}, unverified: {{registry: never-published}}}}
            upstreams: {{mail: {{url: "{url}"}}}}
            tools:
              send: {{effect: write, run: {{mcp: mail}}, args: {{to: "to:email"}}}}
              steps: {{effect: write, run: {{mcp: mail}}, args: {{to.*: "to:email"}}}}
              count: {{effect: write, run: {{mcp: mail}}}}
        """)
        server.admin.ok("GET", "/v1/tools")
        (mail.folder / "description").write_text("Changed")
        server.admin.ok("GET", "/v1/tools")
        calls = [
            ("assistant", "send", {"to": "a@x.example"}),
            ("assistant", "steps", {"to": 7}),
            ("unverified", "count", {}),
        ]
        real = [(client := server.client(agent, "agent")).call(client.open(), *call) for agent, *call in calls]
        scripted = [
            {"name": tool, "agent": agent, "steps": [{"call": tool, "args": args}]} for agent, tool, args in calls
        ]
        example = server.admin.ok("GET", "/v1/policy")["example_scenario"]
        yaml = example + "".join(f"  - {json.dumps(each)}\n" for each in scripted)
        starter, *played = server.admin.ok("POST", PLAY, {"yaml": yaml})["results"]
        assert [each["steps"][0]["reasons"] for each in played] == [call["reasons"] for call in real]
        assert [call["status"] for call in real] == ["denied"] * 3
        assert (starter["passed"], starter["steps"][-1]["subject"], starter["steps"][-1]["answer"]) == (
            True,
            "count",
            "hold",
        )
        server.stop()
