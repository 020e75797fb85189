"""What changed from one JSON report to another. A report from before capabilities were listed can be compared too."""

from collections.abc import Iterator, Mapping
from typing import Any, Literal

from pydantic import BaseModel, Field

from sentinel_gate.kernel.tools import Effect
from sentinel_gate.verify.capabilities import KINDS

Subject = Literal["tool", "description", "host", "file", "secret", "program", "instructions", "dependency", "finding"]


class ReportChange(BaseModel):
    kind: Subject
    name: str
    change: Literal["added", "removed", "changed"]
    before: str | None
    after: str | None
    gain: bool = Field(description="Whether the new version can do something that the earlier one could not.")


class Changes(BaseModel):
    against: str = Field(description="The earlier version.")
    previous_score: int
    previous_badge: str
    changes: list[ReportChange] = Field(description="Gains come first.")
    not_compared: list[str] = Field(description="Why there may be changes that are not listed.")
    complete: bool = Field(description="False if a capability may have been gained that is not listed.")

    @property
    def gains(self) -> list[ReportChange]:
        return [each for each in self.changes if each.gain]


class ReportTool(BaseModel):
    name: str
    effect: Effect
    description: str
    parameters: dict[str, str] = Field(description="Each one's description.")
    digest: str


class ReportCapability(BaseModel):
    name: str
    seen: list[str]


class ReportCapabilities(BaseModel):
    tools: list[ReportTool] | None = Field(description="Null if they could not be listed.")
    hosts: list[ReportCapability]
    files: list[ReportCapability]
    secrets: list[ReportCapability]
    programs: list[ReportCapability]
    instructions: str = Field(description="What an MCP server tells the model about itself.")
    agent_files: dict[str, str] = Field(description="The digest of each skill, hook and instruction file.")
    unexamined: list[str] = Field(description="Why it may be able to do more than is listed.")


class _Finding(BaseModel):
    id: str
    check: str
    severity: str
    message: str


class _Check(BaseModel):
    id: str
    outcome: str


class _Stage(BaseModel):
    checks: list[_Check]


class Compared(BaseModel):
    """The parts of a JSON report that are compared."""

    rubric: int
    agent_id: str | None
    version: str | None
    target: str | None = None
    score: int
    badge: str
    stages: list[_Stage]
    findings: list[_Finding]
    accepted: list[_Finding]
    capabilities: ReportCapabilities | None = None
    dependencies: dict[str, list[str]] | None = None


def compare(old: Compared, new: Compared) -> Changes:
    changes: list[ReportChange] = []
    gaps = []
    if old.capabilities and new.capabilities:
        changes += _capability_changes(old.capabilities, new.capabilities)
        gaps += [f"in the new version, {why}" for why in new.capabilities.unexamined]
        earlier = [f"in the earlier version, {why}" for why in old.capabilities.unexamined]
    else:
        gaps, earlier = ["one of the reports is from a release that did not list capabilities"], []
    # What the earlier report missed shows as a gain, so only the new report's gaps can hide one.
    complete = not gaps
    if old.dependencies is None or new.dependencies is None:
        earlier.append("one of the reports does not list dependencies")
    else:
        before, after = (
            {name: ", ".join(each) for name, each in side.items()} for side in (old.dependencies, new.dependencies)
        )
        changes += _differences("dependency", before, after)
    changes += _finding_changes(old, new)
    if old.rubric != new.rubric:
        earlier.append(f"the earlier score and findings are by rubric {old.rubric}")
    return Changes(
        against=old.target or " ".join(filter(None, (old.agent_id, old.version))) or "the earlier report",
        previous_score=old.score,
        previous_badge=old.badge,
        changes=sorted(changes, key=lambda each: not each.gain),
        not_compared=gaps + earlier,
        complete=complete,
    )


def _capability_changes(old: ReportCapabilities, new: ReportCapabilities) -> Iterator[ReportChange]:
    if new.tools is not None:
        yield from _tool_changes({tool.name: tool for tool in old.tools or ()}, {tool.name: tool for tool in new.tools})
    if new.tools is not None and old.tools is not None:
        said = [{"the server's instructions": side.instructions} if side.instructions else {} for side in (old, new)]
        yield from _differences("description", *said)
    for kind in KINDS:
        before, after = ({each.name: ", ".join(each.seen) for each in getattr(side, f"{kind}s")} for side in (old, new))
        # Where a use was seen moves with every edit, so that alone is no change.
        for each in _differences(kind, before, after):
            if each.change != "changed":
                yield each.model_copy(update={"gain": each.change == "added"})
    for each in _differences("instructions", old.agent_files, new.agent_files):
        yield each.model_copy(update={"before": None, "after": None})


def _tool_changes(old: Mapping[str, ReportTool], new: Mapping[str, ReportTool]) -> Iterator[ReportChange]:
    ranks = [effect.value for effect in Effect]
    before, after = ({name: tool.effect.value for name, tool in side.items()} for side in (old, new))
    for each in _differences("tool", before, after):
        gain = each.after is not None and (each.before is None or ranks.index(each.after) > ranks.index(each.before))
        yield each.model_copy(update={"gain": gain})
    for name in sorted(old.keys() & new.keys()):
        reworded = list(_differences("description", _texts(old[name]), _texts(new[name])))
        yield from reworded
        if not reworded and old[name].digest != new[name].digest:
            what = f"{name}, in its schema or annotations"
            yield ReportChange(kind="description", name=what, change="changed", before=None, after=None, gain=False)


def _texts(tool: ReportTool) -> dict[str, str]:
    parameters = {f"{tool.name}, parameter {name}": text for name, text in tool.parameters.items()}
    return {tool.name: tool.description} | parameters


def _finding_changes(old: Compared, new: Compared) -> Iterator[ReportChange]:
    """A finding whose check did not run this time has not gone away."""
    not_run = {check.id for stage in new.stages for check in stage.checks if check.outcome == "not_run"}
    known = [{each.id: each for each in (*side.findings, *side.accepted)} for side in (old, new)]
    for each in new.findings:
        if (earlier := known[0].get(each.id)) is None or earlier.severity != each.severity:
            yield _change("finding", each.check, _worded(earlier) if earlier else None, _worded(each))
    for each in old.findings:
        if each.id not in known[1] and each.check not in not_run:
            yield _change("finding", each.check, _worded(each), None)


def _worded(finding: _Finding) -> str:
    return f"{finding.severity}: {finding.message}"


def _differences(kind: Subject, old: Mapping[str, str], new: Mapping[str, str]) -> Iterator[ReportChange]:
    for name in sorted(old.keys() | new.keys()):
        if old.get(name) != new.get(name):
            yield _change(kind, name, old.get(name), new.get(name))


def _change(kind: Subject, name: str, before: str | None, after: str | None) -> ReportChange:
    change: Any = "added" if before is None else "removed" if after is None else "changed"
    return ReportChange(kind=kind, name=name, change=change, before=before, after=after, gain=False)
