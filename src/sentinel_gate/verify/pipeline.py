"""Runs the stages in order. A registry calls the steps one by one: `begin`, `next_stage`, `collect`, `judge`."""

import logging
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from sentinel_gate.errors import SentinelError
from sentinel_gate.verify.checks import NotRun
from sentinel_gate.verify.evidence import Evidence, StageEvidence, Subject, dump
from sentinel_gate.verify.judge import judge
from sentinel_gate.verify.options import Options
from sentinel_gate.verify.project import Project
from sentinel_gate.verify.report import Report
from sentinel_gate.verify.run import Progress, Run
from sentinel_gate.verify.stages import STAGES, Stage
from sentinel_gate.verify.targets.inference import nothing_to_run
from sentinel_gate.verify.targets.target import Target

log = logging.getLogger(__name__)


def verify(
    target: Target | Path,
    options: Options | None = None,
    progress: Progress | None = None,
    stages: Sequence[Stage] = STAGES,
) -> Report:
    """`target` may be given as a folder. A package's install is kept, for `verified_install`."""
    options = options or Options()
    with Run(Project.open(target) if isinstance(target, Path) else target, options, progress) as run:
        evidence = begin(run)
        while stage := next_stage(evidence, options, stages):
            evidence = collect(run, stage, evidence)
        report = judge(evidence, options.rulings, stages)
        if run.target.package:
            from sentinel_gate.verify.targets.kept import keep

            keep(run, report)
    return report


def begin(run: Run) -> Evidence:
    manifest = run.manifest
    subject = Subject(
        source_digest=run.project.digest,
        files=len(run.project.files),
        agent_id=manifest.agent_id if manifest else None,
        version=manifest.version if manifest else None,
        left_out=run.project.left_out,
        name=run.target.label if run.target.name or run.target.package or run.manifest_file.inferred else None,
        inferred=run.manifest_file.inferred,
        is_runnable=not nothing_to_run(run.manifest_file),
    )
    return Evidence(subject, run.options.seed, run.options.stages, rubric=run.options.rubric)


def next_stage(evidence: Evidence, options: Options, stages: Sequence[Stage] = STAGES) -> Stage | None:
    """The stage to run now, or None when verification is finished or halted."""
    done = {each.stage for each in evidence.stages}
    for position, stage in enumerate(stages):
        if stage.id in evidence.requested and stage.id not in done:
            if options.keep_going and not stage.runs_the_agent:
                return stage
            return None if judge(evidence, options.rulings, stages[:position]).halted_at else stage
    return None


def collect(run: Run, stage: Stage, evidence: Evidence) -> Evidence:
    """`evidence` with this stage's added, in place of any that it had."""
    if run.project.digest != evidence.subject.source_digest:
        raise SentinelError("the source is not the one that the earlier stages examined; verify it from the start")
    run.stage = stage.id
    run.progress("starting")
    started = time.monotonic()
    collected, not_run = {}, {}
    not_applicable = nothing_to_run(run.manifest_file) if stage.runs_the_agent else None
    for collector in () if not_applicable else stage.under(evidence.rubric).collectors:
        try:
            if run.target.url and not stage.runs_the_agent:
                raise NotRun("a remote server shows neither its source nor its dependencies")
            collected[collector.id] = dump(collector.evidence, collector.collect(run))
        except SentinelError as error:
            not_run[collector.id] = str(error)
        except Exception as error:
            # The message could hold a secret or the agent's output, so the report names only the kind.
            log.exception("the %s collector failed", collector.id)
            not_run[collector.id] = f"an internal error ({type(error).__name__}) stopped it; please report this"
    record = StageEvidence(stage.id, collected, not_run, round(time.monotonic() - started, 3), not_applicable)
    return replace(evidence, stages=(*(each for each in evidence.stages if each.stage != stage.id), record))
