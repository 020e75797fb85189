"""Budgets: limits on a count or a sum, across conversations and servers."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal
from typing import NamedTuple

from sentinel_gate.kernel.arguments import Named, values_at
from sentinel_gate.kernel.events import User
from sentinel_gate.kernel.kinds import normal_form
from sentinel_gate.kernel.paths import Pattern, is_number
from sentinel_gate.kernel.steps import Step
from sentinel_gate.kernel.tools import Role
from sentinel_gate.kernel.verdicts import Outcome, Reason, Verdict

EXCEEDED, INCOMPLETE = "budget-exceeded", "budget-incomplete"
# Each account of a call takes a database lock.
_MOST_TARGETS = 50


@dataclass(frozen=True)
class Budget:
    name: str
    tools: frozenset[str]
    # The arguments to add up. None counts calls.
    sum: Pattern | None
    # Any of "user", "agent" and "target".
    per: frozenset[str]
    window: timedelta
    max: Decimal
    over: Outcome = Outcome.HOLD
    unattended: bool = False


class Account(NamedTuple):
    """One running total of a budget. What the budget's `per` does not name is empty."""

    budget: str
    agent: str = ""
    user: str = ""
    target: str = ""


class Charge(NamedTuple):
    budget: Budget
    account: Account
    amount: Decimal
    # What the call lacks, if it cannot be counted in full.
    lacks: str | None = None


def charges(budgets: Iterable[Budget], agent: str, user: User | None, steps: list[Step]) -> list[Charge]:
    """What a call would add to each account. Every one of its targets is charged the whole amount."""
    found = []
    for budget in budgets:
        if not (own := [step for step in steps if step.tool.name in budget.tools]):
            continue
        amount = _amount(budget, own[0])
        targets = _targets(own) if "target" in budget.per else [""]
        lacks = None
        if amount is None:
            lacks = f"a number in '{'.'.join(budget.sum or ())}'"
        elif "user" in budget.per and user is None:
            lacks = "an end user"
        elif not targets or None in targets or len(targets) > _MOST_TARGETS:
            lacks = f"from 1 to {_MOST_TARGETS} well-formed targets"
        who = (agent if "agent" in budget.per else "", user.id if user and "user" in budget.per else "")
        for target in targets[:_MOST_TARGETS] or [""]:
            found.append(Charge(budget, Account(budget.name, *who, target or ""), amount or Decimal(), lacks))
    return found


def objections(due: list[Charge], spent: Mapping[Account, Decimal]) -> list[Verdict]:
    """`spent` must have every account that is due."""
    found = []
    for budget, account, amount, lacks in due:
        if lacks:
            message = f"The budget '{budget.name}' needs {lacks} to count this call. Check the call before it runs."
            found.append(Verdict(Outcome.HOLD, (Reason(INCOMPLETE, message),)))
        # A call that has no account is still too much if it passes the limit by itself.
        if (reached := amount if lacks else spent[account] + amount) > budget.max:
            scope = f" for this {' and '.join(sorted(budget.per))}" if budget.per else ""
            total = f"{_plain(reached)}{scope}, over its limit of {_plain(budget.max)}"
            message = f"This call would bring the budget '{budget.name}' to {total} in {_duration(budget.window)}."
            found.append(Verdict(budget.over, (Reason(EXCEEDED, message),)))
    return found


def _amount(budget: Budget, step: Step) -> Decimal | None:
    if budget.sum is None:
        return Decimal(1)
    try:
        numbers = values_at(step.arguments, budget.sum, step.fields)
    except (KeyError, TypeError):
        return None
    # By size, or a negative amount would make room for more.
    return sum((abs(Decimal(str(n))) for n in numbers), Decimal()) if numbers and all(map(is_number, numbers)) else None


def _targets(steps: list[Step]) -> list[str | None]:
    """Spelling must not open a second account, so letter case, spaces and quotes are left out: `7` is `"7"`."""
    found = [leaf for step in steps for leaf in step.leaves if isinstance(leaf, Named)]
    # A folder is what the call acts on only if it has no other target.
    role = Role.TARGET if any(leaf.declared and leaf.role is Role.TARGET for leaf in found) else Role.DIR
    named = [leaf for leaf in found if leaf.role is role]
    forms = [normal_form(leaf.kind, leaf.value) for leaf in named] if any(leaf.declared for leaf in named) else []
    return list(dict.fromkeys(form and "".join(form.strip('"').casefold().split()) for form in forms))


def _plain(number: Decimal) -> str:
    return f"{number.normalize():f}" if number.adjusted() < 30 else f"{number:.3e}"


def _duration(window: timedelta) -> str:
    seconds = int(window.total_seconds())
    count, unit = next(
        (seconds // size, unit)
        for size, unit in ((86_400, "day"), (3600, "hour"), (60, "minute"), (1, "second"))
        if seconds % size == 0 and (seconds > size or unit != "day")
    )
    return f"{count} {unit}{'s' * (count != 1)}"
