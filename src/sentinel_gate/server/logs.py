"""The log of a server or worker: redacted, one line a message, and safe to print on a terminal."""

import json
import logging
import re
import secrets
import sys
import traceback
from collections.abc import Iterable
from contextvars import ContextVar
from datetime import UTC, datetime

from sentinel_gate.audit.redaction import Redactor
from sentinel_gate.errors import SentinelError
from sentinel_gate.kernel.visible import visible
from sentinel_gate.server.options import Options

# The id of the request being served, and its `traceparent` if it has one.
REQUEST: ContextVar[tuple[bytes, bytes] | None] = ContextVar("request", default=None)

_TRACEPARENT = re.compile(rb"[0-9a-f]{2}-(?!0{32})([0-9a-f]{32})-([0-9a-f]{16})-[0-9a-f]{2}")

log = logging.getLogger(__name__)


class RedactingFormatter(logging.Formatter):
    """A record may carry `extra={"fields": {...}}`: for JSON, the values that its message already shows."""

    def __init__(self, redactor: Redactor, *, as_json: bool = False) -> None:
        super().__init__()
        self.redactor = redactor
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        message, about, error = self.redactor.text(record.getMessage()), _request(), self._error(record)
        if self._as_json:
            entry = {
                "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
                "level": record.levelname.lower(),
                "logger": record.name,
                "process": record.process,
                "message": message,
            }
            return json.dumps(entry | about | self.redactor.mask(getattr(record, "fields", {})) | error)
        line = f"{self.formatTime(record)} {record.levelname} {visible(message)}"
        if error:
            line += f": {visible(error.get('error', error['error_type']))}"
        if about:
            line += f" [{about['request_id']}]"
        return f"{line}\n{error['stack']}" if "stack" in error else line

    def _error(self, record: logging.LogRecord) -> dict[str, str]:
        error = record.exc_info[1] if record.exc_info else None
        if error is None:
            return {}
        if isinstance(error, SentinelError):
            return {"error_type": type(error).__name__, "error": self.redactor.text(str(error))}
        # Where, and of what type, but not the message: libraries quote the values that they choke on.
        return {"error_type": type(error).__name__, "stack": "".join(traceback.format_tb(error.__traceback__)).rstrip()}


def _request() -> dict[str, str]:
    if (request := REQUEST.get()) is None:
        return {}
    about = {"request_id": request[0].decode()}
    if trace := _TRACEPARENT.match(request[1]):
        about |= {"trace_id": trace[1].decode(), "span_id": trace[2].decode()}
    return about


def log_to_stderr(options: Options, known: Iterable[str]) -> RedactingFormatter:
    """It masks the `known` secrets. Give it the deployment's redactor as soon as there is one."""
    formatter = RedactingFormatter(Redactor(secrets.token_bytes(32), known), as_json=options.json_logs)
    handler = logging.StreamHandler()
    handler.setFormatter(formatter)
    logging.basicConfig(handlers=[handler], level=max(logging.WARNING, options.log_level), force=True)
    logging.captureWarnings(True)
    logging.getLogger("sentinel_gate").setLevel(options.log_level)
    # It reports every attempt to reconnect; the worker says it once.
    logging.getLogger("procrastinate").setLevel(logging.CRITICAL)
    return formatter


def announce(options: Options, message: str) -> None:
    """What scripts wait for, so it is written at every level."""
    if options.json_logs:
        log.handle(log.makeRecord(log.name, logging.INFO, __file__, 0, message, (), None))
    else:
        print(message, file=sys.stderr, flush=True)
