"""The Slack app through which approvers decide holds."""

import re
from typing import Annotated, Self

from pydantic import AfterValidator, Field, StringConstraints, model_validator

from sentinel_gate.config.document import Section
from sentinel_gate.config.values import HttpUrl, Name

Word = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


def _member_id(text: str) -> str:
    if not re.fullmatch(r"[UW][A-Z0-9]{2,}", text := text.strip().upper()):
        raise ValueError(
            "give a member ID such as U024BE7LH, from 'Copy member ID' in a profile; a name can be changed"
        )
    return text


class Slack(Section):
    bot_token: Word = Field(repr=False)
    signing_secret: Word = Field(repr=False)
    # Where holds go, unless their agent is under `channels`. Left out: only those agents' holds are posted.
    channel: Word | None = None
    channels: dict[Name, Word] = Field({})
    # For each Slack member, the name of their approver's or admin's key, which gives them their role and their agents.
    approvers: dict[Annotated[str, AfterValidator(_member_id)], Name] = Field(min_length=1)
    api_url: HttpUrl = "https://slack.com/api/"

    @model_validator(mode="after")
    def _somewhere(self) -> Self:
        if not self.channel and not self.channels:
            raise ValueError("give 'channel', or a channel for some agents under 'channels'")
        return self
