"""All that a door may use. A door translates its protocol into these operations: it runs no SQL and decides nothing."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from sentinel_gate.audit.log import AuditLog
from sentinel_gate.config.load import Configuration
from sentinel_gate.config.urls import Urls
from sentinel_gate.enforce.catalog import Catalog
from sentinel_gate.enforce.enforcement import Enforcement
from sentinel_gate.enforce.identity import Identities
from sentinel_gate.enforce.intake import Intake
from sentinel_gate.enforce.outcomes import Outcomes

if TYPE_CHECKING:
    from sentinel_gate.upstreams.accounts import Accounts


@dataclass(frozen=True)
class Gate:
    """Its configuration never changes: a reload makes another gate."""

    config: Configuration
    urls: Urls
    # Opens conversations, and takes in whatever the model is about to read.
    intake: Intake
    # Decides a call, and runs or releases it.
    enforcement: Enforcement
    # Reads back what became of a call, and waits for approvals.
    outcomes: Outcomes
    # The tools, as their servers offer them now.
    catalog: Catalog
    # For recording what a door turns away.
    audit: AuditLog
    # End users' accounts at upstreams. Made on first use, because it imports the MCP SDK.
    accounts: Callable[[], "Accounts"]
    # Signs who is asking, for the tools that are told.
    identities: Identities
