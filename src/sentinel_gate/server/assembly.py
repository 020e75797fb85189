"""Builds a gate from the services, once for each configuration, and takes it apart in the right order."""

import asyncio
import logging
import secrets
from collections import Counter
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from functools import cache, partial
from typing import TYPE_CHECKING

from sentinel_gate.audit import seals
from sentinel_gate.config.load import Configuration
from sentinel_gate.enforce.capacity import Bulkheads
from sentinel_gate.enforce.catalog import SIGN_IN_REQUIRED, Catalog
from sentinel_gate.enforce.conversations import Conversations
from sentinel_gate.enforce.enforcement import Enforcement
from sentinel_gate.enforce.gate import Gate
from sentinel_gate.enforce.identity import Identities
from sentinel_gate.enforce.intake import Intake
from sentinel_gate.enforce.outcomes import Outcomes
from sentinel_gate.enforce.recording import DecisionRecorder
from sentinel_gate.enforce.scanning import Detector, Scanner
from sentinel_gate.enforce.snapshot import SnapshotLoader
from sentinel_gate.enforce.waiting import Waiting
from sentinel_gate.kernel.verdicts import Verdict
from sentinel_gate.refusals import Unavailable
from sentinel_gate.review.confirmations import Confirmations
from sentinel_gate.review.decisions import Review
from sentinel_gate.review.ledger import Ledger
from sentinel_gate.server.housekeeping import SERVER_STOPPED, Housekeeping
from sentinel_gate.server.loaded import record_loaded
from sentinel_gate.server.services import Services, open_services
from sentinel_gate.store import calls, watch
from sentinel_gate.store.batches import Batches
from sentinel_gate.store.database import Location, connect
from sentinel_gate.store.oauth import OAuthValues
from sentinel_gate.upstreams.links import Links

if TYPE_CHECKING:
    from sentinel_gate.upstreams.accounts import Accounts

log = logging.getLogger(__name__)

_START_SECONDS = 10
_SHUTDOWN_SECONDS = 5


@dataclass(frozen=True)
class Runtime(Services):
    """The services with all that is built on them for one configuration."""

    gate: Gate
    review: Review
    confirmations: Confirmations
    links: Links
    scanner: Scanner
    detector: Detector | None
    waiting: Waiting
    bulkheads: Bulkheads


class Assembler:
    """Builds one process's runtimes. They share whatever the configuration has no say in, such as the cache."""

    def __init__(
        self, services: Services, stack: AsyncExitStack, loader: type[SnapshotLoader] = SnapshotLoader
    ) -> None:
        self._services = services
        self._stack = stack
        self._loader = loader
        # The heartbeat reports this id, so that other servers can tell that this one's calls are still running.
        self._server = secrets.randbits(31)
        self._batches = Batches(services.database)
        stack.push_async_callback(self._batches.close)
        self._conversations = Conversations(services.database, services.keyring, self._batches, services.observer)
        self._bulkheads = Bulkheads()
        self._scanners: Counter[Scanner] = Counter()
        self._in_force: Runtime | None = None
        self._housekeeping: Housekeeping | None = None

    @asynccontextmanager
    async def open(
        self, config: Configuration, detector: Detector | None, closing_seconds: float = _SHUTDOWN_SECONDS
    ) -> AsyncIterator[Runtime]:
        """At the end, calls that are under way get `closing_seconds` to finish."""
        # The runtime in force gets no local name: this frame lasts, and would keep it and its model in memory.
        services = self._services.reconfigured(config)
        async with AsyncExitStack() as stack:
            accounts = cache(partial(_accounts, services))
            links = Links(config, services.redactor, self._in_force.links if self._in_force else None, accounts)
            stack.push_async_callback(links.close)
            scanner = await stack.enter_async_context(self._using(self._scanner(services, detector)))
            runtime = self._build(services, links, accounts, scanner, detector)
            stack.push_async_callback(runtime.gate.enforcement.close, closing_seconds)
            yield runtime

    def _build(
        self,
        services: Services,
        links: Links,
        accounts: Callable[[], "Accounts"],
        scanner: Scanner,
        detector: Detector | None,
    ) -> Runtime:
        config, database, keyring, audit = services.config, services.database, services.keyring, services.audit
        conversations, urls, waiting = self._conversations, services.urls, Waiting(database)
        catalog = Catalog(config, database, keyring, audit, links)
        intake = Intake(config, database, keyring, audit, conversations, scanner)
        outcomes = Outcomes(database, keyring, audit, conversations, scanner, waiting)
        identities = Identities(keyring, urls.base)
        enforcement = Enforcement(
            config,
            keyring,
            conversations,
            partial(self._loader, config, keyring, catalog, scanner),
            DecisionRecorder(config, keyring, audit, urls, self._server),
            links,
            intake,
            outcomes,
            services.redactor,
            self._bulkheads,
            services.observer,
            identities,
        )
        ledger = Ledger(keyring, audit, urls)
        return Runtime(
            *(config, database, keyring, services.redactor, services.observer, services.listening_on),
            gate=Gate(config, urls, intake, enforcement, outcomes, catalog, audit, accounts, identities),
            review=Review(config, database, ledger, intake),
            confirmations=Confirmations(config, database, ledger),
            links=links,
            scanner=scanner,
            detector=detector,
            waiting=waiting,
            bulkheads=self._bulkheads,
        )

    async def put_in_force(self, runtime: Runtime, trigger: str) -> None:
        """If the change cannot be recorded, this raises, and the runtime that was in force stays so."""
        await record_loaded(runtime, trigger, by="server", detector=runtime.detector.name if runtime.detector else None)
        following = (runtime, runtime.gate.outcomes, runtime.links)
        if self._housekeeping is None:
            own = await connect(runtime.database.location.url)
            self._stack.push_async_callback(own.close)
            self._housekeeping = Housekeeping(*following, self._server, own, await seals.kept_file(own))
            await self._housekeeping.start()
            self._stack.push_async_callback(self._housekeeping.stop)
            self._stack.push_async_callback(self._give_up_calls)
        self._housekeeping.follow(*following)
        self._in_force = runtime

    async def _give_up_calls(self) -> None:
        """Marks the calls that shutdown cut short as unknown. Another server would, but there may be none for long."""
        runtime = self._in_force
        assert runtime is not None
        with suppress(Unavailable, TimeoutError):
            async with asyncio.timeout(_SHUTDOWN_SECONDS):
                async with runtime.database.connection() as connection:
                    cut = [await calls.get(connection, id) for id in await watch.running_on(connection, self._server)]
                for call in filter(None, cut):
                    await runtime.gate.outcomes.give_up(call.agent, call.conversation, call.id, SERVER_STOPPED)

    def _scanner(self, services: Services, detector: Detector | None) -> Scanner:
        """The scanner in force is kept, with its scans under way, if the new configuration would make the same."""
        earlier, detection = self._in_force, services.config.settings.detection
        if earlier and earlier.detector is detector and earlier.config.settings.detection == detection:
            return earlier.scanner
        return Scanner(
            detection,
            detector,
            services.database,
            services.keyring,
            self._batches,
            services.redactor,
            services.observer,
        )

    @asynccontextmanager
    async def _using(self, scanner: Scanner) -> AsyncIterator[Scanner]:
        self._scanners[scanner] += 1
        try:
            yield scanner
        finally:
            self._scanners -= Counter([scanner])
            if scanner not in self._scanners:
                await scanner.close()


def _accounts(services: Services) -> "Accounts":
    from sentinel_gate.upstreams.accounts import Accounts

    values = OAuthValues(services.database, services.keyring)
    return Accounts(services.config.settings, services.urls, values, services.audit)


@asynccontextmanager
async def open_runtime(
    config: Configuration, location: Location, detector: Detector | None, loader: type[SnapshotLoader] = SnapshotLoader
) -> AsyncIterator[Runtime]:
    """A gate with no doors, for one configuration. With no `detector`, rule 7 does not apply."""
    async with open_services(config, location) as services, AsyncExitStack() as stack:
        assembler = Assembler(services, stack, loader)
        async with assembler.open(config, detector) as runtime:
            await assembler.put_in_force(runtime, "start")
            await connect_upstreams(runtime.gate)
            yield runtime


async def connect_upstreams(gate: Gate) -> None:
    """An upstream that is slow or down is reported, and does not keep the other tools from working."""
    found = (await gate.catalog.survey(gate.config.tools, _START_SECONDS)).values()
    reasons = (now.reasons[0] for now in found if isinstance(now, Verdict))
    for message in dict.fromkeys(reason.message for reason in reasons if reason.rule != SIGN_IN_REQUIRED):
        log.warning("some calls will be denied: %s", message)
