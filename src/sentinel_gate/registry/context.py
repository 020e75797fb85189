"""What the registry's operations and jobs work with."""

from collections.abc import Callable
from dataclasses import dataclass

from sentinel_gate.audit.log import AuditLog
from sentinel_gate.config.load import Configuration
from sentinel_gate.store.database import Database
from sentinel_gate.store.keyring import Keyring


@dataclass(frozen=True)
class RegistryContext:
    config: Configuration
    database: Database
    keyring: Keyring
    audit: AuditLog
    # Told of each job that a worker ran: its task, whether it succeeded, and the `time.perf_counter()` of its start.
    on_job_ended: Callable[[str, bool, float], None]
