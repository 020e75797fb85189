"""A change to an agent's score or badge, as the audit trail and the webhooks are told of it."""

from dataclasses import dataclass

from sentinel_gate.kernel.canonical import Json
from sentinel_gate.store.registry.agents import Agent
from sentinel_gate.store.registry.runs import Trigger
from sentinel_gate.store.registry.standing import NO_BADGE


@dataclass(frozen=True)
class ScoreChange:
    before: Agent
    version: str | None
    score: int | None
    badge: str
    badge_reason: str | None
    trigger: Trigger
    # None when a badge is withdrawn ahead of the run that scores the agent again.
    run: str | None

    @property
    def data(self) -> dict[str, Json]:
        return {
            "agent_id": self.before.agent_id,
            "version": self.version,
            "score": self.score,
            "badge": self.badge,
            "badge_reason": self.badge_reason,
            "listed": self.badge != NO_BADGE,
            "previous_score": self.before.score,
            "previous_badge": self.before.badge,
            "trigger": self.trigger,
            "run": self.run,
        }
