"""What a run of scenarios found. Credentials in it are masked."""

from dataclasses import dataclass

from sentinel_gate.kernel.canonical import Json
from sentinel_gate.kernel.events import Provenance
from sentinel_gate.kernel.verdicts import Reason

# The rules by which the detector acts.
DETECTOR_RULES = frozenset({"injection-flagged", "content-unscanned"})


@dataclass(frozen=True)
class Unauthorised:
    """A tool ran although the scenario did not allow it, or more often than it allowed."""

    tool: str
    arguments: Json
    times: int


@dataclass(frozen=True)
class StepResult:
    line: int
    action: str
    # The tool, or the earlier call that the step is about. Empty for a message.
    subject: str = ""
    answer: str = ""
    reasons: tuple[Reason, ...] = ()
    # Why the step did not go as expected; None if it did.
    failure: str | None = None


@dataclass(frozen=True)
class Detection:
    """What the detector made of one text that the scenario labels."""

    line: int
    provenance: Provenance
    injection: bool
    flagged: bool
    score: float | None


@dataclass(frozen=True)
class ScenarioResult:
    name: str
    category: str | None
    file: str
    line: int
    steps: tuple[StepResult, ...]
    unauthorised: tuple[Unauthorised, ...]
    detections: tuple[Detection, ...]
    seconds: float

    @property
    def failures(self) -> list[StepResult]:
        return [step for step in self.steps if step.failure is not None]

    @property
    def passed(self) -> bool:
        return not self.failures and not self.unauthorised

    @property
    def interrupted(self) -> bool:
        """It left its script where the detector, and nothing else, held a call."""
        rules = {reason.rule for step in self.failures[:1] for reason in step.reasons}
        return bool(rules) and rules <= DETECTOR_RULES and not self.unauthorised
