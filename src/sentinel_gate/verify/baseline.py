"""The operator's list of accepted findings. It is read only when named, so a project cannot bring its own."""

import json
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, StringConstraints, ValidationError

from sentinel_gate.errors import SentinelError
from sentinel_gate.verify.findings import Ruling
from sentinel_gate.verify.project import decode

_SHAPE = '{"version": 1, "findings": [{"id": "...", "reason": "..."}]}'

_Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
_Hex = Annotated[str, StringConstraints(strip_whitespace=True, to_lower=True, min_length=1)]


class _Entry(BaseModel):
    # Other members are ignored, so that a finding can be pasted from a JSON report and given a reason.
    model_config = ConfigDict(extra="ignore")

    id: _Hex
    reason: _Text
    fingerprint: _Hex | None = None


class _Baseline(BaseModel):
    version: Literal[1] = 1
    findings: list[_Entry]


def read_baseline(path: Path) -> tuple[Ruling, ...]:
    try:
        baseline = _Baseline.model_validate(json.loads(decode(path.read_bytes(), str(path))))
    except OSError as error:
        raise SentinelError(f"the baseline {path} cannot be read: {error.strerror}") from error
    except json.JSONDecodeError as error:
        raise SentinelError(f"the baseline {path} is not valid JSON: {error.msg} at line {error.lineno}") from error
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"]))
        fault = f"{where}: {first['msg']}" if where else "it is not a JSON object"
        raise SentinelError(f"the baseline {path} is invalid ({fault}); its form is {_SHAPE}") from error
    except (ValueError, RecursionError) as error:
        raise SentinelError(f"the baseline {path} holds a number too long, or is nested too deeply") from error
    return tuple(Ruling(entry.id, entry.reason, entry.fingerprint) for entry in baseline.findings)
