"""Why the gate turns a request away without a verdict. Each door puts these in its own protocol's words."""

from sentinel_gate.errors import SentinelError


class Refusal(SentinelError):
    """`status` is the nearest HTTP status."""

    status = 400


class Unauthenticated(Refusal):
    status = 401


class Forbidden(Refusal):
    status = 403


class NotFound(Refusal):
    status = 404


class Conflict(Refusal):
    status = 409


class Gone(Refusal):
    status = 410


class TooLarge(Refusal):
    status = 413

    def __init__(self, what: str, limit: int, setting: str = "limits.max_bytes") -> None:
        super().__init__(f"{what} is larger than the limit of {limit:,} bytes ({setting})")


class Unavailable(SentinelError):
    """The database could not be reached, or would not take a record. Whatever needed it has not been done."""
