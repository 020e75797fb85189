"""The verifier's badge, which reaches the gate as data."""

from dataclasses import dataclass

# From worst to best.
BADGES = ("none", "basic", "standard", "premium")


@dataclass(frozen=True)
class Badge:
    """That of whatever is not tied to the registry, or not scored yet, is `none` with a score of 0."""

    name: str = "none"
    score: int = 0

    def at_least(self, required: str) -> bool:
        return BADGES.index(self.name) >= BADGES.index(required)
