"""The `providers` section: model APIs behind the model proxy."""

import re
from typing import Annotated, Literal

from pydantic import Field, field_validator

from sentinel_gate.config.document import Section
from sentinel_gate.config.values import AnyCase, Headers, HttpUrl, Seconds

# How clients rename the tools of an MCP server that they know as "sentinel".
_MCP_PREFIXES = ("mcp__sentinel__", "mcp_sentinel_", "mcp_sentinel__", "sentinel__", "sentinel_", "sentinel-")


class Provider(Section):
    api: Annotated[Literal["openai", "anthropic"], AnyCase]
    url: HttpUrl
    api_key: str = Field("", repr=False)
    headers: Headers = Field({}, repr=False)
    hold_seconds: float = Field(5, ge=0, le=3600)
    timeout_seconds: Seconds = 600
    provider_tools: tuple[Annotated[str, AnyCase], ...] = ()
    harmless_members: tuple[str, ...] = ()
    mcp_prefixes: tuple[Annotated[str, Field(min_length=1)], ...] = _MCP_PREFIXES

    @field_validator("api_key")
    @classmethod
    def _fits_a_header(cls, key: str) -> str:
        if not re.fullmatch(r"[!-~]*", key.strip()):
            raise ValueError("the key has a space, a line break or another character that HTTP does not allow")
        return key.strip()
