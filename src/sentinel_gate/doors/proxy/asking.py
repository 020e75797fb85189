"""Reads a request for a model's reply, and refuses one that the gate could not keep watch over."""

import hashlib
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from sentinel_gate.config.load import Configuration
from sentinel_gate.doors.proxy import coding
from sentinel_gate.doors.proxy.apis.model import Answer, Api, Prompt, family
from sentinel_gate.doors.proxy.apis.shapes import Malformed, Object, object_of
from sentinel_gate.doors.proxy.provider import Upstream
from sentinel_gate.doors.proxy.transcript import Transcript
from sentinel_gate.kernel.canonical import parse
from sentinel_gate.kernel.events import User
from sentinel_gate.kernel.workspaces import Workplace
from sentinel_gate.refusals import Forbidden, Refusal
from sentinel_gate.store.keyring import Keyring

# An escaped backslash is matched too, so that what follows it is not taken for an escape.
_NUL_OR_BACKSLASH = re.compile(rb"\\(?:\\|u0000)")
# Each new one is an event, a record and a scan. At 200 tokens a piece, this is four million tokens.
_MOST_PIECES = 20_000


class TooManyPieces(Refusal):
    status = 413


@dataclass(frozen=True)
class Caller:
    agent: str
    # The id of its key.
    key: str
    user: User | None
    # The header Sentinel-Conversation.
    name: str | None


@dataclass(frozen=True)
class Route:
    api: Api
    upstream: Upstream
    path: str
    # See `rulings.gate_run_names`.
    gate_run: dict[str, str]


@dataclass(frozen=True)
class Asked:
    caller: Caller
    route: Route
    body: bytes = field(repr=False)
    document: Object = field(repr=False)
    prompt: Prompt = field(repr=False)
    transcript: Transcript
    # The same for the same request sent again, streamed or not.
    fingerprint: bytes
    # For a coding agent.
    place: Workplace | None = None
    # The conversation is named by the agent's session, and not by the application's header.
    in_session: bool = False


def read_request(
    config: Configuration, keyring: Keyring, caller: Caller, route: Route, body: bytes, headers: Mapping[str, str]
) -> Asked:
    # A tool that reads a binary file must not make its conversation unsendable, but the gate stores no NUL.
    storable = _NUL_OR_BACKSLASH.sub(_without_nul, body) if b"\\u0000" in body else body
    document = object_of(parse(storable, max_depth=config.settings.limits.max_depth, exact=False), "the request")
    if not isinstance(document.get("stream"), bool | None):
        raise Malformed("'stream' must be true or false")
    prompt, provider = route.api.read(document), route.upstream.name
    if sum(max(entry.size, 1) if isinstance(entry, Answer) else 1 for entry in prompt.entries) > _MOST_PIECES:
        raise TooManyPieces(
            f"the request has more than {_MOST_PIECES:,} pieces (texts, attachments, calls and parts of results), "
            "the limit. Leave out its older turns"
        )
    if refused := sorted(prompt.hosted - set(map(family, route.upstream.settings.provider_tools))):
        raise Forbidden(
            f"the provider would run '{refused[0]}' itself, where the gate cannot decide its calls. Leave it out, or "
            f"have an operator list it under providers.{provider}.provider_tools"
        )
    agent = config.settings.agents.get(caller.agent)
    place = coding.workplace_in(prompt) if agent and agent.coding else None
    session = None if caller.name else coding.session_of(headers, document, prompt)
    caller = replace(caller, name=caller.name or session)
    prompt = coding.relabelled(prompt, agent, sub_agent=coding.is_sub_agent(headers, prompt))
    same = {key: value for key, value in document.items() if key not in ("stream", "stream_options")}
    digest = hashlib.sha256(json.dumps(same, sort_keys=True).encode()).hexdigest()
    who = (caller.agent, caller.user.id if caller.user else None, caller.name)
    fingerprint = keyring.fingerprint("proxy request", *who, provider, route.path, digest)
    transcript = Transcript(keyring, caller.agent, caller.user, provider, prompt)
    return Asked(caller, route, body, document, prompt, transcript, fingerprint, place, session is not None)


def _without_nul(found: re.Match[bytes]) -> bytes:
    return found[0].replace(b"u0000", b"ufffd")
