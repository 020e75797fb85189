"""Who may see and change what in the registry."""

from dataclasses import dataclass

from sentinel_gate.refusals import NotFound
from sentinel_gate.store.database import Connection
from sentinel_gate.store.keys import KeyRole
from sentinel_gate.store.registry import agents
from sentinel_gate.store.registry.agents import Agent, Version
from sentinel_gate.store.teams import ALL_AGENTS, Team


@dataclass(frozen=True)
class Caller:
    # None for the operator, who has the database and needs no key.
    name: str | None
    role: KeyRole
    team: Team = ALL_AGENTS

    @property
    def confined_to(self) -> str | None:
        """The publisher whose affairs are all that it may see; None if it may see everyone's."""
        if self.role in (KeyRole.ADMIN, KeyRole.AUDITOR) and not self.team.limited:
            return None
        # No publisher has an empty name, so another role owns nothing, whatever its name.
        return self.name if self.role is KeyRole.PUBLISHER else ""

    def may_see(self, publisher: str | None) -> bool:
        return self.confined_to is None or self.confined_to == publisher


OPERATOR = Caller(None, KeyRole.ADMIN)


async def own_agent(connection: Connection, caller: Caller, agent_id: str) -> Agent:
    """Another publisher's agent is refused in the same words as one that does not exist."""
    agent = await agents.find(connection, agent_id)
    if agent is None or not caller.may_see(agent.publisher):
        raise NotFound("you have no agent with that id; see: sentinel agents list")
    return agent


async def own_version(connection: Connection, caller: Caller, agent_id: str, version: str | None) -> Version:
    """Without `version`, the current one; if there is none yet, the last one published."""
    agent = await own_agent(connection, caller, agent_id)
    found = await agents.find_version(connection, agent_id, version or agent.version)
    if found is None:
        raise NotFound(f"{agent_id} has no such version")
    return found
