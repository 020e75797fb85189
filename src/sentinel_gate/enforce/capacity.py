"""Back-pressure: what does not fit is refused at once, and no one caller can take all of the room."""

from collections.abc import Hashable

from sentinel_gate.config.load import Configuration
from sentinel_gate.refusals import Refusal


class Busy(Refusal):
    """Nothing was decided or run, so the same request may be sent again."""

    status = 429

    def __init__(self, what: str, setting: str | None = "limits.max_in_flight") -> None:
        super().__init__(f"{what}{f' ({setting})' if setting else ''}; nothing was run, so try again shortly")


class Room:
    """Nobody may hold more than they leave free.

    One greedy holder thus gets half, two a third each, and so on, and there is always some left for a newcomer.
    """

    def __init__(self) -> None:
        self.used = 0
        self._held: dict[Hashable, int] = {}

    def take(self, holder: Hashable, amount: int, size: int) -> bool:
        """`size` is that of the whole room, which a reload can change while places are held."""
        held, free = self._held.get(holder, 0), size - self.used - amount
        # A first place needs only to fit, and an empty room takes anything: else it could never be served.
        if self.used and free < (held + amount if held else 0):
            return False
        self._held[holder] = held + amount
        self.used += amount
        return True

    def give_back(self, holder: Hashable, amount: int) -> None:
        self.used -= amount
        if left := self._held.pop(holder) - amount:
            self._held[holder] = left


class Place:
    """One call's place in a room, for the length of a `with` block."""

    __slots__ = ("_agent", "_room")

    def __init__(self, room: Room | None, agent: str) -> None:
        self._room = room
        self._agent = agent

    def __enter__(self) -> None:
        pass

    def __exit__(self, *_: object) -> None:
        if self._room is not None:
            self._room.give_back(self._agent, 1)


class Bulkheads:
    """A room for each upstream, HTTP tool and provider, so that one that hangs holds up only the calls to itself."""

    def __init__(self) -> None:
        self._rooms: dict[tuple[str, str], Room] = {}

    def for_call(self, config: Configuration, agent: str, tool: str) -> Place:
        declared = config.settings.tools.get(tool)
        if declared is None or declared.run.by_client:
            return Place(None, agent)
        return self._take(config, agent, ("upstream", declared.run.mcp) if declared.run.mcp else ("tool", tool))

    def for_provider(self, config: Configuration, agent: str, provider: str) -> Place:
        return self._take(config, agent, ("provider", provider))

    def _take(self, config: Configuration, agent: str, behind: tuple[str, str]) -> Place:
        room = self._rooms.get(behind) or self._rooms.setdefault(behind, Room())
        # Half of the room for requests, so that an agent that has filled its share here can still call elsewhere.
        if not room.take(agent, 1, config.settings.limits.max_in_flight // 2):
            raise Busy(f"too many of this agent's calls are waiting for the {behind[0]} '{behind[1]}'")
        return Place(room, agent)
