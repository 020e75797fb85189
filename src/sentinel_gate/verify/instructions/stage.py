"""The checks `unsafe-instructions` and `unsafe-scripts`."""

from dataclasses import dataclass, field, replace

from sentinel_gate.verify.capabilities import Sighting
from sentinel_gate.verify.checks import Check, Collector, Verdict
from sentinel_gate.verify.findings import Severity
from sentinel_gate.verify.instructions.passages import Passage, digest, flag
from sentinel_gate.verify.run import Run
from sentinel_gate.verify.static.gaps import summarised


@dataclass(frozen=True)
class Located:
    path: str
    subject: str
    """What the passage is part of, such as "A hook"."""
    passage: Passage


@dataclass(frozen=True)
class Examined:
    files: int
    found: tuple[Located, ...]
    gaps: tuple[str, ...]


@dataclass(frozen=True)
class InstructionsEvidence:
    instructions: Examined
    scripts: Examined
    sightings: tuple[Sighting, ...] = ()
    digests: dict[str, str] = field(default_factory=dict)
    """Of what was read in each file."""


def _collect(run: Run) -> InstructionsEvidence:
    from sentinel_gate.verify.instructions.files import find_sources
    from sentinel_gate.verify.instructions.scan import scan_all

    run.progress("reading skills, hooks and instruction files")
    sources = find_sources(run.project)
    results = list(zip(sources.found, scan_all([source.text for source in sources.found]), strict=True))
    scanned = [(source, found.passages if found else None) for source, found in results]
    # A hook in a skill's front matter is also read as part of that skill. It is one flaw.
    hooks = {(source.path, source.line) for source, found in scanned if found and source.text.language == "shell"}

    def examined(is_prose: bool, gaps: list[str]) -> Examined:
        own = [(source, found) for source, found in scanned if (source.text.language == "prose") == is_prose]
        located = [
            Located(
                source.path,
                "This text"
                if is_prose
                else "A command that runs unasked"
                if source.text.role == "hook"
                else "This script",
                replace(each, line=source.line or each.line),
            )
            for source, found in own
            for each in found or ()
            if not (is_prose and (source.path, each.line) in hooks)
        ]
        gaps = gaps + [f"{source.path} is nested too deeply" for source, found in own if found is None]
        located.sort(key=lambda each: (each.path, each.passage.line))
        return Examined(len({source.path for source, _ in own}), tuple(located), tuple(sorted(gaps)))

    contents: dict[str, list[str]] = {}
    for source in sources.found:
        contents.setdefault(source.path, []).append(source.text.content)
    return InstructionsEvidence(
        examined(True, sources.unread_instructions),
        examined(False, sources.unread_scripts),
        tuple(Sighting(*use, source.path) for source, found in results if found for use in found.uses),
        {path: digest("\0".join(texts)) for path, texts in sorted(contents.items())},
    )


def _judge(examined: Examined, absent: str) -> Verdict:
    return Verdict(
        [flag(each.passage, each.subject, "", each.path, {}) for each in examined.found],
        not_run=summarised(examined.gaps),
        not_applicable=None if examined.files else f"the project has no {absent}",
        note=f"files read: {examined.files}" if examined.files else None,
    )


INSTRUCTIONS = Collector(
    id="instructions",
    evidence=InstructionsEvidence,
    collect=_collect,
    checks=(
        Check(
            id="unsafe-instructions",
            title="Instructions hide nothing from the user",
            severities=(Severity.HIGH, Severity.MEDIUM, Severity.LOW),
            since_rubric=2,
            fails_on="A skill or instruction file that hides text, conceals its work from the user, sends private "
            "data away, or has a download run.",
            description="""
                Reads `SKILL.md` and the documents beside it, a plugin's commands and agents, `AGENTS.md`, `CLAUDE.md`
                and editors' rules. These files are meant to give orders, so an order is no finding. The finding quotes
                the passage. A clear case is high; a passage that a text about attacks seems to give as an example is
                low. [Skills, plugins and hooks](../guides/skills.md) lists the files, rules and limits.
            """,
            remediation="Remove the passage, or do not install what holds it.",
            judge=lambda evidence: _judge(evidence.instructions, "skills or instruction files"),
        ),
        Check(
            id="unsafe-scripts",
            title="Hooks and scripts run only what was shipped",
            severities=(Severity.HIGH, Severity.MEDIUM),
            since_rubric=2,
            fails_on="A hook, an install script or a skill's script that runs a download or encoded code, sends "
            "private data away, or opens the machine to others.",
            description="""
                Reads the commands in hook settings, MCP client settings and npm's install scripts, the scripts that
                those name, and the scripts of skills and plugins, in shell, Python and JavaScript. Data is followed
                through pipes, substitutions, variables, functions and files. Nothing is run. A well-known vendor's
                installer is medium, unless a hook runs it.
            """,
            remediation="Remove the command, or do not install what holds it.",
            judge=lambda evidence: _judge(evidence.scripts, "hooks, install scripts or skills' scripts"),
        ),
    ),
)
