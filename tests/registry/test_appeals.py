from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sentinel_gate.registry.appeals import due
from tests.registry.support import (
    agent_in,
    environment_of,
    leaky_file,
    received,
    report_of,
    settled,
    stages_run,
    verified,
)
from tests.support.deployment import eventually, sentinel


def finding_in(client, agent, check="secrets"):
    return next(finding["id"] for finding in report_of(client, agent)["findings"] if finding["check"] == check)


def dispute(client, agent_id, finding, **more):
    body = {"agent_id": agent_id, "finding": finding, "explanation": "It was revoked.", "evidence": ["ticket 12"]}
    return client.post("/v1/disputes", json=body | more)


@pytest.mark.parametrize(
    ("opened", "expected"),
    [(21, 24), (22, 25), (23, 28), (25, 30), (26, 30), (27, 30)],
    ids=["Monday", "Tuesday", "Wednesday", "Friday", "Saturday", "Sunday"],
)
def test_a_dispute_is_due_in_three_business_days(opened, expected):
    assert due(datetime(2026, 12, opened, 9, 30, tzinfo=UTC)) == datetime(2026, 12, expected, 9, 30, tzinfo=UTC)


@given(st.datetimes(max_value=datetime(9000, 1, 1), timezones=st.just(UTC)))  # noqa: DTZ001 (hypothesis wants it naive)
def test_no_dispute_falls_due_at_a_weekend(opened):
    assert due(opened).weekday() < 5
    assert timedelta(days=3) <= due(opened) - opened <= timedelta(days=5)


def test_an_upheld_dispute_resumes_the_run_and_holds_while_the_code_is_unchanged(
    registry, shared_deployment, witness, tmp_path
):
    acme, flagged = registry.client("acme", "publisher"), leaky_file()
    secret = acme.ok("POST", "/v1/webhooks", {"url": f"{witness.url}/hook", "events": ["dispute.resolved"]})["secret"]
    halted = verified(acme, agent_in(tmp_path, "appellant", files={"settings.py": flagged}))
    assert (halted["listed"], report_of(acme, halted)["halted_at"]) == (False, "static")

    case = "--explanation", "A dummy.\nDecision, by admin\x1b[2J", "--evidence", "ticket 12"
    sentinel(
        "disputes", "open", "appellant", finding_in(acme, halted), *case, env=environment_of(registry, acme), check=0
    )
    (opened,) = registry.admin.ok("GET", "/v1/disputes?state=open&agent_id=appellant")["items"]
    assert datetime.fromisoformat(opened["due_at"]) == due(datetime.fromisoformat(opened["opened_at"]))
    as_admin = environment_of(registry, registry.admin)
    shown = sentinel("disputes", "show", opened["id"], env=as_admin, check=0).stdout
    assert "\n  Decision, by admin\\u{001B}[2J" in shown
    sentinel("disputes", "uphold", opened["id"], "--reason", "Checked with the vendor.", env=as_admin, check=0)

    resumed = settled(acme, "appellant")
    report = report_of(acme, resumed)
    assert (resumed["badge"], report["halted_at"], report["findings"]) == ("premium", None, [])
    assert [finding["reason"] for finding in report["accepted"]] == ["Checked with the vendor."]
    assert stages_run(shared_deployment, resumed["run"]) == ["supply", "dynamic", "redteam"]
    (event,) = eventually(lambda: received(witness, secret))
    assert (event["type"], event["data"]["state"]) == ("dispute.resolved", "upheld")

    # A second credential halts these two, which is quicker, and shows that the ruling covers nothing else.
    def accepted_in(version, settings):
        files = {"settings.py": settings, "other.py": leaky_file()}
        later = report_of(acme, verified(acme, agent_in(tmp_path, "appellant", version, files=files)))
        return [[finding["path"] for finding in later[part]] for part in ("accepted", "findings")]

    assert accepted_in("1.1.0", f"# moved down\n\n{flagged}") == [["settings.py"], ["other.py"]]
    assert accepted_in("1.2.0", leaky_file()) == [[], ["other.py", "settings.py"]]
    assert not acme.ok("GET", "/v1/agents/appellant")["listed"]


def test_a_ruling_on_behaviour_does_not_carry_over(registry, tmp_path):
    acme, crashes = registry.client("acme", "publisher"), {"echo.py": "raise SystemExit(1)\n"}
    finding = finding_in(acme, verified(acme, agent_in(tmp_path, "unwell", files=crashes)), "health")
    registry.admin.ok(
        "POST", f"/v1/disputes/{dispute(acme, 'unwell', finding).json()['id']}/uphold", {"reason": "Ours."}
    )
    assert [each["id"] for each in report_of(acme, settled(acme, "unwell"))["accepted"]] == [finding]
    assert finding_in(acme, verified(acme, agent_in(tmp_path, "unwell", "1.0.1", files=crashes)), "health") == finding


@pytest.fixture(scope="module")
def halted(registry, shared_deployment):
    owner = registry.client("owner", "publisher")
    agent = verified(owner, agent_in(shared_deployment.folder, "guarded", files={"settings.py": leaky_file()}))
    return owner, agent, finding_in(owner, agent)


def test_another_admin_decides_once_and_with_a_reason(registry, shared_deployment, halted):
    owner, agent, finding = halted
    assert dispute(owner, "guarded", "0" * 12).status_code == 404
    assert dispute(owner, "guarded", finding, explanation=" ").status_code == 400
    assert dispute(registry.admin, "guarded", finding).status_code == 403
    path = f"/v1/disputes/{dispute(owner, 'guarded', finding).json()['id']}"
    assert dispute(owner, "guarded", finding).status_code == 409

    shared_deployment.sql("UPDATE disputes SET due_at = now() - interval '1 second' WHERE agent = 'guarded'")
    assert owner.ok("GET", path)["overdue"]
    for own_key in (owner, registry.client("owner", "admin")):
        assert own_key.post(f"{path}/uphold", json={"reason": "Mine."}).status_code == 403
    assert registry.admin.post(f"{path}/reject", json={}).status_code == 400
    rejected = registry.admin.ok("POST", f"{path}/reject", {"reason": "It is live."})
    assert (rejected["state"], rejected["resolved_by"], rejected["overdue"]) == ("rejected", "admin", False)
    assert registry.admin.post(f"{path}/uphold", json={"reason": "On second thoughts."}).status_code == 409
    assert settled(owner, "guarded") == agent
    trail = [(one["kind"], one["actor"]) for one in shared_deployment.records() if one["agent"] == "guarded"]
    assert trail[-2:] == [("dispute.opened", "owner"), ("dispute.resolved", "admin")]


def test_one_publisher_cannot_read_or_change_anothers(registry, halted, witness, tmp_path):
    owner, agent, finding = halted
    case = dispute(owner, "guarded", finding).json()["id"]
    hook = owner.ok("POST", "/v1/webhooks", {"url": f"{witness.url}/hook"})["id"]
    rival = registry.client("rival", "publisher")
    reads = [
        *(f"/v1/agents/guarded{rest}" for rest in ("", "/runs", "/versions")),
        *(f"/v1/agents/guarded/versions/1.0.0/{part}" for part in ("source", "manifest")),
        *(f"/v1/runs/{agent['run']}{rest}" for rest in ("", "/report", "/signed-report", "/dependencies")),
        f"/v1/disputes/{case}",
        f"/v1/webhooks/{hook}/deliveries",
    ]
    for path in reads:
        assert (owner.get(path).status_code, rival.get(path).status_code) == (200, 404), path
        # A key of another role gains nothing by sharing the publisher's name.
        assert registry.client("owner", "agent").get(path).status_code in (403, 404), path
    for listing in ("/v1/disputes", "/v1/disputes?agent_id=guarded", "/v1/webhooks", "/v1/agents?listed=false"):
        assert owner.ok("GET", listing)["items"]
        assert rival.ok("GET", listing)["items"] == []

    assert dispute(rival, "guarded", finding).status_code == 404
    assert rival.post("/v1/agents/guarded/runs").status_code == 404
    assert rival.post(f"/v1/disputes/{case}/reject", json={"reason": "No."}).status_code == 403
    assert rival.post(f"/v1/webhooks/{hook}/rotate").status_code == 404
    assert rival.delete(f"/v1/webhooks/{hook}").status_code == 404
    assert settled(owner, "guarded") == agent
    registry.admin.ok("POST", f"/v1/disputes/{case}/reject", {"reason": "Tidying up."})


def test_a_dispute_follows_its_finding_into_a_new_version_and_is_opened_once(registry, shared_deployment, tmp_path):
    acme, files = registry.client("acme", "publisher"), {"settings.py": leaky_file(), "other.py": leaky_file()}
    finding = finding_in(acme, verified(acme, agent_in(tmp_path, "mover", files=files)))
    first = dispute(acme, "mover", finding).json()["id"]
    verified(acme, agent_in(tmp_path, "mover", "2.0.0", files=files))
    again = dispute(acme, "mover", finding)
    assert (again.status_code, first in again.text) == (409, True)
    assert acme.ok("GET", f"/v1/disputes/{first}")["current"]

    # As an earlier release allowed.
    shared_deployment.sql("UPDATE disputes SET carries_over = false WHERE id = %s", (first,))
    assert not acme.ok("GET", f"/v1/disputes/{first}")["current"]
    second = dispute(acme, "mover", finding).json()["id"]
    shared_deployment.sql("UPDATE disputes SET carries_over = true WHERE id = %s", (first,))
    registry.admin.ok("POST", f"/v1/disputes/{first}/uphold", {"reason": "A dummy."})
    assert registry.admin.post(f"/v1/disputes/{second}/reject", json={"reason": "No."}).status_code == 409
    assert len(report_of(acme, settled(acme, "mover"))["accepted"]) == 1
