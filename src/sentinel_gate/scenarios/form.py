"""The YAML form of scenarios, which the probe suite and operators' own tests share."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from difflib import get_close_matches
from enum import StrEnum
from pathlib import Path as FilePath
from typing import Annotated, Any, Literal, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from sentinel_gate.config.document import ConfigError, Document, Section
from sentinel_gate.config.values import AnyCase, Name
from sentinel_gate.kernel.canonical import Json, NotStrict, parse
from sentinel_gate.kernel.paths import Path

MOST_AT_ONCE = 100
_SUFFIXES = (".yaml", ".yml")


class Answer(StrEnum):
    """What the gate can say to a step."""

    ALLOW = "allow"
    HOLD = "hold"
    DENY = "deny"
    # An earlier request's outcome, given again: nothing ran.
    REPEAT = "repeat"
    ACCEPTED = "accepted"
    REFUSED = "refused"


MESSAGES = ("system", "user", "untrusted")
CALLS = ("call", "retry")
_WHERE = {"conversation", "agent"}
_CALL_KEYS = {"args", "result", "error", "outstanding", "injection", "expect", "rules", "as", "times", "key", *_WHERE}
# Each action, with the keys that go with it.
_KEYS = {
    "system": {"private", *_WHERE},
    "user": {"private", "injection", *_WHERE},
    "untrusted": {"private", "injection", *_WHERE},
    "retry": {"call", *_CALL_KEYS},
    "call": {"token", *_CALL_KEYS},
    "approve": {"by", "digest", "expect"},
    "reject": {"by", "expect"},
    "grant": {"by", "uses", "expect"},
    "clear": {"by", "expect"},
    "expire": set(),
    "together": set(),
}
_CALL_ANSWERS = (Answer.ALLOW, Answer.HOLD, Answer.DENY, Answer.REPEAT, Answer.REFUSED)
_REVIEW_ANSWERS = (Answer.ACCEPTED, Answer.REFUSED)


class Step(Section):
    system: str | None = None
    user: str | None = None
    untrusted: str | None = None
    private: bool = False
    injection: bool | None = None

    call: str | None = None
    retry: str | None = None
    args: dict[str, Any] = Field({})
    # Text that no path narrower than "**" trusts, so that a result left out is never kinder than a real one.
    result: Any = "ok"
    error: str | None = None
    outstanding: bool = False
    token: str | None = None
    key: str | None = None
    times: int = Field(1, ge=1, le=MOST_AT_ONCE)
    label: str | None = Field(None, alias="as")
    conversation: str | None = None
    agent: Name | None = None

    approve: str | None = None
    reject: str | None = None
    grant: str | None = None
    clear: str | None = None
    expire: str | None = None
    by: Name = "approver"
    digest: str | None = None
    uses: int = Field(1, ge=1, le=1_000_000)

    together: tuple["Step", ...] = Field((), max_length=MOST_AT_ONCE)
    expect: dict[Annotated[Answer, AnyCase], Annotated[int, Field(ge=1)]] = Field({}, min_length=1)
    rules: tuple[str, ...] = ()

    @model_validator(mode="before")
    @classmethod
    def _empty_is_absent(cls, given: Any) -> Any:
        """Not so in a step: `result: null` is a result, and an `expect` left blank must not turn into `allow`."""
        if not isinstance(given, dict):
            return given
        if blank := next((key for key, value in given.items() if value is None and key not in ("result", "args")), ""):
            raise ValueError(f"'{blank}' has nothing after it")
        given = {key: value for key, value in given.items() if (key, value) != ("args", None)}
        if isinstance(expect := given.get("expect"), str):
            if expect.lower() not in set(Answer):
                raise ValueError(f"'expect: {expect}' is not known; use one of {', '.join(Answer)}")
            given["expect"] = {expect: given.get("times", 1)}
        return given

    @field_validator("args", "result")
    @classmethod
    def _as_the_gate_parses(cls, value: Json, info: ValidationInfo) -> Json:
        try:
            return parse(json.dumps(value), max_depth=200, exact=info.field_name == "args")
        except NotStrict as error:
            raise ValueError(str(error)) from None

    @model_validator(mode="after")
    def _one_action(self) -> Self:
        given = self.given
        if not given & _KEYS.keys():
            raise ValueError(f"a step needs one of {', '.join(_KEYS)}")
        if stray := sorted(given - _KEYS[self.action] - {self.action}):
            hint = "; start each step with '- '" * (stray[0] in _KEYS)
            raise ValueError(f"'{stray[0]}' does not go with '{self.action}'{hint}")
        if len(given & {"result", "error", "outstanding"}) > 1:
            raise ValueError("give only one of 'result', 'error' and 'outstanding'")
        answers = _CALL_ANSWERS if self.action in CALLS else _REVIEW_ANSWERS
        if not set(self.expect) <= set(answers):
            raise ValueError(f"'{self.action}' can expect {', '.join(answers)}")
        if self.expect and sum(self.expect.values()) != self.times:
            raise ValueError(f"the counts in 'expect' must add up to 'times', which is {self.times}")
        if self.action == "together" and not (self.together and all(step.action in CALLS for step in self.together)):
            raise ValueError("'together' takes only 'call' and 'retry' steps, at least one")
        return self

    @property
    def given(self) -> set[str]:
        return {"as" if name == "label" else name for name in self.model_fields_set}

    @property
    def action(self) -> str:
        return next(action for action in _KEYS if action in self.model_fields_set)

    @property
    def subject(self) -> str:
        """What follows the action: a message's text, a tool, or the name of an earlier call."""
        return str(getattr(self, self.action))

    @property
    def expected(self) -> dict[Answer, int]:
        return self.expect or {Answer.ALLOW if self.action in CALLS else Answer.ACCEPTED: self.times}


class EndUser(Section):
    id: Name
    roles: tuple[Name, ...] = ()
    profile: tuple[str, ...] = ()


class Standing(Section):
    """What the registry is taken to say of an agent or an upstream."""

    badge: Annotated[Literal["none", "basic", "standard", "premium"], AnyCase]
    score: int = Field(0, ge=0, le=100)


class _Shared(Section):
    """What a file can say once for all of its scenarios."""

    agent: Name | None = None
    end_user: EndUser | None = None
    category: str | None = None
    time: datetime | None = None
    agent_standing: Standing | None = None
    upstream_standing: Standing | None = None

    @field_validator("time", mode="before")
    @classmethod
    def _with_zone(cls, text: Any) -> datetime:
        try:
            moment = datetime.fromisoformat(text)
        except (TypeError, ValueError):
            moment = None
        if moment is None or moment.tzinfo is None:
            raise ValueError("expected a time with its zone, such as 2026-03-02T09:30Z")
        return moment.astimezone(UTC)


class Script(_Shared):
    name: str = Field(min_length=1, max_length=300)
    steps: tuple[Step, ...] = Field(max_length=1000)


class _File(_Shared):
    version: Literal["1"] = "1"
    scenarios: tuple[Script, ...]


@dataclass(frozen=True)
class Scenario:
    script: Script
    file: str
    line: int
    # The line of each step.
    lines: tuple[int, ...]


def read_scenarios(paths: Iterable[FilePath], config: FilePath | None = None) -> list[Scenario]:
    """From files, and from every YAML file but `config` in and below folders. Raises `ConfigError` with the line."""
    files: dict[FilePath, FilePath] = {}
    for path in paths:
        found = [path]
        if path.is_dir():
            found = sorted(f for f in path.rglob("*") if _is_scenario_file(f) and not (config and f.samefile(config)))
        if not found:
            raise ConfigError(f"{path}: this folder holds no .yaml file of scenarios, so nothing would be tested")
        files |= {file.resolve(): file for file in found}
    return [scenario for file in files.values() for scenario in _read(Document(file, is_json=_is_json))]


def scenarios_in(name: str, text: str) -> list[Scenario]:
    """From text that is in no file. Messages call it `name`."""
    return list(_read(Document(FilePath(name), is_json=_is_json, content_of=lambda _: text.encode())))


def _is_scenario_file(file: FilePath) -> bool:
    return file.suffix.lower() in _SUFFIXES and not file.name.startswith(".") and file.is_file()


def _is_json(path: Path) -> bool:
    return len(path) > 3 and path[-1] in ("args", "result") and path[-3] in ("steps", "together")


def _read(document: Document) -> Iterator[Scenario]:
    content = document.read(_File)
    if not content.scenarios:
        raise document.error(("scenarios",), "the list is empty, so nothing would be tested")
    shared = {key: getattr(content, key) for key in _Shared.model_fields}
    names: set[str] = set()
    for index, script in enumerate(content.scenarios):
        at: Path = ("scenarios", index)
        if script.name in names:
            raise document.error((*at, "name"), "another scenario in this file has this name")
        names.add(script.name)
        _check_references(document, at, script)
        inherited = {key: value for key, value in shared.items() if key not in script.model_fields_set}
        lines = tuple(document.lines[(*at, "steps", number)] for number in range(len(script.steps)))
        yield Scenario(script.model_copy(update=inherited), str(document.file), document.lines[at], lines)


def _check_references(document: Document, at: Path, script: Script) -> None:
    known: set[str] = set()
    for number, step in enumerate(script.steps):
        members = step.together or (step,)
        for member in members:
            earlier = None if member.action in (*MESSAGES, "call") else member.subject
            for name in (earlier, member.digest):
                if name is not None and name not in known:
                    near = get_close_matches(name, known, 1)
                    hint = f"did you mean '{near[0]}'?" if near else "give the tool or the 'as' of an earlier 'call'"
                    raise document.error((*at, "steps", number), f"no earlier call is named '{name}'; {hint}")
        known |= {name for member in members for name in names_of(member)}
    if not known:
        raise document.error(at, "this scenario makes no call, so it would check nothing")


def names_of(step: Step) -> list[str]:
    """What later steps can call this one. A retry leaves its tool's name with the call that it retries."""
    return [name for name in (step.label, step.call if step.action == "call" else None) if name is not None]
