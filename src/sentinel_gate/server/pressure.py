"""Bounds the requests, and their bytes, that a process holds at once. The rest get a 429, not a queue.

A request passes two checks. At the first it is only a credential that nobody has looked up yet. Once it is
authenticated it has a principal, and takes a place in the lane for its kind of work. Lanes share nothing, so long polls
cannot crowd out calls, nor agents approvers; and within a lane, nobody may hold more than they leave free.
"""

from collections import defaultdict
from collections.abc import Hashable
from time import perf_counter
from weakref import WeakValueDictionary

from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from sentinel_gate.config.settings import Settings
from sentinel_gate.doors.asgi import record_refusal
from sentinel_gate.enforce.capacity import Busy, Room
from sentinel_gate.server import metrics
from sentinel_gate.server.assembly import Runtime
from sentinel_gate.server.doors import DOORS, door_for, refusal
from sentinel_gate.store.fairness import SHARE, Share
from sentinel_gate.store.keys import KeyRole

REQUEST_HEAD = "sentinel.head"

# The lane of requests whose key is not yet checked, as the metrics call it.
_UNAUTHENTICATED = "doorstep"
_API_LANES = ("calls", "results", "waits", "people", "streams", "publishers", "public", "health")
_LANES = tuple(dict.fromkeys([*_API_LANES, *(door.lane for door in DOORS)]))
_HEALTH = "/health"
# A body up to this size is bounded by the count of requests alone, so that large ones never hold it up.
_SMALL = 16_000
_MOST_KNOWN = 10_000
# A body that takes longer than this to arrive is not decided under a configuration that was replaced meanwhile.
_ARRIVAL_SECONDS = 2
_RECORD_EVERY_SECONDS = 1


class RequestHead:
    """What is read from a request's headers before authentication sees it."""

    __slots__ = ("began", "credential", "size", "traceparent", "waiting_as")

    def __init__(self, scope: Scope) -> None:
        self.began = perf_counter()
        self.waiting_as: Share | None = None
        self.traceparent = credential = b""
        # None for a body that comes in chunks.
        self.size: int | None = 0
        for name, value in scope["headers"]:
            if name in (b"authorization", b"x-api-key", b"api-key", b"cookie"):
                credential += value
            elif name == b"content-length":
                self.size = int(value)
            elif name == b"transfer-encoding":
                self.size = None
            elif name == b"traceparent":
                self.traceparent = value
        self.credential = hash(credential)


class Pressure:
    def __init__(self) -> None:
        self._unauthenticated = Room()
        self._requests: defaultdict[str, Room] = defaultdict(Room)
        self._bytes: defaultdict[str, Room] = defaultdict(Room)
        # Credentials that authentication has let in. All others share one place: making more up must gain nothing.
        self._known: dict[int, Share] = {}
        # Of the database's connections, by principal.
        self._shares: WeakValueDictionary[str, Share] = WeakValueDictionary()
        self._strangers, self._health = Share(), Share()
        self._recorded_at = 0.0
        for lane in (_UNAUTHENTICATED, *_LANES):
            metrics.turned_away.labels(lane)

    def begin_authentication(self, scope: Scope, head: RequestHead, settings: Settings) -> bool:
        share = self._health if scope["path"] == _HEALTH else self._known.get(head.credential, self._strangers)
        if not self._unauthenticated.take(share, 1, 2 * settings.limits.max_in_flight):
            return False
        head.waiting_as = share
        SHARE.set(share)
        return True

    def end_authentication(self, head: RequestHead) -> None:
        if head.waiting_as is not None:
            self._unauthenticated.give_back(head.waiting_as, 1)
            head.waiting_as = None

    async def turn_away(
        self, scope: Scope, receive: Receive, send: Send, busy: Busy, lane: str = _UNAUTHENTICATED
    ) -> None:
        metrics.turned_away.labels(lane).inc()
        await refusal(scope, busy.status, str(busy))(scope, receive, send)
        # A record of each would be the very work that there is no room for.
        if (now := perf_counter()) - self._recorded_at > _RECORD_EVERY_SECONDS:
            self._recorded_at = now
            await record_refusal(Request(scope), busy.status, str(busy))

    def sample(self) -> None:
        metrics.in_flight.labels(_UNAUTHENTICATED).set(self._unauthenticated.used)
        for lane in _LANES:
            metrics.in_flight.labels(lane).set(self._requests[lane].used)
            metrics.bytes_in_flight.labels(lane).set(self._bytes[lane].used)

    def around(self, doors: ASGIApp) -> ASGIApp:
        """Goes behind authentication."""

        async def admitted(scope: Scope, receive: Receive, send: Send) -> None:
            head, runtime = scope[REQUEST_HEAD], scope["sentinel.runtime"]
            self.end_authentication(head)
            lane, holder = self._place(scope, head)
            room = self._requests[lane]
            if not room.take(holder, 1, runtime.config.settings.limits.max_in_flight):
                busy = Busy("too many of this caller's requests are under way")
                return await self.turn_away(scope, receive, send, busy, lane)
            body = _Body(self._bytes[lane], holder, lane, head, runtime, receive)
            try:
                if body.fits(head.size or 0):
                    await doors(scope, body.receive, send)
                else:
                    await self.turn_away(scope, receive, send, _too_many_bytes(), lane)
            finally:
                room.give_back(holder, 1)
                body.release()

        return admitted

    def _place(self, scope: Scope, head: RequestHead) -> tuple[str, Hashable]:
        key, path = scope.get("sentinel.key"), scope["path"]
        if key is None:
            return "health" if path == _HEALTH else "public", (scope.get("client") or "?")[0]
        if head.credential not in self._known:
            if len(self._known) >= _MOST_KNOWN:
                self._known.clear()
            self._known[head.credential] = self._shares.setdefault(key.name, Share())
        SHARE.set(self._known[head.credential])
        if key.role is KeyRole.AGENT:
            if path.startswith("/v1/calls/"):
                # A tool that has run must be able to report, however many new calls there are.
                return "waits" if scope["method"] == "GET" else "results", key.name
            return door.lane if (door := door_for(path)) else "calls", key.name
        if path == "/v1/events":
            return "streams", key.name
        return "publishers" if key.role is KeyRole.PUBLISHER else "people", key.name


class _Body:
    """Counts a request's bytes: all at once if it states its size, and else as they come."""

    __slots__ = ("_arrived", "_counted", "_holder", "_lane", "_receive", "_room", "_runtime", "_visit")

    def __init__(
        self, room: Room, holder: Hashable, lane: str, head: RequestHead, runtime: Runtime, receive: Receive
    ) -> None:
        self._room = room
        self._holder = holder
        self._lane = lane
        self._visit = head
        self._runtime = runtime
        self._receive = receive
        self._arrived = self._counted = 0

    def fits(self, size: int) -> bool:
        if size <= max(_SMALL, self._counted):
            return True
        settings = self._runtime.config.settings
        archive = settings.registry.max_archive_bytes if self._lane in ("publishers", "people") else 0
        if size > max(settings.limits.max_bytes, archive):
            return True  # The door refuses it for good, and a 429 would invite another try.
        self.release()
        if not self._room.take(self._holder, size, settings.limits.max_bytes_in_flight):
            return False
        self._counted = size
        return True

    def release(self) -> None:
        if self._counted:
            self._room.give_back(self._holder, self._counted)
            self._counted = 0

    async def receive(self) -> Message:
        message = await self._receive()
        if message["type"] == "http.request":
            if self._visit.size is None:
                self._arrived += len(message.get("body", b""))
                if not self.fits(self._arrived):
                    metrics.turned_away.labels(self._lane).inc()
                    raise _too_many_bytes()
            if self._runtime.waiting.ended.is_set() and perf_counter() - self._visit.began > _ARRIVAL_SECONDS:
                raise Busy("the server was reloaded or began to stop while this request was arriving", None)
        return message


def _too_many_bytes() -> Busy:
    return Busy("too many bytes of this caller's requests are under way", "limits.max_bytes_in_flight")
