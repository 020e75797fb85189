"""The ways in which a request to an upstream can end without a result."""

import math
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime

from sentinel_gate.errors import SentinelError

_REFUSALS = {
    401: "it did not accept the gate's credentials",
    403: "it does not allow this with the gate's credentials",
    407: "a proxy on the way asked for credentials",
    413: "the request is too large for it",
    429: "it is limiting the rate of requests",
}


class Unreachable(SentinelError):
    """Nothing ran. The message is in the gate's own words, because it reaches the model."""

    def __init__(self, message: str, retry_after: int | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class Refused(Unreachable):
    """The upstream is there, and declined the request before running anything."""


class SignInRequired(Refused):
    """The upstream takes each end user's own account, and this one has none that it accepts."""


class Unanswered(Exception):
    """The call was sent, or may have been, and no usable answer came. It may have taken effect."""


def refusal(status: int, retry_after: str | None) -> Refused | None:
    """The refusal that an HTTP status stands for, or None if the status does not show that nothing ran."""
    if status not in _REFUSALS:
        return None
    seconds = _seconds(retry_after)
    wait = "" if seconds is None else f"; retry after {seconds} s"
    return Refused(f"{_REFUSALS[status]} (HTTP {status}{wait})", seconds)


def _seconds(retry_after: str | None) -> int | None:
    """`Retry-After` is a number of seconds or a date (RFC 9110, section 10.2.3)."""
    if retry_after is None:
        return None
    with suppress(ValueError, OverflowError):
        return max(0, math.ceil(float(retry_after)))
    with suppress(ValueError, OverflowError):
        return max(0, math.ceil(parsedate_to_datetime(retry_after).timestamp() - time.time()))
    return None
