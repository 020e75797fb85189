"""Reads the badge of an agent or upstream that is tied to the registry. Nothing is cached, so a loss tells at once."""

from sentinel_gate.config.tools import Tied
from sentinel_gate.kernel.badges import Badge
from sentinel_gate.kernel.verdicts import Verdict, denial
from sentinel_gate.store.database import Connection
from sentinel_gate.store.registry.standing import standing


async def badge_of(connection: Connection, tied: Tied | None) -> tuple[Badge, Verdict | None]:
    """The badge, and the denial if it falls short of `min_badge`."""
    if tied is None or tied.registry is None:
        return Badge(), None
    found = await standing(connection, tied.registry)
    badge = Badge(found.badge, found.score or 0) if found else Badge()
    if badge.at_least(tied.min_badge):
        return badge, None
    has = "was never published" if found is None else "holds no badge" if badge.name == "none" else f"is {badge.name}"
    message = f"The registry's '{tied.registry}' must hold the badge {tied.min_badge} or better, and it {has}."
    return badge, denial("badge-required", message)
