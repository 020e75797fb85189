"""Finds the few changes to a configuration that would have saved the most prompts.

Each is made in the text of the file, and that text is loaded and replayed. So the figures are those of the diff that is
shown. Nothing is written.
"""

import hashlib
import os
from collections.abc import Collection
from dataclasses import dataclass, field
from difflib import unified_diff
from functools import reduce

from sentinel_gate.config.document import ConfigError
from sentinel_gate.config.editing import CannotEdit, edited
from sentinel_gate.config.load import Configuration, assemble
from sentinel_gate.config.variables import Variables
from sentinel_gate.enforce.scanning import Detector, Scan
from sentinel_gate.errors import SentinelError
from sentinel_gate.kernel.verdicts import Outcome
from sentinel_gate.scenarios.loosenings import ApprovedHold, Loosening, approved_hold, loosenings
from sentinel_gate.scenarios.replay import Decided, Summary, replay
from sentinel_gate.store.database import Location
from sentinel_gate.store.replay import Answer, Selection

# One approval shows no habit.
LEAST_SAVED = 2
_MOST_TRIED = 30


@dataclass(frozen=True)
class Suggestion:
    title: str
    gives_up: str
    # On top of the suggestions before it, and less any prompts that it adds.
    saved: int
    # The holds that it would lift although nobody approved them: they ran out, still wait, or were only observed.
    unanswered: int
    diff: str


@dataclass
class Report:
    conversations: int = 0
    calls: int = 0
    prompts_before: int = 0
    prompts_after: int = 0
    approved: int = 0
    # The rejected calls that each suggestion was checked against, whatever the selection.
    rejected: int = 0
    suggestions: list[Suggestion] = field(default_factory=list)
    # Changes that would have saved prompts but are not proposed, and why.
    refused: dict[str, str] = field(default_factory=dict)
    # All the suggestions as one.
    diff: str = ""
    notes: list[str] = field(default_factory=list)


@dataclass
class _Trial:
    """What one configuration makes of some conversations."""

    summary: Summary = field(default_factory=Summary)
    # By call, each with its conversation.
    held: dict[str, str] = field(default_factory=dict)
    unanswered: set[str] = field(default_factory=set)
    denied: set[str] = field(default_factory=set)
    rejected: dict[str, Outcome] = field(default_factory=dict)
    approved: list[ApprovedHold] = field(default_factory=list)


async def suggest(
    config: Configuration, location: Location, detector: Detector | None, selection: Selection, most: int
) -> Report:
    return await _Search(config, location, detector, selection).run(most)


class _Search:
    def __init__(self, config: Configuration, location: Location, detector: Detector | None, selection: Selection):
        self._config, self._location, self._selection = config, location, selection
        self._detector = detector and _Remembering(detector)
        self._report = Report()
        try:
            self._original = config.sources[config.file].decode()
        except UnicodeDecodeError:
            raise SentinelError(f"{config.file} is not UTF-8; save it as UTF-8") from None

    async def run(self, most: int) -> Report:
        report, text = self._report, self._original
        first = current = await self._try(text, self._selection)
        rejections = await self._try(text, Selection(with_rejection=True))
        for loosening in await self._ranked(first):
            if len(report.suggestions) == most:
                break
            changed = reduce(edited, loosening.edits, text)
            trial = await self._try(changed, self._selection)
            saved = current.summary.prompts_after - trial.summary.prompts_after
            lifted = current.held.keys() - trial.held.keys() - trial.denied
            unanswered = len(lifted & current.unanswered)
            if min(saved, len(lifted) - unanswered) < LEAST_SAVED:
                continue
            checked = await self._try(changed, Selection(with_rejection=True))
            if cause := _objection(rejections, checked) or _objection(current, trial):
                report.refused[loosening.title] = cause
                continue
            diff = self._diff(text, changed)
            report.suggestions.append(Suggestion(loosening.title, loosening.gives_up, saved, unanswered, diff))
            text, current = changed, trial

        report.conversations, report.calls = first.summary.conversations, first.summary.calls
        report.prompts_before, report.prompts_after = first.summary.prompts_after, current.summary.prompts_after
        report.approved, report.rejected = len(first.approved), len(rejections.rejected)
        report.diff = self._diff(self._original, text)
        report.notes += first.summary.notes
        if running := list(rejections.rejected.values()).count(Outcome.ALLOW):
            report.notes.append(f"Rejected calls that the configuration would run even as it is: {running}.")
        if self._config.settings.budgets:
            report.notes.append(
                "Budgets were counted within each conversation alone, so some of their holds are missed."
            )
        if expired := rejections.summary.expired:
            report.notes.append(f"Not checked: {expired} conversations with a rejection, whose content has expired.")
        return report

    async def _ranked(self, first: _Trial) -> list[Loosening]:
        """The most promising changes, each tried alone on the conversations that it came from. The best is first."""
        found = loosenings(self._config.settings, first.approved)
        savings: dict[Loosening, int] = {}
        for loosening, holds in sorted(found.items(), key=lambda item: -len(item[1]))[:_MOST_TRIED]:
            if len(holds) < LEAST_SAVED:
                break
            among = {hold.conversation for hold in holds}
            try:
                trial = await self._try(reduce(edited, loosening.edits, self._original), Selection(among=list(among)))
            except (CannotEdit, ConfigError) as error:
                self._report.notes.append(f"Not tried: {loosening.title}, as {error}.")
                continue
            savings[loosening] = _count_in(first.held, among) - len(trial.held)
        # Of two that save as much, the one that was drawn from fewer holds is the narrower.
        return sorted(savings, key=lambda loosening: (-savings[loosening], len(found[loosening])))

    async def _try(self, text: str, selection: Selection) -> _Trial:
        sources = {**self._config.sources, self._config.file: text.encode()}
        config = assemble(self._config.file, Variables(os.environ, required=False), sources.__getitem__)
        trial = _Trial()

        def take(decided: Decided) -> None:
            outcome = decided.verdict.outcome
            if decided.answer is Answer.REJECTED:
                trial.rejected[decided.call] = outcome
            if outcome is Outcome.DENY:
                trial.denied.add(decided.call)
            elif outcome is Outcome.HOLD and decided.facts is not None:
                trial.held[decided.call] = decided.conversation
                # What a stranger confirmed must not loosen the rules for everyone.
                trusts_user = config.settings.agents[decided.facts.call.agent].trust_user
                if decided.answer is Answer.APPROVED or (decided.answer is Answer.CONFIRMED and trusts_user):
                    trial.approved.append(approved_hold(decided, decided.facts))
                else:
                    trial.unanswered.add(decided.call)

        trial.summary = await replay(config, self._location, self._detector, None, selection, on_decision=take)
        if trial.summary.unreadable:
            raise SentinelError("stored content is altered or missing, so no change can be shown to be safe")
        return trial

    def _diff(self, before: str, after: str) -> str:
        name = str(self._config.file)
        lines = unified_diff(before.splitlines(keepends=True), after.splitlines(keepends=True), name, name, n=2)
        return "".join(line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines)


def _count_in(held: dict[str, str], conversations: Collection[str]) -> int:
    return sum(conversation in conversations for conversation in held.values())


def _objection(before: _Trial, after: _Trial) -> str | None:
    for call, outcome in after.rejected.items():
        if outcome is Outcome.ALLOW and before.rejected.get(call) is not Outcome.ALLOW:
            return f"the rejected call {call} would run"
    return next((f"the call {call} would no longer be denied" for call in sorted(before.denied - after.denied)), None)


class _Remembering:
    """Scans each text once, however often it is replayed."""

    def __init__(self, detector: Detector) -> None:
        self.name = detector.name
        self._detector = detector
        self._scans: dict[tuple[bytes, str], Scan] = {}

    def scan(self, text: str, provenance: str) -> Scan:
        key = hashlib.sha256(text.encode(errors="surrogatepass")).digest(), provenance
        if key not in self._scans:
            self._scans[key] = self._detector.scan(text, provenance)
        return self._scans[key]
