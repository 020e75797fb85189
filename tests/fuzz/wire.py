"""The model proxy's readers, for each of its three APIs."""

import json
import re
from contextlib import suppress
from functools import partial

from sentinel_gate.doors.proxy.apis.model import ProviderError
from sentinel_gate.doors.proxy.apis.shapes import Malformed
from sentinel_gate.doors.proxy.transcript import Transcript
from sentinel_gate.kernel.canonical import NotStrict, parse
from sentinel_gate.kernel.paths import generalise, walk
from sentinel_gate.store.keyring import Keyring
from tests.doors.proxy.test_apis import FORMATS, PROMPT, REQUESTS, allow, deny, finished, relayed, written
from tests.fuzz.targets import target
from tests.support.provider import Call, Turn, to_json

_KEYRING = Keyring("k" * 32)
_CHAT_CALL = re.compile(r"choices\.\*\.(delta|message)\.(tool_calls|function_call)")
_ITEMS = ("item", "response.output.*", "content_block", "message.content.*")
_TURN = Turn("Hello", [Call("send", {"a": 1}), Call("send")], thinking="Hm")


def _calls_on(wire):
    """Those that stand where a provider's SDK looks for one."""
    events = (json.loads(line[6:]) for line in wire.split("\n") if line.startswith("data: {"))
    nodes = [(".".join(generalise(path)), node) for event in events for path, node in walk(event)]
    return [node for place, node in nodes if node and _CHAT_CALL.fullmatch(place)] + [
        node
        for place, node in nodes
        if place in _ITEMS and isinstance(node, dict) and node.get("type") in ("function_call", "tool_use")
    ]


def request(api, data):
    with suppress(NotStrict, Malformed):
        if isinstance(asked := parse(data, exact=False), dict):
            prompt = api.read(asked)
            Transcript(_KEYRING, "agent", None, "main", prompt)
            json.dumps([entry.blocks() for entry in prompt.entries if hasattr(entry, "blocks")], allow_nan=False)
            api.amend(asked, [])


def reply(api, data):
    """A JSON list stands for a stream's events. No call that was denied comes out, and what does can be sent."""
    try:
        events = json.loads(data)
        json.dumps(events)
    except (ValueError, RecursionError):
        events = None
    for edit in (deny, allow):
        with suppress(Malformed, ProviderError):
            if isinstance(events, list):
                wire = relayed(api, events, edit)
            else:
                wire = finished(api, api.relay(PROMPT), api.parse(data.decode(errors="replace")), edit)
            wire.encode()
            assert edit is allow or not _calls_on(wire)


for each in FORMATS:
    name, (whole, stream) = type(each).__name__.lower(), written(each, _TURN)
    assert _calls_on(relayed(each, stream, allow))
    target([json.dumps(REQUESTS[type(each)])], 400, f"proxy_{name}_request")(partial(request, each))
    target([to_json(whole), json.dumps(stream)], 200, f"proxy_{name}_reply")(partial(reply, each))
