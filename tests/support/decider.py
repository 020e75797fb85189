"""The core and the decision point together, with no database."""

from datetime import UTC, datetime
from functools import cache

import yaml

from sentinel_gate.config.tools import ToolSettings
from sentinel_gate.kernel.allowlists import Allowlists
from sentinel_gate.kernel.conversation import Conversation
from sentinel_gate.kernel.events import Attempt, Message, Provenance, Result
from sentinel_gate.kernel.facts import Call
from sentinel_gate.kernel.policy.decision import Policy, built_in
from sentinel_gate.kernel.policy.rules import read_rules
from sentinel_gate.kernel.tracing import gather
from sentinel_gate.kernel.verdicts import Outcome, Verdict

DECLARED = yaml.safe_load("""
inbox: {effect: read, trusted: ["*.date"], vouches: {"*.id": mail_id, "*.from": email}}
files: {effect: read, vouches: {"*.id": file_id}}
web: {effect: read, private: false}
clock: {effect: read, trusted: ["**"], private: false}
profile: {effect: read, trusted: ["**"]}
browse: {effect: fetch, args: {url: "to:url"}, private: false}
search: {effect: fetch, private: false}
send: {effect: write, args: {"to.*": "to:email", "attach.*.id": "ref:file_id", urgent: plain},
       trusted: ["**"], private: false}
note: {effect: write, audience: self, trusted: ["**"], private: false}
pay: {effect: critical, args: {iban: "to:iban", amount: plain}, trusted: ["**"], private: false}
erase: {effect: critical, args: {file: "to:file_id"}, trusted: ["**"], private: false}
""")
TOOLS = {name: ToolSettings(run="client", **declared).declare(name) for name, declared in DECLARED.items()}
ALLOWLISTS = Allowlists({"email": ["*@example.com"], "url": ["https://docs.example.com/*"]})
NOW = datetime(2026, 3, 7, 22, 30, tzinfo=UTC)


@cache
def policy(rule_set="default", own=""):
    return Policy([*built_in(rule_set), *read_rules("own.cedar", own)], dict.fromkeys(TOOLS), ["assistant", "other"])


class Talk:
    def __init__(self, user_says=None, rule_set="default", own=""):
        self.state = Conversation()
        self._policy = policy(rule_set, own)
        self._calls = 0
        if user_says:
            self.state.absorb(Message(Provenance.USER_INPUT, user_says))

    def reads(self, text):
        self.state.absorb(Message(Provenance.UNTRUSTED_CONTEXT, text))
        return self

    def starts(self, tool, arguments=None, approved=False):
        self._calls += 1
        verdict, trust = Verdict(Outcome.ALLOW, ()), TOOLS[tool].result
        self.state.absorb(Attempt(str(self._calls), tool, arguments or {}, "", verdict, True, approved, trust))
        return self

    def runs(self, tool, result, arguments=None, approved=False):
        self.starts(tool, arguments, approved).state.absorb(Result(str(self._calls), result))
        return self

    def facts(self, tool, arguments, agent="assistant", **known):
        return gather(Call(agent, TOOLS[tool], arguments, NOW, **known), self.state, ALLOWLISTS)

    def verdict(self, tool, arguments, **known):
        return self._policy.decide(self.facts(tool, arguments, **known))

    def objections(self, tool, arguments, **known):
        """The rules that hold or deny the call."""
        verdict = self.verdict(tool, arguments, **known)
        return [] if verdict.outcome is Outcome.ALLOW else [reason.rule for reason in verdict.reasons]
