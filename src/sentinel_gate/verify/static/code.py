"""What the analysis of the code found, as it is stored. It holds names, places and hashes, and none of the code."""

from dataclasses import dataclass

from sentinel_gate.verify.capabilities import Sighting
from sentinel_gate.verify.findings import Step


@dataclass(frozen=True, kw_only=True)
class Use:
    """A call or a setting that a check may object to."""

    category: str
    """`input`, `unsafe`, `setting` or `storage`."""
    kind: str
    path: str
    line: int
    function: str
    name: str
    code_hash: str
    flow_hash: str
    """Of the code and of the assignments that lead to it."""
    source: str | None = None
    trace: tuple[Step, ...] = ()
    in_test: bool = False


@dataclass(frozen=True)
class Mention:
    name: str
    path: str
    line: int


@dataclass(frozen=True, kw_only=True)
class Code:
    files: int = 0
    lines: int = 0
    handlers: int = 0
    uses: tuple[Use, ...] = ()
    input_fields: tuple[Mention, ...] = ()
    hosts: tuple[Mention, ...] = ()
    sightings: tuple[Sighting, ...] | None = None
    """None in evidence from before these were collected."""
    gaps: tuple[str, ...] = ()
    """What could not be analysed, and why."""
    unread_tests: int = 0
    """Such as a fixture that is broken on purpose. A test that the agent imports is in `gaps`."""
    framework: Mention | None = None
    """A library for serving tools that the agent imports."""
    other_languages: tuple[str, ...] = ()
    """Files of source code in languages that are not analysed."""
