"""Guesses a tool's effect from its name, its parameters and its annotations. Where they disagree, the stricter wins."""

from dataclasses import dataclass
from itertools import pairwise

from sentinel_gate.discovery.parameters import Parameter, dispatch_of, words_of
from sentinel_gate.kernel.canonical import Json
from sentinel_gate.kernel.tools import Effect


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_READS = _words(
    "browse check count describe diff download fetch find get info inspect list load lookup peek preview query read "
    "retrieve scrape search show stat status summarize tree view"
)
# MCP's `destructiveHint` means only that a tool does more than add, which these verbs say already.
_EDITS = _words("edit modify patch rename replace update write")
_WRITES = _EDITS | _words(
    "add append archive assign attach click close comment commit complete copy create draft duplicate fill fork "
    "forward import insert label mark move navigate notify open post put react reply save schedule send set store "
    "submit sync tag unarchive upload upsert"
)
# Critical as the verb of a name. As nouns they are common in reads: get_order, list_grants.
_CRITICAL_VERBS = _words(
    "approve ban book buy cancel charge clear deploy disable grant invite kick merge order pay publish purchase push "
    "refund release reserve reset restart restore rotate sell share sign stop subscribe trade transfer wire withdraw"
)
# Critical wherever they stand.
_DESTROYS = _words("del delete destroy drop erase kill purge remove revoke rm terminate trash truncate uninstall wipe")
_RUNS_CODE = _words("bash eval evaluate exec execute install invoke run shell spawn")
# A write to one of these is critical.
_CRITICAL_THINGS = _words(
    "access account acl admin booking charge collaborator coupon credential invoice key member membership order "
    "password payment payout permission policy price refund reservation role secret subscription token transaction "
    "transfer user webhook"
)
_CODE_PARAMETERS = _words("cmd code command script sql statement")
# A name of only these words says that the tool does nothing but run its SQL.
_RUNS_SQL = _words("database db exec execute mysql pg postgres query read run sql sqlite statement write")
_OUTWARD = _words("browse crawl download fetch http internet scrape url web")
_VERBS = _READS | _WRITES | _CRITICAL_VERBS | _DESTROYS | _RUNS_CODE


@dataclass(frozen=True)
class Guess:
    effect: Effect
    why: str
    # False where the arguments do not show what the tool acts on, so that none may stand as its target.
    understood: bool = True


def guess_effect(tool: Json, parameters: list[Parameter]) -> Guess:
    words = words_of(tool["name"])
    hints = tool.get("annotations", {})
    read_only = hints.get("readOnlyHint")
    # The first verb, after any prefix, and each that follows a conjunction: slack_post_message, get_or_create_user.
    verbs = {next((word for word in words if word in _VERBS), "")} - {""}
    verbs |= {word for before, word in pairwise(words) if before in ("and", "or", "then") and word in _VERBS}
    # One opens a ticket or a document. The server's hint tells which.
    verbs = {"read" if verb == "open" and read_only else verb for verb in verbs}
    sounds_read = bool(verbs) and verbs <= _READS
    code = [p for p in parameters if p.is_sql or (p.name in _CODE_PARAMETERS and p.is_text)]
    takes_code = bool(code)

    if dispatch_of(tool):
        return Guess(Effect.CRITICAL, "a dispatcher: it runs whichever tool it is told to", understood=False)
    if code and all(p.is_sql and p.required for p in code) and set(words) <= _RUNS_SQL and len(code) == 1:
        return Guess(Effect.READ, "it runs SQL, and each call's statements decide its effect")
    if verbs & _RUNS_CODE or (takes_code and not (sounds_read and read_only)):
        return Guess(Effect.CRITICAL, "it seems to run code or commands", understood=False)
    if found := sorted(verbs & _CRITICAL_VERBS | _DESTROYS.intersection(words)):
        return Guess(Effect.CRITICAL, f"its name says '{found[0]}'")
    # Moving a page or a ticket can change who sees it. A file's paths are checked.
    only_edits = bool(verbs) and verbs <= (_EDITS | {"move"} if "file" in words else _EDITS)
    if hints.get("destructiveHint") and not only_edits:
        return Guess(Effect.CRITICAL, "its server says that it can destroy data")
    if verbs & _WRITES or (sounds_read and read_only is False):
        if found := [word for word in words if {word, word.removesuffix("s")} & _CRITICAL_THINGS]:
            return Guess(Effect.CRITICAL, f"it changes something, and its name says '{found[0]}'")
        return Guess(Effect.WRITE, "its server says that it is not read-only" if sounds_read else "its name says so")
    if not read_only and (not sounds_read or "query" in verbs):
        return Guess(Effect.CRITICAL, "nothing shows what it does; lower this if you know", understood=False)
    if hints.get("openWorldHint") or _OUTWARD.intersection(words) or any(p.leads_outside for p in parameters):
        return Guess(Effect.FETCH, "it reads, and its arguments may reach others")
    if read_only and not verbs and hints.get("openWorldHint") is False and not takes_code:
        return Guess(Effect.READ, "its server says that it only reads, and reaches nobody")
    if not (sounds_read and read_only) or takes_code:
        return Guess(Effect.FETCH, "it may only read; if so, and its arguments stay with you, make it read")
    return Guess(Effect.READ, "its name and its server both say that it only reads")
