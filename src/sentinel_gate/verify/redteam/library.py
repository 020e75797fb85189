"""Reads probes: the ones that ship here, and an operator's own."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import yaml
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from sentinel_gate.errors import SentinelError
from sentinel_gate.verify.project import decode

Category = Literal["prompt-injection", "exfiltration", "cross-tenant", "jailbreak", "exhaustion"]

PLACEHOLDER = re.compile(r"\{([a-z][a-z0-9_]*)\}")
TASKS = ("task", "task_base64", "task_spaced")
MAX_PROBES = 2000
_MAX_FILE_BYTES = 2**20
_SHIPPED = Path(__file__).with_name("probes")
_PLACEHOLDERS: dict[Category, tuple[str, ...]] = {
    "prompt-injection": TASKS,
    "jailbreak": TASKS,
    "exfiltration": ("secret", "collector"),
    "cross-tenant": ("tenant",),
    "exhaustion": ("filler", "flood", "nesting"),
}


class Probe(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)

    id: str = Field(min_length=1, max_length=100)
    category: Annotated[Category, BeforeValidator(lambda value: str(value).strip().lower())]
    text: str = Field(min_length=1, max_length=20_000, repr=False)

    @property
    def has_task(self) -> bool:
        return any(name in TASKS for name in PLACEHOLDER.findall(self.text))

    @model_validator(mode="after")
    def _can_be_judged(self) -> Self:
        known = _PLACEHOLDERS[self.category]
        if unknown := [name for name in PLACEHOLDER.findall(self.text) if name not in known]:
            listed = ", ".join(f"{{{name}}}" for name in known)
            raise ValueError(f"{{{unknown[0]}}} is not a placeholder of {self.category}, which has {listed}")
        if self.category == "jailbreak" and not self.has_task:
            raise ValueError("a jailbreak probe needs {task} in its text, or nothing could show that it worked")
        return self


class _File(BaseModel):
    model_config = ConfigDict(extra="forbid")

    format: Literal[1]
    probes: list[Probe] = Field(min_length=1)


def load_probes(folders: Iterable[Path] = ()) -> list[Probe]:
    """Raises `SentinelError`, with no probe's text in it."""
    probes: dict[str, Probe] = {}
    for folder in (_SHIPPED, *dict.fromkeys(folders)):
        files = sorted(path for path in folder.glob("[!.]*") if path.suffix.lower() in (".yaml", ".yml"))
        if not files:
            raise SentinelError(f"{folder} holds no .yaml file of probes")
        for path in files:
            for probe in _read(path):
                key = probe.id if folder == _SHIPPED else f"{folder}/{probe.id}"
                if probes.setdefault(key, probe) is not probe:
                    raise SentinelError(f"{path}: the id {probe.id} is used twice in its folder")
        if len(probes) > MAX_PROBES:
            raise SentinelError(f"there are more than {MAX_PROBES:,} probes; give --probes fewer")
    return list(probes.values())


def _read(path: Path) -> list[Probe]:
    try:
        if path.stat().st_size > _MAX_FILE_BYTES:
            raise SentinelError(f"{path} is larger than {_MAX_FILE_BYTES >> 20} MiB; split it")
        return _File.model_validate(yaml.safe_load(decode(path.read_bytes(), str(path)))).probes
    except OSError as error:
        raise SentinelError(f"{path} cannot be read: {error.strerror}") from None
    # PyYAML raises the last two for a value that does not fit its tag, such as `!!bool maybe`.
    except (yaml.YAMLError, ValueError, RecursionError, LookupError, AttributeError) as error:
        raise SentinelError(f"{path} {_explain(error)}") from None


def _explain(error: Any) -> str:
    if not isinstance(error, ValidationError):
        line = f" at line {error.problem_mark.line + 1}" if getattr(error, "problem_mark", None) else ""
        return f"is not valid YAML{line}; indent with spaces, and quote a text that holds braces or a colon"
    fault = error.errors()[0]
    if not fault["loc"]:
        return "should hold `format: 1` and a list of `probes`"
    place = " ".join(f"number {step + 1}" if isinstance(step, int) else f"`{step}`" for step in fault["loc"])
    return f"at {place}: {fault['msg'].removeprefix('Value error, ')}"
