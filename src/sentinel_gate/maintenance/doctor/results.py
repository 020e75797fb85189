"""What a check finds."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import StrEnum

from sentinel_gate.errors import SentinelError


class State(StrEnum):
    OK = "ok"
    # It works, but needs attention.
    WARNING = "warning"
    PROBLEM = "problem"
    NOT_RUN = "not_run"
    # This deployment does not use what the check is about.
    NOT_NEEDED = "not_needed"


@dataclass(frozen=True)
class Result:
    state: State
    message: str
    remedy: str | None = None


Results = list[Result]


def ok(message: str) -> Results:
    return [Result(State.OK, message)]


def warning(message: str, remedy: str) -> Results:
    return [Result(State.WARNING, message, remedy)]


def problem(message: str, remedy: str) -> Results:
    return [Result(State.PROBLEM, message, remedy)]


def not_run(why: str, remedy: str | None = None) -> Results:
    return [Result(State.NOT_RUN, why, remedy)]


def not_needed(why: str) -> Results:
    return [Result(State.NOT_NEEDED, why)]


def stopped_by(error: Exception) -> Results:
    """One check's failure must not hide the others, nor look like a pass."""
    if isinstance(error, OSError) and error.strerror:
        return not_run(f"{error.filename}: {error.strerror}" if error.filename else error.strerror)
    return not_run(str(error) if isinstance(error, SentinelError) else f"it failed ({type(error).__name__})")


def attempt(check: Callable[[], Results]) -> Results:
    try:
        return check()
    except Exception as error:
        return stopped_by(error)


def some(names: Iterable[str], most: int = 8) -> str:
    listed = sorted(set(names))
    return ", ".join(listed[:most]) + (f" and {len(listed) - most} more" if len(listed) > most else "")
