"""The operator's choices for one verification. Nothing in the project under test can set them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from sentinel_gate.verify.findings import Ruling

STAGE_IDS = ("static", "supply", "dynamic", "redteam")
LATEST_RUBRIC = 2


@dataclass(frozen=True, kw_only=True)
class Options:
    stages: tuple[str, ...] = STAGE_IDS
    rubric: int = LATEST_RUBRIC
    manifest: Path | None = None
    """A manifest to use in place of the project's own."""
    advisories: Path | None = None
    """A folder in OSV's layout, in place of the downloaded export."""
    offline: bool = False
    seed: int = 0
    keep_going: bool = False
    """Go on past a critical finding, through `supply` only."""
    rulings: tuple[Ruling, ...] = ()
    stubs: Mapping[str, str] = field(default_factory=dict)
    """Declared host, in lower case, to the URL of the operator's server that answers for it."""
    probes: tuple[Path, ...] = ()
    """Folders of the operator's own red-team probes."""
    secrets: Mapping[str, str] = field(default_factory=dict, repr=False)
    """Real values for secrets that the manifest declares, by name."""
    hosts: tuple[str, ...] = ()
    """The hosts that an agent with an inferred manifest may reach."""
    tools: tuple[str, ...] = ()
    """The tools that may be called."""
    live: bool = False
    """Call the manifest's `endpoint.url`."""
    allow_private: bool = False
    """Let declared hosts and the live endpoint resolve to private addresses."""
    start_timeout: float = 30
    """The seconds that the agent has to become healthy."""
