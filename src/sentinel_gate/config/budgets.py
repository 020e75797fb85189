"""The `budgets` section."""

import re
from collections.abc import Callable
from datetime import timedelta
from decimal import Decimal
from difflib import get_close_matches
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from sentinel_gate.config.document import Section
from sentinel_gate.config.tools import PathText
from sentinel_gate.config.values import Name
from sentinel_gate.kernel.budgets import Budget
from sentinel_gate.kernel.paths import parse_pattern
from sentinel_gate.kernel.verdicts import Outcome

_UNITS = {"second": 1, "minute": 60, "hour": 3600, "day": 86_400, "week": 604_800}
_SHORT_UNITS = {name[0]: name for name in _UNITS} | {"sec": "second", "min": "minute", "hr": "hour"}
_LONGEST_WINDOW = timedelta(days=3650)


def _window(text: Any) -> timedelta:
    number, unit = re.fullmatch(r"\s*([0-9]{0,12})\s*(.*?)\s*", str(text).lower(), re.DOTALL).groups()  # type: ignore[union-attr]
    name = _SHORT_UNITS.get(unit) or _SHORT_UNITS.get(unit[:-1] * (unit[1:] != "s")) or unit.removesuffix("s")
    if number and name in _UNITS and 0 < int(number) * _UNITS[name] <= _LONGEST_WINDOW.total_seconds():
        return timedelta(seconds=int(number) * _UNITS[name])
    count = int(number or 1) or 1
    near = next(iter(get_close_matches(name, _UNITS, 1, 0.5)), "hour")
    good = f"{count * 30}d" if name.startswith("mo") else f"{min(count, 3650)}{near[0]}"
    raise ValueError(f"'{text}' is not a whole number of s, m, h, d or w, up to ten years; did you mean '{good}'?")


def _one_of(*words: str) -> Callable[[Any], str]:
    def check(given: Any) -> str:
        if (word := str(given).lower()) not in words:
            near = get_close_matches(word, words, 1, 0)[0]
            raise ValueError(f"'{given}' is not one of {', '.join(words)}; did you mean '{near}'?")
        return word

    return check


def _limit(given: Any) -> Any:
    if not re.fullmatch(r"[0-9]{1,30}(\.[0-9]{1,12})?", str(given)):
        near = re.search(r"[0-9]+(\.[0-9]+)?", str(given).replace(",", ""))
        raise ValueError(f"'{given}' is not a plain number from 0 up; did you mean '{near[0] if near else 100}'?")
    return given


def _one_argument(path: str) -> str:
    if path.endswith("**"):
        raise ValueError("'**' is for result paths; name the argument to add up, such as 'items.*.price'")
    return path


class BudgetSettings(Section):
    tools: tuple[Name, ...] = Field(min_length=1)
    # The argument to add up. Left out, calls are counted.
    sum: Annotated[PathText, AfterValidator(_one_argument)] | None = None
    # What has a total of its own. Left out, there is one total.
    per: tuple[Annotated[str, BeforeValidator(_one_of("user", "agent", "target"))], ...] = ()
    # How far back the total reaches, such as 30m, 24h or 7d.
    window: Annotated[timedelta, BeforeValidator(_window)]
    max: Annotated[Decimal, BeforeValidator(_limit)]
    # What happens to a call that would pass `max`: "hold" or "deny".
    over: Annotated[str, BeforeValidator(_one_of("hold", "deny"))] = "hold"
    # Within the budget, taint alone does not hold a critical call whose targets have a certain origin.
    unattended: bool = False

    def declare(self, name: str) -> Budget:
        summed = None if self.sum is None else parse_pattern(self.sum)
        tools, per = frozenset(self.tools), frozenset(self.per)
        return Budget(name, tools, summed, per, self.window, self.max, Outcome(self.over), self.unattended)
