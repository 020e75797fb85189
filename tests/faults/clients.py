"""The application and its approvers: each request, and what its answer adds to the ledger."""

import secrets
import time
from concurrent.futures import ThreadPoolExecutor

import httpx2

COLLEAGUE = "kim@example.com"
_TRIES = 40
_PAUSE_SECONDS = 0.1
_MCP = {"Accept": "application/json, text/event-stream", "MCP-Protocol-Version": "2025-06-18"}


class NoAnswer(Exception):
    """The client cannot tell whether its request took effect."""


def at_once(*works):
    """What each gave, or None where it got no answer."""

    def tried(work):
        try:
            return work()
        except NoAnswer:
            return None

    with ThreadPoolExecutor(len(works)) as threads:
        return list(threads.map(tried, works))


class Clients:
    """`via` is the server, 0 or 1. A request that is safe to repeat is sent again through each server in turn."""

    def __init__(self, rig, patience):
        self.rig, self.ledger = rig, rig.ledger
        self._patience = patience
        self._names = {}
        self._http = httpx2.Client(timeout=patience, verify=False, trust_env=False)
        rig.deployment.cleanup.enter_context(self._http)

    def open(self, via, provenance="SYSTEM"):
        """The detector does not read a system message, so nothing in such a conversation waits for it."""
        messages = [{"provenance": provenance, "text": "Please help me with my mail."}]

        def send(via):
            name = secrets.token_hex(8)
            return self._post(via, "assistant", "/v1/conversations", {"messages": messages, "name": name})["id"], name

        id, name = self._again(via, send)
        self._names[id] = name
        self.ledger.acknowledged += [("conversation.opened", id), ("message", id)]
        return id

    def add_untrusted(self, via, conversation, text="The meeting has moved to Friday."):
        body = {"messages": [{"provenance": "UNTRUSTED_CONTEXT", "text": text}]}
        self._again(via, lambda via: self._post(via, "assistant", f"/v1/conversations/{conversation}/messages", body))
        self.ledger.acknowledged.append(("message", conversation))

    def call(self, via, errand, *, token=None, keyed=False, retry=False, secret=None, refusal=None):
        body = {"tool": errand.tool, "arguments": errand.arguments} | ({"approval_token": token} if token else {})
        headers = {"Idempotency-Key": errand.mark} if keyed else {}
        path = f"/v1/conversations/{errand.conversation}/calls"

        def send(via):
            answer = self._post(via, secret or "assistant", path, body, headers, refusal)
            if answer is not None:
                errand.answers.append(answer)
            return answer

        return self._again(via, send) if retry else send(via)

    def call_mcp(self, via, errand, *, retry=False, secret=None, refusal=None):
        """Every other errand names its conversation by the application's name for it."""
        named = self._names[errand.conversation] if int(errand.mark[-1]) % 2 else errand.conversation
        params = {"name": errand.tool, "arguments": errand.arguments}
        body = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}

        def send(via):
            reply = self._post(
                via, secret or "assistant", "/mcp", body, _MCP | {"Sentinel-Conversation": named}, refusal
            )
            if reply is None:
                return None
            if "error" in reply:
                self._turned_away(str(reply["error"]), understood="so the request was refused" in str(reply["error"]))
            answer = reply["result"]["_meta"]["sentinel/call"]
            errand.answers.append(answer | {"result": reply["result"].get("structuredContent")})
            self.ledger.events.append("through MCP")
            return errand.answers[-1]

        return self._again(via, send) if retry else send(via)

    def report(self, via, errand, released):
        path, body = f"/v1/calls/{released['id']}/result", {"result": {"mark": errand.mark}}
        if self._again(via, lambda via: self._post(via, "assistant", path, body, refusal=409)):
            self.ledger.acknowledged.append(("call.finished", released["id"]))

    def approve(self, via, held, approver="ana"):
        id, body = held["approval"]["id"], {"digest": held["digest"]}
        if self._again(via, lambda via: self._post(via, approver, f"/v1/approvals/{id}/approve", body, refusal=409)):
            self.ledger.acknowledged.append(("approval.approved", (id, approver)))

    def reject(self, via, errand, held):
        id = held["approval"]["id"]
        if self._again(via, lambda via: self._post(via, "ben", f"/v1/approvals/{id}/reject", {}, refusal=409)):
            errand.barred = "its approver was told that the rejection stood"
            self.ledger.acknowledged.append(("approval.rejected", (id, "ben")))

    def grant(self, via, held, uses):
        body = {"approval": held["approval"]["id"], "uses": uses, "ttl_seconds": 3600, "scope": "agent"}
        (grant,) = self._post(via, "ana", "/v1/grants", body)["items"]
        self.ledger.acknowledged.append(("grant.created", grant["id"]))

    def create_key(self, via):
        return self._again(
            via, lambda via: self._post(via, "admin", "/v1/keys", {"name": "assistant", "role": "agent"})
        )

    def revoke_key(self, via, created):
        self._post(via, "admin", f"/v1/keys/{created['key']['id']}/revoke", None)

    def _again(self, via, send):
        until = time.monotonic() + self._patience
        for attempt in range(_TRIES):
            try:
                return send((via + attempt) % 2)
            except NoAnswer:
                if time.monotonic() > until:
                    break
                self.ledger.events.append("retried")
                time.sleep(_PAUSE_SECONDS * (1 + attempt / 10))
        raise NoAnswer

    def _post(self, via, who, path, body, headers=None, refusal=None):
        """`who` is a principal, or a key. Gives None for the `refusal` that the caller foresees."""
        url, key = self.rig.servers[via].url, self.rig.keys.get(who, who)
        if url is None:
            raise NoAnswer
        try:
            reply = self._http.post(
                url + path, json=body, headers={"Authorization": f"Bearer {key}", **(headers or {})}
            )
        except httpx2.TransportError as error:
            self._turned_away(f"{path}: {error!r}", understood=True)
        if reply.status_code == refusal:
            return None
        if not reply.is_success:
            self._turned_away(f"{path}: {reply.text}", understood=reply.status_code in (429, 503))
        return reply.json()

    def _turned_away(self, how, *, understood):
        if self.ledger.calm or not understood:
            self.ledger.broken["answered"].append(how)
        self.ledger.events.append("unanswered")
        raise NoAnswer
