"""The `registry` and `webhooks` sections."""

from typing import Annotated

from pydantic import AfterValidator, Field

from sentinel_gate.config.document import Section
from sentinel_gate.config.values import HttpUrl, Seconds


class Verification(Section):
    """What `sentinel verify` takes as flags."""

    stubs: dict[Annotated[str, AfterValidator(str.lower)], HttpUrl] = Field(default={})
    probes: tuple[str, ...] = ()
    allow_private: bool = False
    start_timeout_seconds: Seconds = 30
    stage_timeout_seconds: Seconds = 3600
    # Lowers the priority of verification, so that it yields the processor to a gate on the same machine.
    niceness: int = Field(default=5, ge=0, le=19)


class Registry(Section):
    public_badges: bool = False
    # Unless set, 1 for a registry that was in use before there was a choice, and else 2.
    rubric: int | None = Field(default=None, ge=1, le=2)
    # Whether a version that can do more than the last one waits for an admin.
    review_gains: bool = False
    max_archive_bytes: int = Field(default=50_000_000, ge=256, le=500_000_000)
    max_unpacked_bytes: int = Field(default=250_000_000, ge=256, le=2_000_000_000)
    max_files: int = Field(default=20_000, ge=1, le=100_000)
    reverify_days: float = Field(default=90, gt=0, le=36_500)
    # A folder in OSV's layout, in place of OSV's export.
    advisories: str | None = None
    # 0 leaves every sync to the operator.
    sync_minutes: float = Field(default=60, ge=0, le=525_600)
    # The stages that one worker runs at a time.
    concurrency: int = Field(default=1, ge=1, le=64)
    takeover_seconds: float = Field(default=20, ge=1, le=3600)
    verification: Verification = Verification()


class Webhooks(Section):
    allow_private: bool = False
    timeout_seconds: float = Field(default=15, gt=0, le=120)
    # The wait before each further attempt: about three days in all.
    retry_seconds: tuple[Seconds, ...] = (2, 10, 30, 300, 1800, 7200, 18_000, 36_000, 50_400, 72_000, 86_400)
    keep_days: float = Field(default=30, gt=0, le=36_500)
