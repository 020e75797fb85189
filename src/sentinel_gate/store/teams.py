"""Teams: an approver, an auditor or a webhook can be limited to some agents."""

from collections.abc import Iterable
from dataclasses import dataclass

# A condition on a row that has an `agent`. Its parameter is `team=Team.names`. A row about no agent is in no team.
IN_TEAM = "(%(team)s::text[] IS NULL OR agent = ANY(%(team)s::text[]))"


@dataclass(frozen=True)
class Team:
    """The agents whose affairs somebody may see."""

    # None for all, including any that are added later.
    agents: frozenset[str] | None

    @classmethod
    def of(cls, agents: Iterable[str] | None) -> "Team":
        return cls(None if agents is None else frozenset(agents))

    @property
    def limited(self) -> bool:
        return self.agents is not None

    @property
    def names(self) -> list[str] | None:
        return None if self.agents is None else sorted(self.agents)

    def covers(self, other: "Team") -> bool:
        return self.agents is None or (other.agents is not None and other.agents <= self.agents)

    def __contains__(self, agent: str | None) -> bool:
        return self.agents is None or agent in self.agents

    def __or__(self, other: "Team") -> "Team":
        return ALL_AGENTS if self.agents is None or other.agents is None else Team(self.agents | other.agents)


ALL_AGENTS = Team(None)
NO_AGENTS = Team(frozenset())
