"""What the analysis has noticed so far, by place."""

from dataclasses import dataclass, field
from typing import NamedTuple

from sentinel_gate.verify.capabilities import Kind
from sentinel_gate.verify.static.flow.facts import Origin
from sentinel_gate.verify.static.flow.values import Scope, Site, Taint, Thing, Trail


class Hit(NamedTuple):
    kind: str
    site: Site
    function: str
    sink: str
    taint: Taint | None = None
    calls: Trail | None = None
    on_an_object: bool = False
    """The call is a method of something that the program made, such as an HTTP client."""


@dataclass
class Observations:
    sources: dict[int, tuple[str, str]] = field(default_factory=dict)
    """By an origin's number: the tool or route, and its parameter."""
    hits: dict[tuple[str, str, int], Hit] = field(default_factory=dict)
    """By category, kind and place. The first path to a place stands for them all."""
    fields: dict[str, Site] = field(default_factory=dict)
    """The names that are read from input."""
    hosts: dict[str, Site] = field(default_factory=dict)
    powers: dict[tuple[Kind, str], Site] = field(default_factory=dict)
    """The files, programs and further hosts that the code uses. Tests are analysed last, so they hide none."""
    screened_files: set[str] = field(default_factory=set)
    """Those that have an HTTP client test each request for a private address."""
    frameworks: dict[str, str] = field(default_factory=dict)
    """By file, a library for serving tools that it imports."""
    unsent_prompts: dict[Thing, Hit] = field(default_factory=dict)
    """System messages that hold input, until the call that sends them is seen."""
    prefix_tests: dict[Origin, Hit | None] = field(default_factory=dict)
    """Tests of a path by a bare prefix, until a file call relies on one. None where the program made up for it."""
    headers: dict[Scope, dict[bool, Site]] = field(default_factory=dict)
    """In each call, where any origin (True) and credentials (False) were allowed."""

    def add(self, category: str, hit: Hit) -> None:
        self.hits.setdefault((category, hit.kind, id(hit.site.at)), hit)
