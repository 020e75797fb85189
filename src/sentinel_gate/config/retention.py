"""How long stored content is kept."""

from pydantic import Field

from sentinel_gate.config.document import Section


class Retention(Section):
    content_days: float = Field(default=30, gt=0, le=36_500)
