"""A whole configuration and one conversation, decided with no database and no detector."""

from datetime import UTC, datetime
from pathlib import Path
from textwrap import dedent

from sentinel_gate.config.load import assemble
from sentinel_gate.config.variables import Variables
from sentinel_gate.kernel.conversation import Conversation
from sentinel_gate.kernel.decide import Definition, Snapshot, ToolCall, as_run, decide
from sentinel_gate.kernel.events import Attempt, Message, Provenance, Result
from sentinel_gate.kernel.verdicts import Outcome
from sentinel_gate.kernel.workspaces import Workplace


def configuration(text):
    return assemble(Path("/srv/gate/sentinel.yaml"), Variables({}, required=False), lambda _: dedent(text).encode())


class Chat:
    def __init__(self, config, user_says="", *, tainted=True):
        self.rules, self.state, self.spent = config.rules, Conversation(), {}
        self.state.absorb(Message(Provenance.USER_INPUT, user_says))
        if tainted:
            self.state.absorb(Message(Provenance.UNTRUSTED_CONTEXT, "A private mail", private=True))

    def decide(self, tool, arguments):
        snapshot = Snapshot(datetime.now(UTC), self.state, None, Definition(), place=Workplace(home="/home/ann"))
        snapshot.spent = self.spent
        decision = decide(self.rules, snapshot, ToolCall("assistant", tool, arguments))
        assert decision.error is None
        return decision

    def objections(self, tool, /, **arguments):
        """The rules that hold or deny the call."""
        verdict = self.decide(tool, arguments).verdict
        return [] if verdict.outcome is Outcome.ALLOW else [reason.rule for reason in verdict.reasons]

    def runs(self, tool, arguments, result):
        """If the call is held, a person approves it."""
        decision, id = self.decide(tool, arguments), str(self.state.runs.total())
        attempt = Attempt(id, tool, arguments, id, decision.verdict)
        self.state.absorb(as_run(attempt, decision, approved=not decision.runs))
        self.state.absorb(Result(id, result))
        return self
