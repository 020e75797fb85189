"""How long stored content is kept."""

from pydantic import Field

from sentinel_gate.config.document import Section


class Retention(Section):
    content_days: float = Field(default=30, gt=0, le=36_500)
    # The source and reports of a published version, from when a later one was verified. Left out: for good.
    superseded_days: float | None = Field(default=None, gt=0, le=36_500)
