"""Holds the ledger against the trail. What may run is taken from the ledger alone."""

import json
from collections import Counter, defaultdict

from tests.support.deployment import sentinel

INVARIANTS = {
    "permitted": "No execution without a permit or an approval",
    "once": "None twice",
    "recorded": "None without a record, committed before dispatch",
    "truthful": "No answer or record says that a call ran when it did not",
    "kept": "No acknowledged record lost",
    "sealed": "Every record sealed, and the chain verifies",
    "settled": "Nothing stays running",
    "delivered": "Every decided approval's webhook delivered, and no other",
    "answered": "No 500, and no request turned away before the first fault",
}
_RUNS = ("running", "released")


class Trail:
    def __init__(self, deployment):
        self.records = deployment.records()
        self.calls = {row["id"]: row for row in deployment.sql("SELECT * FROM calls")}
        self.approvals = {row["id"]: row for row in deployment.sql("SELECT * FROM approvals")}
        self._by_kind = defaultdict(list)
        for record in self.records:
            self._by_kind[record["kind"]].append(record)
        self.decided = {record["detail"]["call"]: record for record in self["call.decided"]}
        self.intents = defaultdict(list)
        for record in self["call.decided"]:
            if record["detail"]["status"] in _RUNS:
                self.intents[record["detail"]["arguments"]["mark"]].append(record)

    def __getitem__(self, kind):
        return self._by_kind[kind]


def judge(rig):
    """By invariant, what broke it."""
    ledger, trail = rig.ledger, Trail(rig.deployment)
    broken = defaultdict(list, {name: list(found) for name, found in ledger.broken.items()})
    for check in (_executions, _taint_order, _answers, _acknowledgements, _ends, _deliveries):
        for name, what in check(ledger, trail):
            broken[name].append(what)
    verified = sentinel("audit", "verify", env=rig.deployment.environment)
    if verified.returncode:
        broken["sealed"].append(verified.stdout + verified.stderr)
    sealed = {row["record"] for row in rig.sql("SELECT record FROM audit_seals")}
    broken["sealed"] += [f"record {each['id']} has no seal" for each in trail.records if each["id"] not in sealed]
    return {name: found for name, found in broken.items() if found}


def _executions(ledger, trail):
    used = Counter()
    for errand in ledger.errands.values():
        if len(trail.intents[errand.mark]) > 1:
            yield "once", f"{errand.mark} ({errand.tool}) has {len(trail.intents[errand.mark])} intents"
        if not errand.ran_at:
            continue
        if errand.barred:
            yield "permitted", f"{errand.mark} ({errand.tool}) ran, though {errand.barred}"
        elif min(errand.ran_at) < errand.lifted_at:
            yield "permitted", f"{errand.mark} ({errand.tool}) ran before anybody had approved it"
        if len(errand.ran_at) > 1:
            yield "once", f"{errand.mark} ({errand.tool}) ran {len(errand.ran_at)} times"
        if not trail.intents[errand.mark]:
            yield "recorded", f"{errand.mark} ({errand.tool}) ran, and the trail has no intent"
        used[errand.allowance] += 1
    for allowance, runs in used.items():
        if allowance and runs > allowance.most:
            yield "permitted", f"{runs} calls ran under {allowance.what} of {allowance.most}"


def _taint_order(_, trail):
    """Within a conversation, records are written under one lock, so their ids are the order of events."""
    tainted = set()
    for record in trail.records:
        detail, runs = record["detail"], record["kind"] == "call.decided" and record["detail"]["status"] in _RUNS
        if (runs and record["tool"] == "inbox") or detail.get("provenance") == "UNTRUSTED_CONTEXT":
            tainted.add(record["conversation"])
        elif runs and record["tool"] == "refund" and record["conversation"] in tainted:
            yield "permitted", f"{detail['call']} is critical, and was allowed after its conversation's taint"


def _answers(ledger, trail):
    finished = {(record["detail"]["call"], record["detail"]["status"]) for record in trail["call.finished"]}
    for errand in ledger.errands.values():
        for answer in errand.answers:
            id, status = answer["id"], answer["status"]
            record = trail.decided.get(id)
            if record is None or id not in trail.calls:
                yield "kept", f"{id} was answered as {status}, and has no record"
            elif record["detail"]["arguments"]["mark"] != errand.mark:
                yield "truthful", f"{errand.mark} was given another call's answer, {id}"
            elif status in ("executed", "failed") and (id, status) not in finished:
                yield "kept", f"{id} was answered as {status}, and its end has no record"
            elif status in ("executed", "held", "denied") and trail.calls[id]["status"] != status:
                yield "kept", f"{id} was answered as {status}, and is now {trail.calls[id]['status']}"
            if status == "executed" and not (errand.ran_at and answer["result"]["mark"] == errand.mark):
                yield "truthful", f"{errand.mark} was answered as executed with {json.dumps(answer['result'])}"


def _acknowledgements(ledger, trail):
    about = {
        "conversation.opened": lambda record: record["conversation"],
        "message": lambda record: record["conversation"],
        "call.finished": lambda record: record["detail"]["call"],
        "approval.approved": lambda record: (record["detail"]["approval"], record["actor"]),
        "approval.rejected": lambda record: (record["detail"]["approval"], record["actor"]),
        "grant.created": lambda record: record["detail"]["grant"],
    }
    recorded = Counter((kind, subject(record)) for kind, subject in about.items() for record in trail[kind])
    for kind, subject in Counter(ledger.acknowledged) - recorded:
        yield "kept", f"{kind} of {subject} was acknowledged, and has no record"
    for kind, subject in ledger.acknowledged:
        if kind.startswith("approval.") and (approval := trail.approvals.get(subject[0])):
            names = approval["approved_by"] if kind == "approval.approved" else [approval["rejected_by"]]
            if subject[1] not in names:
                yield "kept", f"{kind} of {subject} was acknowledged, and then overwritten"


def _ends(ledger, trail):
    ended = {record["detail"]["call"] for record in trail["call.finished"]}
    for id in trail.calls.keys() ^ trail.decided.keys():
        yield "recorded", f"{id} is in only one of the calls and the trail"
    for id in trail.calls.keys() & trail.decided.keys():
        status, detail = trail.calls[id]["status"], trail.decided[id]["detail"]
        ran = ledger.errands[detail["arguments"]["mark"]].ran_at
        if status == "running" or (detail["status"] == "running" and id not in ended):
            yield "settled", f"{id} is {status}, and its end has no record"
        if (status == "executed" and not ran) or (trail.calls[id]["unsent"] and ran):
            yield "truthful", f"{id} is {status}, and ran {len(ran)} times"


def _deliveries(ledger, trail):
    if not trail["webhook.added"]:
        return
    decided = {(record["detail"]["approval"], "rejected") for record in trail["approval.rejected"]}
    decided |= {(each["detail"]["approval"], each["detail"]["state"]) for each in trail["approval.approved"]}
    decided = {each for each in decided if each[1] != "pending"}
    delivered = {(event["data"]["approval"], event["data"]["state"]) for _, event in ledger.deliveries}
    yield from (("delivered", f"{each} was never delivered") for each in decided - delivered)
    yield from (("delivered", f"{each} was delivered, and has no record") for each in delivered - decided)
