"""The stages, in order, and what each is made of."""

from dataclasses import dataclass, replace
from typing import Any

from sentinel_gate.verify.checks import Check, Collector
from sentinel_gate.verify.dynamic import stage as dynamic
from sentinel_gate.verify.redteam import stage as redteam
from sentinel_gate.verify.static import stage as static
from sentinel_gate.verify.supply import stage as supply


@dataclass(frozen=True)
class Stage:
    id: str
    title: str
    collectors: tuple[Collector[Any], ...]
    runs_the_agent: bool = False

    @property
    def checks(self) -> tuple[Check[Any], ...]:
        return tuple(check for collector in self.collectors for check in collector.checks)

    def under(self, rubric: int) -> "Stage":
        """This stage with only the checks that the rubric counts, and the collectors that those need."""
        collectors = (
            replace(collector, checks=tuple(check for check in collector.checks if check.counts_under(rubric)))
            for collector in self.collectors
        )
        return replace(self, collectors=tuple(collector for collector in collectors if collector.checks))


STAGES = (
    Stage(
        "static", "Static analysis", (*static.SOURCE_COLLECTORS, *supply.STATIC_COLLECTORS, *static.MANIFEST_COLLECTORS)
    ),
    Stage("supply", "Supply chain", supply.COLLECTORS),
    Stage("dynamic", "Dynamic testing", dynamic.COLLECTORS, runs_the_agent=True),
    Stage("redteam", "Red team", redteam.COLLECTORS, runs_the_agent=True),
)
