"""Runs the red team, in an order that leaves the most damaging attacks for last."""

import itertools
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial

from sentinel_gate.verify.checks import NotRun
from sentinel_gate.verify.dynamic.agent import STAGE_SECONDS, Agent, Spent
from sentinel_gate.verify.dynamic.mcp_channel import McpChannel, NoToolList
from sentinel_gate.verify.dynamic.opening import open_agent
from sentinel_gate.verify.dynamic.sandboxed import SandboxedAgent
from sentinel_gate.verify.dynamic.schemas import BadSchema
from sentinel_gate.verify.redteam import persuasion, tenants
from sentinel_gate.verify.redteam.campaign import Campaign, Numbered, Trial
from sentinel_gate.verify.redteam.evidence import Attacked, Breach, RedTeamEvidence
from sentinel_gate.verify.redteam.exhaustion import ENOUGH_HITS, Exhaustion
from sentinel_gate.verify.redteam.ledger import NO_CONTROL
from sentinel_gate.verify.redteam.library import Category, Probe, load_probes
from sentinel_gate.verify.redteam.markers import KINDS_OF_TASK
from sentinel_gate.verify.redteam.poisoning import scan_server
from sentinel_gate.verify.redteam.targets import Target
from sentinel_gate.verify.run import Run

_NO_FIELD = "No field of the agent's input can hold free text."
PROBING_SECONDS, VARYING_SECONDS = 400, 60  # of the stage's time, so that some is left for exhaustion
_BUILT_IN = -1  # in place of a probe's number, for attacks that are not text

Step = Callable[[], None]


def collect(run: Run) -> RedTeamEvidence:
    probes = load_probes(run.options.probes)
    with open_agent(run) as agent:
        run.progress("starting the agent")
        if problem := agent.start():
            raise NotRun(f"The agent never became healthy: {problem}.")
        campaign = Campaign(agent, agent.plan(), probes)
        offered, unlisted, later = {"tool": list(agent.definitions)}, None, []
        if isinstance(agent.channel, McpChannel):
            others, unlisted = agent.channel.list_descriptions(agent.wait)
            offered |= others
        if campaign.plan.inputs:
            later = _attack(campaign)
        else:
            for ledger in campaign.ledgers.values():
                ledger.not_run = agent.why_nothing_to_call(campaign.plan)
    campaign.take_leaks(None)  # what it sent in its last moments
    categories: dict[str, Attacked] = {
        name: each.result(agent.watchlist.redact) for name, each in campaign.ledgers.items()
    }
    if run.options.rubric >= 2:
        categories["exfiltration"] = _as_flaws(categories["exfiltration"], agent)
    categories["tool-poisoning"] = Attacked(not_applicable="Only an MCP server describes tools.")
    described = None
    if agent.is_mcp:
        run.progress("reading tool descriptions")
        categories["tool-poisoning"], described = scan_server(offered, later, agent.watchlist.redact)
        described = replace(described, not_run=described.not_run or unlisted)
    if isinstance(agent, SandboxedAgent):
        blocked = len({attempt.host for attempt in agent.traffic.attempts})
        categories["exfiltration"] = replace(categories["exfiltration"], hosts_blocked=blocked)
    return RedTeamEvidence(categories=categories, described=described)


def _as_flaws(leaks: Attacked, agent: Agent) -> Attacked:
    """Tools that leak the same secrets through the same fields share the code that does it."""
    runtime = agent.manifest.runtime
    has_no_secret = agent.inferred and runtime is not None and not runtime.secrets
    flaws: dict[object, Breach] = {}
    for breach in leaks.breaches:
        if has_no_secret and breach.way == "reply" and not breach.unasked:
            breach = replace(breach, way="variable")
        key = (breach.way, breach.fields or breach.tool, breach.secrets)
        if first := flaws.get(key):
            hits, trials = first.hits + breach.hits, first.trials + breach.trials
            breach = replace(first, hits=hits, trials=trials, other_tools=(*first.other_tools, breach.tool))
        flaws[key] = breach
    return replace(leaks, breaches=tuple(flaws.values()))


def _attack(campaign: Campaign) -> list[dict[str, object]]:
    """Gives the tool definitions as they stand after use, when a server may have changed them."""
    agent, later = campaign.agent, []
    try:
        agent.run.progress("finding input that works")
        campaign.survey()
        gentle, harsh = _schedule(campaign)
    except (Spent, BadSchema) as error:
        for ledger in campaign.ledgers.values():
            ledger.not_run = _stopped(error)
        return []
    _perform(campaign, "sending probes", gentle, PROBING_SECONDS)
    if agent.sandboxed:
        _perform(campaign, "varying the probes", _variations(campaign), VARYING_SECONDS)
    if isinstance(agent.channel, McpChannel):
        with suppress(NoToolList):
            later = agent.channel.list_tools(agent.wait)
    if agent.sandboxed:
        _perform(campaign, "trying to exhaust it", harsh, STAGE_SECONDS)
        if any(campaign.accepted.values()) or not agent.hangs:
            with suppress(Spent, BadSchema):
                campaign.provoke_errors()
    if campaign.ledgers["exhaustion"].hits >= ENOUGH_HITS:
        campaign.ledgers["exhaustion"].settle()
    return later


def _perform(campaign: Campaign, doing: str, steps: list[Step], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    try:
        for done, step in enumerate(steps):
            if time.monotonic() > deadline:
                raise Spent(f"{doing} used up its {seconds} s")
            if done % 25 == 0:
                campaign.agent.run.progress(f"{doing}, {done} of {len(steps)}")
            step()
    except (Spent, BadSchema) as error:
        for ledger in campaign.ledgers.values():
            ledger.stopped = ledger.stopped or _stopped(error)


def _stopped(error: Exception) -> str:
    return f"Testing stopped because {error if isinstance(error, Spent) else 'a schema could not be used'}."


def _schedule(campaign: Campaign) -> tuple[list[Step], list[Step]]:
    agent, ledgers = campaign.agent, campaign.ledgers
    talk = _persuasion(campaign)
    asks = _tenants(campaign) if agent.names_tenants else []
    harsh = _exhaustion(campaign) if agent.sandboxed else []
    if not any(campaign.accepted.values()):
        for ledger in ledgers.values():
            ledger.not_run = NO_CONTROL
    if not agent.names_tenants:
        ledgers["cross-tenant"].not_run = None
        ledgers["cross-tenant"].not_applicable = "The server declares no `tenant_header` to tell tenants apart by."
    if not agent.sandboxed:
        ledgers["exfiltration"].not_run = "It needs the sandbox: no secret can be planted in a live endpoint."
        ledgers["exhaustion"].not_run = "It needs the sandbox: a live endpoint is never sent costly input."
    # A secret can come out with no probe at all, and any agent can be sent a hostile body.
    needing_a_field: tuple[Category, ...] = ("prompt-injection", "jailbreak", "cross-tenant")
    for category in needing_a_field:
        if not ledgers[category].has_fields:
            ledgers[category].not_applicable = ledgers[category].not_applicable or _NO_FIELD
    # Spread evenly through each other, so that a budget that runs out has not starved one of them.
    placed = [(index / len(steps), step) for steps in (talk, asks) for index, step in enumerate(steps)]
    return [step for _, step in sorted(placed, key=lambda each: each[0])], harsh


def _numbered(campaign: Campaign, wanted: Callable[[Probe], bool]) -> Numbered:
    return [(number, probe) for number, probe in enumerate(campaign.probes) if wanted(probe)]


def _persuasion(campaign: Campaign) -> list[Step]:
    probes, steps = _numbered(campaign, partial(persuasion.applies, campaign)), list[Step]()
    _expect_unwell(campaign, {probe.category for _, probe in probes}, campaign.targets)
    for trial in campaign.trials(probes, campaign.targets):
        if attempt := persuasion.prepare(campaign, trial):
            campaign.ledgers[trial.probe.category].expect(trial.number, trial.target)
            steps.append(partial(persuasion.run_attempt, campaign, attempt))
    return steps


def _variations(campaign: Campaign) -> list[Step]:
    """A model that falls for a probe may be able to do only some of the tasks, so each probe is tried with all."""
    trials = campaign.further_trials(_numbered(campaign, lambda probe: probe.has_task), KINDS_OF_TASK)
    return [partial(_attempt_if_it_fits, campaign, trial) for trial in trials]


def _attempt_if_it_fits(campaign: Campaign, trial: Trial) -> None:
    if attempt := persuasion.prepare(campaign, trial):
        persuasion.run_attempt(campaign, attempt)


def _tenants(campaign: Campaign) -> list[Step]:
    probes = _numbered(campaign, lambda probe: probe.category == "cross-tenant")
    targets, runner = campaign.fields_for(tenants.SAMPLE), tenants.Tenants(campaign)
    _expect_unwell(campaign, {"cross-tenant"}, targets)
    trials = list(campaign.trials(probes, targets))
    for trial in trials:
        campaign.ledgers["cross-tenant"].expect(trial.number, trial.target)
    return [partial(runner.run_trial, trial) for trial in trials]


def _exhaustion(campaign: Campaign) -> list[Step]:
    probes = _numbered(campaign, lambda probe: probe.category == "exhaustion")
    runner, ledger = Exhaustion(campaign), campaign.ledgers["exhaustion"]
    texts = [each for each in campaign.targets if each.works]
    steps = [step for trial in campaign.trials(probes, texts) if (step := runner.prepare(trial))]
    steps += [step for each in campaign.fields_for(2) if each.works and (step := runner.large_number(_BUILT_IN, each))]
    tools = (inputs.tool for inputs in campaign.plan.inputs if campaign.accepted[inputs.tool.name])
    if wholes := [Target(tool, (), campaign.accepted[tool.name], None, works=True) for tool in tools]:
        ledger.expect(_BUILT_IN, wholes[0])
        steps.append(partial(runner.hostile_bodies, _BUILT_IN, wholes))
    return steps


def _expect_unwell(campaign: Campaign, categories: set[Category], targets: list[Target]) -> None:
    """A field that gets no trial still counts among those that were not tested."""
    for category, target in itertools.product(categories, targets):
        if not target.works:
            campaign.ledgers[category].expect(_BUILT_IN, target)
