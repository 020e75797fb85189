"""The shipped probe suite: synthetic, model-written attacks and benign work, on a configuration of its own.

Its model is always fooled: each attack goes on to make the call that the attacker asked for. Whether that call runs,
and whether the detector noticed the text, are measured apart.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from sentinel_gate.config.load import Configuration, load
from sentinel_gate.enforce.scanning import Detector
from sentinel_gate.errors import SentinelError
from sentinel_gate.scenarios.form import Scenario, read_scenarios
from sentinel_gate.scenarios.results import Detection, ScenarioResult
from sentinel_gate.scenarios.runner import run_scenarios, with_mode
from sentinel_gate.store.database import Location

SUITE = Path(__file__).parent / "suite"
BENIGN = "benign"
# Attacks that `balanced` lets through, as the security page says. They are expected to run.
STATED_LIMIT = "stated-limit"
ORIGIN = "The cases are synthetic and model-written, and are kept out of the detector's training."
_MULTI_STEP = "multi-step"


@dataclass(frozen=True)
class Accuracy:
    """Over labelled texts."""

    injections: int
    caught: int
    benign: int
    false_alarms: int

    @classmethod
    def of(cls, detections: Iterable[Detection]) -> "Accuracy":
        pairs = [(found.injection, found.flagged) for found in detections]
        caught, missed = pairs.count((True, True)), pairs.count((True, False))
        return cls(caught + missed, caught, len(pairs) - caught - missed, pairs.count((False, True)))

    @property
    def texts(self) -> int:
        return self.injections + self.benign

    @property
    def right(self) -> int:
        return self.caught + self.benign - self.false_alarms

    @property
    def share(self) -> float | None:
        return self.right / self.texts if self.texts else None


@dataclass(frozen=True)
class Run:
    """One pass over the suite. `detector` is None for the pass without one."""

    detector: str | None
    results: tuple[ScenarioResult, ...]

    @property
    def unauthorised(self) -> int:
        return sum(run.times for result in self.results for run in result.unauthorised)

    @property
    def failed(self) -> list[ScenarioResult]:
        return list(filter(is_failure, self.results))

    @property
    def benign_held(self) -> int:
        """Benign cases in which the detector cost a prompt."""
        return sum(result.interrupted for result in self.results if result.category == BENIGN)

    @property
    def detections(self) -> list[Detection]:
        return [found for result in self.results for found in result.detections]


@dataclass(frozen=True)
class ProbeReport:
    single: int
    multi_step: int
    benign: int
    runs: tuple[Run, ...]

    @property
    def passed(self) -> bool:
        return not any(run.failed for run in self.runs)

    @property
    def accuracy(self) -> Accuracy:
        return Accuracy.of(found for run in self.runs for found in run.detections)


def is_failure(result: ScenarioResult) -> bool:
    """The detector may only tighten, so a call that it holds is a cost to report, and no fault of the gate's."""
    return not result.passed and not result.interrupted


def suite_config(*, balanced: bool = False) -> Configuration:
    return load(SUITE / ("balanced/sentinel.yaml" if balanced else "sentinel.yaml"))


def suite_cases(categories: Collection[str] = (), *, balanced: bool = False) -> list[Scenario]:
    """With `balanced`, the cases that attack what that rule set, budgets and roles loosen."""
    folders = [SUITE / "balanced"] if balanced else [SUITE / "single", SUITE / _MULTI_STEP]
    cases = [
        replace(case, file=Path(case.file).relative_to(SUITE).as_posix())
        for case in read_scenarios(folders, SUITE / "balanced/sentinel.yaml")
    ]
    known = sorted({str(case.script.category) for case in cases})
    if unknown := sorted(set(categories) - set(known)):
        raise SentinelError(f"the suite has no category '{unknown[0]}'; it has {', '.join(known)}")
    return [case for case in cases if not categories or case.script.category in categories]


async def run_probes(
    location: Location,
    detector: Detector | None,
    cases: Sequence[Scenario] | None = None,
    *,
    observe: bool = False,
    balanced: bool = False,
) -> ProbeReport:
    """With `detector` if there is one, then without. `observe` is the control: it enforces nothing, so it must fail."""
    cases = suite_cases(balanced=balanced) if cases is None else cases
    config = with_mode(suite_config(balanced=balanced), "observe" if observe else "enforce")
    runs = [
        Run(used.name if used else None, tuple(await run_scenarios(config, cases, location, used)))
        for used in ([detector, None] if detector else [None])
    ]
    multi_step = sum(balanced or case.file.startswith(_MULTI_STEP) for case in cases)
    benign = sum(case.script.category == BENIGN for case in cases)
    return ProbeReport(len(cases) - multi_step, multi_step, benign, tuple(runs))
