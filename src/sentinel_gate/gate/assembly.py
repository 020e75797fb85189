"""Puts the gate together, and takes it apart in the right order."""

import asyncio
import logging
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass

from sentinel_gate.audit import seals
from sentinel_gate.config.load import Configuration
from sentinel_gate.enforce.catalog import Catalog
from sentinel_gate.enforce.conversations import Conversations
from sentinel_gate.enforce.enforcement import Enforcement
from sentinel_gate.enforce.intake import Intake
from sentinel_gate.enforce.outcomes import Outcomes
from sentinel_gate.enforce.parts import Parts, open_parts
from sentinel_gate.enforce.scanning import Detector, Scanner
from sentinel_gate.gate.housekeeping import SERVER_STOPPED, Housekeeping
from sentinel_gate.gate.loaded import record_loaded
from sentinel_gate.kernel.verdicts import Verdict
from sentinel_gate.review.decisions import Review
from sentinel_gate.store import calls, watch
from sentinel_gate.store.batches import Batches
from sentinel_gate.store.database import Location, Unavailable, connect
from sentinel_gate.upstreams.links import Links

log = logging.getLogger(__name__)

_START_SECONDS = 10
_SHUTDOWN_SECONDS = 5


@dataclass(frozen=True)
class Gate:
    """What a door may use. Its configuration never changes: a reload makes another gate."""

    parts: Parts
    intake: Intake
    enforcement: Enforcement
    outcomes: Outcomes
    review: Review
    catalog: Catalog
    links: Links
    scanner: Scanner
    detector: Detector | None


class Gates:
    """Makes one process's gates, which share all that the configuration has no say in."""

    def __init__(self, parts: Parts, stack: AsyncExitStack) -> None:
        self.parts = parts
        self._stack = stack
        self._batches = Batches(parts.database)
        stack.push_async_callback(self._batches.close)
        self._locks = Conversations(parts, self._batches)
        self._scanners: Counter[Scanner] = Counter()
        self._in_force: Gate | None = None
        self._housekeeping: Housekeeping | None = None

    @asynccontextmanager
    async def open(
        self, config: Configuration, detector: Detector | None, patience: float = _SHUTDOWN_SECONDS
    ) -> AsyncIterator[Gate]:
        """At the end, calls under way get `patience` seconds."""
        # No name for the gate in force: this frame lasts, and would keep that gate and its model in memory.
        parts, locks = self.parts.under(config), self._locks
        async with AsyncExitStack() as stack:
            links = Links(config, parts.redactor, self._in_force.links if self._in_force else None)
            stack.push_async_callback(links.close)
            scanner = await stack.enter_async_context(self._using(self._scanner(parts, detector)))
            catalog = Catalog(parts, links)
            intake, outcomes = Intake(parts, locks, scanner), Outcomes(parts, locks, scanner)
            enforcement = Enforcement(parts, locks, catalog, scanner, intake, outcomes, links)
            stack.push_async_callback(enforcement.close, patience)
            if self._in_force:
                # Housekeeping shows one number to be alive. A call under another would be taken for an orphan.
                enforcement.server = self._in_force.enforcement.server
            yield Gate(parts, intake, enforcement, outcomes, Review(parts, locks), catalog, links, scanner, detector)

    async def put_in_force(self, gate: Gate, trigger: str) -> None:
        """No record, no change."""
        await record_loaded(gate.parts, trigger, by="server", detector=gate.detector.name if gate.detector else None)
        if self._housekeeping is None:
            own = await connect(self.parts.database.location.url)
            self._stack.push_async_callback(own.close)
            server, checkpoints = gate.enforcement.server, await seals.kept_file(own)
            self._housekeeping = Housekeeping(gate.parts, gate.outcomes, gate.links, server, own, checkpoints)
            await self._housekeeping.start()
            self._stack.push_async_callback(self._housekeeping.stop)
            self._stack.push_async_callback(self._give_up_calls)
        self._housekeeping.follow(gate.parts, gate.outcomes, gate.links)
        self._in_force = gate

    async def _give_up_calls(self) -> None:
        """Those that were cut short by the end. Another server would see to them, but there may be none for long."""
        gate = self._in_force
        assert gate is not None
        with suppress(Unavailable, TimeoutError):
            async with asyncio.timeout(_SHUTDOWN_SECONDS):
                async with self.parts.database.connection() as connection:
                    running = await watch.running_on(connection, gate.enforcement.server)
                    cut = [await calls.get(connection, id) for id in running]
                for call in filter(None, cut):
                    await gate.outcomes.give_up(call.agent, call.conversation, call.id, SERVER_STOPPED)

    def _scanner(self, parts: Parts, detector: Detector | None) -> Scanner:
        """The one in force, with its scans under way, if it would do the same."""
        earlier, detection = self._in_force, parts.config.settings.detection
        if earlier and earlier.detector is detector and earlier.parts.config.settings.detection == detection:
            return earlier.scanner
        return Scanner(parts, self._batches, detector)

    @asynccontextmanager
    async def _using(self, scanner: Scanner) -> AsyncIterator[Scanner]:
        self._scanners[scanner] += 1
        try:
            yield scanner
        finally:
            self._scanners -= Counter([scanner])
            if scanner not in self._scanners:
                await scanner.close()


@asynccontextmanager
async def open_gates(parts: Parts) -> AsyncIterator[Gates]:
    async with AsyncExitStack() as stack:
        yield Gates(parts, stack)


@asynccontextmanager
async def open_gate(
    config: Configuration, location: Location, detector: Detector | None, url: str = ""
) -> AsyncIterator[Gate]:
    """For one configuration. With no `detector`, rule 7 does not apply and no content counts as scanned."""
    async with (
        open_parts(config, location, url) as parts,
        open_gates(parts) as gates,
        gates.open(config, detector) as gate,
    ):
        await gates.put_in_force(gate, "start")
        await connect_upstreams(gate)
        yield gate


async def connect_upstreams(gate: Gate) -> None:
    """One that is slow or down is reported, and does not keep the other tools from working."""
    found = (await gate.catalog.survey(gate.parts.config.tools, _START_SECONDS)).values()
    for message in dict.fromkeys(now.reasons[0].message for now in found if isinstance(now, Verdict)):
        log.warning("some calls will be denied: %s", message)
