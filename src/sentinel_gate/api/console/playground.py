"""The playground: scenarios or the probe suite, played on a throw-away gate in a process of its own."""

import asyncio
import json
import os
import secrets
import sys
from base64 import b64encode
from contextlib import suppress
from subprocess import DEVNULL, PIPE
from typing import Any

from pydantic import BaseModel, Field
from starlette.requests import Request

from sentinel_gate.api.dependencies import database_of, waiting_of
from sentinel_gate.config.load import Configuration
from sentinel_gate.doors.asgi import gate_of, key_of
from sentinel_gate.doors.http.routing import OVERSEER, Body, router
from sentinel_gate.enforce.catalog import badge_of
from sentinel_gate.enforce.gate import Gate
from sentinel_gate.kernel.canonical import Json
from sentinel_gate.kernel.events import Provenance
from sentinel_gate.kernel.verdicts import Reason, Verdict
from sentinel_gate.refusals import Conflict, Refusal
from sentinel_gate.store.audit import Record
from sentinel_gate.store.database import Database

routes = router("playground")

# Named, not imported: it builds a whole gate of its own, so it stands above the server.
_PLAYER = "sentinel_gate.scenarios.playground"
_LONGEST_YAML = 100_000
_LONGEST_SECONDS = 120
_TIDY_SECONDS = 10
_LISTING_SECONDS = 10


class Unplayable(Refusal):
    status = 503


class Probes(Body):
    detector: bool = Field(True, description="Use the detector, if this deployment has it on.")


class Scenarios(Probes):
    yaml: str = Field(max_length=_LONGEST_YAML, description="As a file for `sentinel policy test` holds it.")


class PlayedStep(BaseModel):
    line: int
    action: str
    subject: str
    answer: str
    reasons: list[Reason]
    failure: str | None = Field(description="Why it did not go as expected.")


class UnauthorisedRun(BaseModel):
    """A call got through to its stand-in although the scenario did not allow it."""

    tool: str
    arguments: Any
    times: int


class LabelledText(BaseModel):
    line: int
    provenance: Provenance
    injection: bool
    flagged: bool
    score: float | None


class PlayedScenario(BaseModel):
    name: str
    category: str | None
    line: int
    passed: bool
    held_by_detector: bool = Field(description="It left its script where the detector alone held a call.")
    steps: list[PlayedStep]
    unauthorised: list[UnauthorisedRun]
    detections: list[LabelledText]


class DetectorAccuracy(BaseModel):
    injections: int
    caught: int
    benign: int
    false_alarms: int


class Rehearsal(BaseModel):
    passed: bool
    detector: str | None
    seconds: float
    notes: list[str] = Field(description="How the run differed from the deployment.")
    unauthorised: int
    accuracy: DetectorAccuracy | None = Field(description="Over the texts that the scenarios label, if any.")
    results: list[PlayedScenario]


@routes.post("/playground/scenarios", openapi_extra=OVERSEER)
async def play_scenarios(body: Scenarios, request: Request) -> Rehearsal:
    """Against the rules, MCP schemas, suspensions and badges in force, with no grants and unspent budgets.

    No real tool runs, and no call or approval reaches the trail or the queue.
    """
    return await _rehearse(request, body.yaml, body.detector)


@routes.post("/playground/probes", openapi_extra=OVERSEER)
async def play_probes(body: Probes, request: Request) -> Rehearsal:
    """The suite of `sentinel probe`, on its own configuration, with this deployment's detector."""
    return await _rehearse(request, None, body.detector)


async def _rehearse(request: Request, yaml: str | None, detector: bool) -> Rehearsal:
    turn: asyncio.Lock = request.app.state.playground
    if turn.locked():
        raise Conflict("the playground takes one run at a time, and another is under way; try again shortly")
    async with turn:
        detail = {"played": "probes" if yaml is None else "scenarios"}
        await gate_of(request).audit.record_alone(Record("playground.used", key_of(request).name, detail=detail))
        live = None if yaml is None else await _live_state(gate_of(request), database_of(request))
        answer = await _play(request, _order(gate_of(request).config, database_of(request), yaml, detector, live))
    if "fault" in answer:
        raise (Refusal if answer["in_scenario"] else Unplayable)(answer["fault"])
    return Rehearsal(**answer)


async def _live_state(gate: Gate, database: Database) -> Json:
    """What decides a call besides the configuration: each MCP tool as its server offers it now, and the badges."""
    config = gate.config
    offered = await gate.catalog.survey(
        [name for name, tool in config.settings.tools.items() if tool.run.mcp], _LISTING_SECONDS
    )
    denied = {tool: found.reasons[0] for tool, found in offered.items() if isinstance(found, Verdict)}
    entries = {each.entry for each in (*config.rules.agent_badges.values(), *config.rules.upstream_badges.values())}
    async with database.connection() as connection:
        badges = {entry: await badge_of(connection, entry) for entry in entries}
    return {
        "schemas": {
            tool: found.offered["inputSchema"] for tool, found in offered.items() if not isinstance(found, Verdict)
        },
        "denials": {tool: vars(reason) for tool, reason in denied.items()},
        "badges": {entry: badge and vars(badge) for entry, badge in badges.items()},
    }


def _order(config: Configuration, database: Database, yaml: str | None, detector: bool, live: Json) -> bytes:
    # The files as they were loaded, which is what is in force, whatever they hold now.
    sources = {str(file): b64encode(content).decode() for file, content in config.sources.items()}
    order = {"file": str(config.file), "sources": sources, "yaml": yaml, "detector": detector, "live": live}
    return json.dumps({**order, "database": database.location.url}).encode() + b"\n"


async def _play(request: Request, order: bytes) -> Json:
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-m", _PLAYER),
        stdin=PIPE,
        stdout=PIPE,
        stderr=DEVNULL,
        # With a key of its own, nothing that it signs or seals can pass for the deployment's.
        env=os.environ | {"SENTINEL_SECRET_KEY": secrets.token_hex(32)},
        start_new_session=True,
    )
    assert process.stdin is not None and process.stdout is not None
    process.stdin.write(order)
    printed = asyncio.create_task(process.stdout.read())
    # The body has been read, so all that can still come is the news that the browser has gone.
    stops = [
        asyncio.ensure_future(request.receive()),
        asyncio.ensure_future(waiting_of(request).ended.wait()),
    ]
    try:
        done, _ = await asyncio.wait([printed, *stops], timeout=_LONGEST_SECONDS, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for stop in stops:
            stop.cancel()
        # That tells it to drop its schema and end.
        process.stdin.close()
        await asyncio.wait([printed], timeout=_TIDY_SECONDS)
        if not printed.done():
            with suppress(ProcessLookupError):
                process.kill()
    status = await process.wait()
    if not done:
        raise Refusal(f"the run was stopped at its limit of {_LONGEST_SECONDS} s; use: sentinel policy test")
    if printed not in done:
        raise Unplayable("the run was stopped, as the server is stopping or has a new configuration; try again")
    if status:
        raise Unplayable(f"the playground's process ended with status {status}; try: sentinel policy test")
    return json.loads(printed.result())
