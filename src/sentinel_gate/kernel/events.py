"""What happens in a conversation. Everything that the rules know about one is derived from its events, in order."""

from dataclasses import dataclass, field
from enum import StrEnum

from sentinel_gate.kernel.canonical import Json
from sentinel_gate.kernel.tools import ResultTrust
from sentinel_gate.kernel.verdicts import Verdict
from sentinel_gate.kernel.workspaces import Workplace


class Provenance(StrEnum):
    SYSTEM = "SYSTEM"
    USER_INPUT = "USER_INPUT"
    UNTRUSTED_CONTEXT = "UNTRUSTED_CONTEXT"


@dataclass(frozen=True)
class User:
    id: str
    roles: tuple[str, ...] = ()
    # Details, such as a name, that the user is content to share. They are stored encrypted, and never recorded.
    profile: tuple[str, ...] = field(default=(), repr=False)

    def described(self) -> dict[str, Json]:
        return {"id": self.id, "roles": list(self.roles)}


@dataclass(frozen=True)
class Message:
    provenance: Provenance
    text: str
    private: bool = False
    # It came with something that is not text, such as an image, which no detector has read.
    opaque: bool = False
    # Where it came from, for people to read, if the label does not say enough.
    source: str = ""
    # The agent's `trust_user` when the message arrived. The gate sets it.
    trust_user: bool = True

    @property
    def trusted(self) -> bool:
        return self.provenance is Provenance.SYSTEM or (self.provenance is Provenance.USER_INPUT and self.trust_user)


@dataclass(frozen=True)
class Attempt:
    """A call and its verdict. Only one that `ran` (was dispatched or released) changes the conversation."""

    call: str
    tool: str
    arguments: Json
    digest: str
    verdict: Verdict
    ran: bool = False
    approved: bool = False
    # As declared when the call ran, so that a later change of configuration cannot clear taint.
    trust: ResultTrust = ResultTrust()  # noqa: RUF009 (frozen)
    # The arguments that the tool declared to be credentials, as by `to:secret`.
    secrets: tuple[str, ...] = ()
    # Where it acted, if that is known.
    place: Workplace | None = None
    # The rest is what later calls must know of one that ran: see `decide.as_run`.
    # Whether it is a write or critical.
    changes: bool = True
    # For a dispatcher, the tool that it named, and that tool's arguments.
    inner_tool: str | None = None
    inner_arguments: Json = None
    # The kind and normal form of each target that a person approved.
    approved_targets: tuple[tuple[str, str], ...] = ()
    # Those of them that the person was told stand in flagged text.
    approved_despite_flag: tuple[tuple[str, str], ...] = ()
    # The URL that it fetched, if links within that site may be followed.
    page: str | None = None
    links_followed: int = 0
    # Each `notes.Mark` that it leaves, with its value.
    marks: tuple[tuple[str, str], ...] = ()


@dataclass(frozen=True)
class Result:
    call: str
    value: Json = None
    error: str | None = None
    # MCP content blocks, as the server sent them. `value` is then the JSON result that they came with or hold.
    blocks: list[Json] | None = None
    structured: bool = False
    # The JSON-RPC code, where an MCP server answered with a protocol error.
    code: int | None = None
    # The call failed before it reached its tool.
    unsent: bool = False


Event = Message | Attempt | Result
