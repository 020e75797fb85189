"""What the gate reads of the registry."""

import json
from dataclasses import dataclass

from sentinel_gate.kernel.canonical import Json
from sentinel_gate.store.database import Connection, one

NO_BADGE = "none"


@dataclass(frozen=True)
class Standing:
    badge: str
    # None until a run has scored it.
    score: int | None
    # An MCP server's tool definitions, by name, as it listed them when its current version was verified.
    tools: dict[str, Json] | None


async def standing(connection: Connection, agent_id: str) -> Standing | None:
    """None for an agent that was never published."""
    row = await one(connection, "SELECT badge, score, tools FROM registry_agents WHERE id = %s", (agent_id,))
    return Standing(row["badge"], row["score"], row["tools"] and json.loads(row["tools"])) if row else None
