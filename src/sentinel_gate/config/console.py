"""The web console, and how people sign in to it."""

from sentinel_gate.config.document import Section


class Console(Section):
    enabled: bool = True
