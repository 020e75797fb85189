"""The reasoning that servers compatible with Chat Completions add to a message, each in a form of its own."""

from collections import defaultdict
from collections.abc import Iterator

from sentinel_gate.doors.proxy.apis.model import Speech, Spoken, spoken_text
from sentinel_gate.doors.proxy.apis.shapes import Object
from sentinel_gate.kernel.canonical import Json
from sentinel_gate.kernel.paths import walk

# How the name of any member with reasoning starts.
REASONING = ("reasoning", "thinking")
# The names for reasoning as one string.
PLAIN = ("reasoning_content", "reasoning")
_WORDS = ("text", "summary", "thinking")
_ENCRYPTED = ("signature", "data", "encrypted_content")
# The model does not read these, and clients that put a stream together garble them.
_LABELS = frozenset({"type", "id", "format", "index", "cache_control"})


def details_in(message: Object) -> Object:
    """All other reasoning in a message or a delta, such as `reasoning_details` and `thinking_blocks`."""
    return {
        key: value
        for key, value in message.items()
        if key.startswith(REASONING) and value and not (key in PLAIN and isinstance(value, str))
    }


def size_of(detail: Json) -> int:
    return 1 + sum(len(leaf) for _, leaf in _leaves(detail))


def put_together(deltas: list[Json]) -> Json:
    """One member's deltas, as a reply that was not streamed would have it."""
    if all(isinstance(delta, str) for delta in deltas):
        return "".join(deltas)
    runs: list[list[Json]] = []
    for fragment in (item for delta in deltas for item in (delta if isinstance(delta, list) else [delta])):
        if runs and _goes_on(runs[-1][-1], fragment):
            runs[-1].append(fragment)
        else:
            runs.append([fragment])
    return [run[0] if len(run) == 1 else _merged(run) for run in runs]


def spoken_reasoning(message: Object) -> list[Spoken]:
    """The same pieces whether an application sends back a stream's fragments, or what they add up to."""
    plain = (text for key in PLAIN if isinstance(text := message.get(key), str))
    pieces = [piece for text in plain for piece in spoken_text(text, Speech.ASIDE)]
    details: list[Spoken] = []
    for _, detail in sorted(details_in(message).items()):
        words = defaultdict[str, list[str]](list)
        for name, leaf in _leaves(detail):
            if name in _ENCRYPTED:
                details.append(Spoken(Speech.DETAIL, leaf))
            else:
                words[name].append(leaf)
        details += (piece for texts in words.values() for piece in spoken_text("".join(texts), Speech.DETAIL))
    said = {piece.identity for piece in pieces}
    return pieces + [piece for piece in details if piece.identity not in said]


def _leaves(detail: Json) -> Iterator[tuple[str, str]]:
    """Each string that the model may read, with the name of its member."""
    for path, leaf in walk(detail):
        if isinstance(leaf, str) and leaf and _LABELS.isdisjoint(path):
            yield next((step for step in reversed(path) if isinstance(step, str)), ""), leaf


def _goes_on(last: Json, fragment: Json) -> bool:
    """A signature ends its block."""
    if not isinstance(last, dict) or not isinstance(fragment, dict) or any(map(last.get, _ENCRYPTED)):
        return False
    return all(last.get(key) == fragment.get(key) for key in ("type", "index"))


def _merged(run: list[Object]) -> Object:
    block = {key: value for fragment in run for key, value in fragment.items() if value not in (None, "")}
    for key in _WORDS:
        if texts := [fragment[key] for fragment in run if isinstance(fragment.get(key), str)]:
            block[key] = "".join(texts)
    return block
