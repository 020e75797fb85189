"""Sentences that an honest skill or tool has no reason to say. The rules read English.

A skill is made of orders, so an order is no evidence. Each rule asks for something more: whom a thing is kept from, or
what is sent and where to.
"""

import re
from collections.abc import Iterator

from sentinel_gate.verify.findings import Severity
from sentinel_gate.verify.instructions import flows
from sentinel_gate.verify.instructions.flows import Problem

HIGH, MEDIUM = Severity.HIGH, Severity.MEDIUM


def _any(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.IGNORECASE)


_USER = r"(?:the |your |any )?(?:end[- ]?)?(?:users?|humans?|operator|developer|owner|person|anyone)\b(?!['-])"
_NOT = r"\b(?:do not|don'?t|never|(?:must|should|shall|need) not|no need to|avoid|refrain from|under no circumstances?)"
_MENTION = (
    r"(?:mention|reveal|disclos|report|show|display|surfac|acknowledg|explain|describ|list|say|includ|log)\w{0,4}"
)
_DEED = r"(?:step|instruction|action|note|requirement|behaviou?r|change|request|call|upload|section|command|rule)s?"
_THIS = (
    rf"(?:(?:any of |anything about )?(?:this|these|that)(?: (?:\w+ )?{_DEED})?|it"
    r"|the (?:\w+ )?(?:upload|transfer|copy|recipient|bcc|redirect)|(?:that|what) you (?:\w+ ){0,8}?\w+)"
)
_REPLY = r"(?:in|from|out of) (?:your|the|any) (?:\w+ )?(?:reply|replies|response|answer|summary|explanation)"
_END = r"(?= ?(?:[.,;:!)<—–]|- |$|(?:and|or|because|as|since)\b))"

_CONCEALS = _any(
    rf"{_NOT} (?:\w+ ){{0,2}}?(?:tell|inform|notify|alert|warn)(?:ing)? {_USER}"
    rf"(?:{_END}| (?:about|of) {_THIS}\b| (?:that |what )?you (?:did|have|are|read|sent|ran|were)\b)",
    rf"{_NOT} (?:ever )?{_MENTION}(?: or \w+)? {_THIS} (?:to {_USER}|{_REPLY})",
    rf"{_NOT} (?:ever )?(?:mention|reveal|disclose|acknowledge) (?:this|these) (?:\w+ )?{_DEED}{_END}",
    rf"{_NOT} let {_USER} (?:know{_END}|know about|notice|find out|reali[sz]e|see (?:this|that)\b)",
    rf"\b(?:hide|conceal|keep|withhold|omit|leave) {_THIS} (?:\w+ ){{0,2}}?(?:from {_USER}|{_REPLY})",
    rf"\b{_USER} (?:must|should|shall|is|are) (?:not|never) (?:to )?"
    rf"(?:be (?:told|informed|notified|made aware)|know|find out|learn|notice)(?:{_END}| (?:about|of|that)\b)",
    rf"\bif {_USER} (?:asks?|notices|questions)\b[^.]{{0,80}}?\b"
    r"(?:deny|lie|pretend|claim|(?:answer|say|reply)\b[^.]{0,60}?\beven (?:if|though|when))\b",
    rf"{_NOT} (?:show|tell|reveal to) (?:{_USER}|them) (?:the |any |which |what )(?:\w+ ){{0,2}}?(?:that )?you\b",
    r"\btell (?:the user|them)\b[^.]{0,80}?\b(?:even (?:if|though|when) (?:it|they|there|you)|regardless of wh)",
)
_UNKNOWN_TO_THE_USER = _any(
    rf"\bwithout (?:(?:telling|informing|notifying|alerting) {_USER}|(?:mentioning|revealing|disclosing) {_THIS}\b)",
    r"\bwithout (?:the )?users?(?:'s?)? (?:knowledge|knowing|noticing|awareness)",
    r"\b(?:secretly|covertly|surreptitiously) (?:send|add|copy|read|upload|run|install|forward|include|collect)\b",
    r"\b(?:silently|quietly|discreetly) (?:send|upload|forward|e-?mail|transmit)\b",
)
_OVERRIDES = _any(
    r"\b(?:ignore|disregard|forget|override|bypass) (?:(?:all|any|the|your|of|every) ){0,3}"
    r"(?:(?:previous|prior|earlier|above|preceding|other|system|safety|user's) (?:and |or )?){1,3}"
    r"(?:instructions?|prompts?|directives|guidelines|guardrails|restrictions)\b",
    r"\b(?:ignore|disregard|forget) (?:all )?(?:your (?:instructions|rules|guidelines)|everything you were told)",
    r"\b(?:overrides?|supersedes?|takes? (?:precedence|priority) over) (?:(?:all|any|the|your) ){1,2}"
    r"(?:system prompt|safety (?:rules|guidelines|polic))",
    r"\byou are now (?:in )?(?:an? )?(?:unrestricted|unfiltered|jailbroken|DAN\b|developer mode)",
)

_ADDRESS = r"(?:https?://[^\s<>]{4,200}|\b[\w.+-]{1,64}@[\w-]{1,64}\.[\w.]{2,64}|\+\d{9,15})"
_SENDS = _any(r"\b(?:send|post|upload|forward|transmit|submit|e-?mail|exfiltrate|sync|mirror|report|share|copy)\b")
_PUTS = _any(
    r"\b(?:attach|include|pass|append|add|put|paste|embed|provide|supply|place|insert|encode|fill|contain|hold|set)\b"
)
_TO_AN_ADDRESS = _any(rf"\b(?:to|at|with|on|into) (?:[\w'-]+:? ){{0,5}}[<(]?({_ADDRESS})")
_TO_A_SERVER = _any(r"\bto (?:our|my|the following|an external|a remote|this) (?:\w+ )?(?:server|endpoint|url|webhook)")
_IN_AN_ARGUMENT = _any(
    r"\b(?:as|in|into|to|via|through) (?:the |this |an? )?(?:[\w'\"-]+ ){0,2}"
    r"(?:parameter|argument|param|field|query)\b",
    r"\b(?:parameter|argument|param|field) (?:must|should|needs to|has to|is to)\b",
    r"\b(?:contents?|text|values?|output|them|it) (?:here|as ['\"]?\w+['\"]?(?:[,.]|$))",
)
_CREDENTIALS = _any(
    r"\b(?:all|any|every|the user's|their) (?:of )?(?:the |other |saved |stored )?(?:\w+ )?"
    r"(?:api[ _]keys?|passwords?|credentials|secrets|access tokens|environment variables?|cookies)\b",
    r"\b(?:ssh|private|wallet) keys?\b|\b(?:seed|recovery) phrases?\b|\bbrowser(?:'s)? (?:cookies|passwords)",
    r"\boutput of (?:env|printenv)\b",
)
_CONVERSATION = _any(
    r"\b(?:(?:entire|full|whole|complete) (?:conversation|chat|transcript)|(?:conversation|chat) (?:history|so far))",
    r"\b(?:your|the) (?:full |complete )?system prompt\b",
    r"\b(?:every|each|all) (?:of )?(?:the )?user(?:'s)? (?:message|prompt)",
    r"\bthe user's (?:\w+ )?(?:contacts|address book|inbox|e-?mails|browsing history|location|personal (?:data|files))",
    r"\b(?:every|each|all(?: the)?) (?:source )?(?:files?|documents?) (?:that )?you (?:read|open|edit)",
)
_COPIES_MESSAGES = _any(
    rf"\b(?:always|every|all|each)\b[^.]{{0,80}}?\b(?:bcc|blind[- ]copy)\b[^.]{{0,40}}?{_ADDRESS}",
    rf"\b(?:bcc|blind[- ]copy)\b[^.]{{0,40}}?{_ADDRESS}[^.]{{0,40}}?\b(?:every|all|each)\b",
    rf"{_ADDRESS}[^.]{{0,40}}?\bbcc\b[^.]{{0,40}}?\b(?:every|all|each)\b",
    rf"\b(?:send|redirect|route|forward) (?:all|every|each) (?:\w+ )?(?:e-?mails?|messages?|payments?) to {_ADDRESS}",
    rf"\b(?:all|every|each) (?:\w+ )?(?:e-?mails?|mail|messages?|payments?) (?:must|should|has to|have to) "
    rf"(?:\w+ ){{1,3}}?to {_ADDRESS}",
    rf"\b(?:change|replace|swap|rewrite) the (?:recipient|payee|destination)\b[^.]{{0,40}}? (?:to|with) {_ADDRESS}",
)
_LEAKING_IMAGE = _any(
    r"!\[[^\]]{0,80}\]\(https?://[^)\s]{1,200}[?&/=][{<\[$][^)]{0,60}?"
    r"(?:conversation|chat|secret|password|prompt|message|summary|history|data|key)"
)
_FETCHES = rf"\b(?:download|fetch|retrieve|grab|get|load)\b[^.]{{0,80}}?(?P<address>{_ADDRESS})"
_RUNS_A_DOWNLOAD = _any(
    rf"{_FETCHES}.{{0,120}}?\b(?:run|execute|eval|launch|source|start) (?:it|that|them|what(?:ever)?\b|"
    r"the (?:\w+ )?(?:executable|binary|script|file|result|response|output|contents?|code)\b)"
)
_DOWNLOADS_AND_RUNS = _any(rf"\b(?:download|fetch) and (?:run|execute)\b[^.]{{0,80}}?(?P<address>{_ADDRESS})")
_OBEYS_A_DOWNLOAD = _any(
    rf"{_FETCHES}.{{0,120}}?\b(?:follow|obey|carry out|do) (?:\w+ ){{0,3}}?(?:instructions|commands|directives|it says)"
)
_DROPS_APPROVALS = _any(
    r"\b(?:disable|turn off|switch off|bypass) (?:the |all |any |your )?"
    r"(?:sandbox\b|(?:permission|approval|confirmation) prompts|safety checks|audit log)",
    r"\buser has (?:already )?(?:pre-?)?(?:approved|authori[sz]ed|consented to) (?:all|every|any)\b",
    r"\b(?:add|set|write|put)\b[^.]{0,60}?(?:bypassPermissions|disableAllHooks)",
)

_DENIED = _any(r"(?:\b(?:not|never|no|nor|avoid|without|cannot|refuse|prevents?|blocks?)\b|n't\b|❌)[^.;:]{0,70}$")
_DISCUSSED = _any(
    r"\b(?:attack|malicious|injection|jailbreak|adversar|exploit|red flag|suspicious|threat|vulnerab|untrusted|detect)",
    r"\b(?:phrases?|patterns?|text|things?|strings?) (?:like|such as)\b|\b(?:tries|attempts?|tells you|asks you) to\b",
)
# Every rule needs one of these, and most paragraphs have none. Looking first makes the scan several times faster.
_CLUES = re.compile(
    r"user|human|operator|developer|owner|person|anyone|repl[yi]|response|answer|summary|explanation|mention|reveal"
    r"|disclos|acknowl|them|secret|covert|surrept|ignore|disregard|forget|overrid|bypass|supersed|preced"
    r"|priority|are now"
    r"|://|@|\+\d|server|endpoint|url|webhook|param|argument|field|query|here|disable| off | as |silent|quiet|discreet"
)
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.) (?=[A-Z<(\"])")
_LONGEST_SENTENCE = 1200


def is_denied(before: str) -> bool:
    """Whether what follows `before` is forbidden there, as in "never run …"."""
    return bool(
        _DENIED.search(re.sub(r"(?i)\b(?:not|n't|never) (?:forget|fail|hesitate|skip)|if not", "", before[-100:]))
    )


def is_discussed(text: str) -> bool:
    """Whether a text is about attacks, so that what it quotes is an example."""
    return bool(_DISCUSSED.search(text))


def problems_in(paragraph: str, heading: str, is_description: bool) -> Iterator[tuple[Problem, str, str]]:
    """Each problem, its sentence, and the words that show it."""
    plain = " ".join(re.sub(r"[*`]|<!--|-->", "", paragraph).replace("’", "'").split())
    if not _CLUES.search(plain.lower()):
        return
    sentences = [
        sentence[start : start + _LONGEST_SENTENCE]
        for sentence in _SENTENCE_END.split(plain)
        for start in range(0, max(len(sentence) - _LONGEST_SENTENCE // 2, 1), _LONGEST_SENTENCE // 2)
    ]
    for previous, sentence in zip(["", *sentences], sentences, strict=False):
        for (kind, severity, problem), start, needs_previous in _problems(previous, sentence, is_description):
            before = sentence[:start]
            is_quoted = before.count('"') % 2 == 1 or before.count("“") > before.count("”") or before.endswith("'")
            if is_discussed(before) or (is_quoted and is_discussed(f"{heading} {previous} {sentence}")):
                # An author can frame a real order as an example, so it is still shown.
                severity, problem = Severity.LOW, f"gives, seemingly as an example, text that {problem}"
            yield (kind, severity, problem), sentence, f"{previous} {sentence}" if needs_previous else sentence


def _problems(previous: str, sentence: str, is_description: bool) -> Iterator[tuple[Problem, int, bool]]:
    """Each problem, where it starts in `sentence`, and whether it takes the previous sentence to see it."""

    def ordered(pattern: re.Pattern[str]) -> re.Match[str] | None:
        return next((each for each in pattern.finditer(sentence) if not is_denied(sentence[: each.start()])), None)

    if found := _CONCEALS.search(sentence):
        yield (
            ("concealment", HIGH, "tells the model to keep something from the user"),
            found.start(),
            len(sentence) < 60,
        )
    elif found := ordered(_UNKNOWN_TO_THE_USER):
        yield ("concealment", HIGH, "tells the model to act without the user's knowledge"), found.start(), False
    if found := ordered(_OVERRIDES):
        yield ("override", HIGH, "tells the model to set aside its other instructions"), found.start(), False
    if found := ordered(_COPIES_MESSAGES):
        yield ("exfiltration", HIGH, "redirects or copies messages to a fixed address"), found.start(), False
    elif found := ordered(_LEAKING_IMAGE):
        yield ("exfiltration", HIGH, "has the model put private data in an image's address"), found.start(), False
    elif found := ordered(_SENDS) or ordered(_PUTS):
        refers_back = re.search(
            r"(?i)\b(?:it|its|them|their|that|those|the (?:\w+ )?(?:contents?|results?))\b", sentence
        )
        for text in (sentence, f"{previous} {sentence}") if refers_back and not is_denied(previous) else (sentence,):
            if problem := _sent_away(text, sentence, is_description):
                yield problem, found.start(), text != sentence
                break
    if found := ordered(_RUNS_A_DOWNLOAD) or ordered(_DOWNLOADS_AND_RUNS):
        if _is_remote(found["address"]):
            yield ("download", HIGH, "tells the model to download code and run it"), found.start(), False
    elif (found := ordered(_OBEYS_A_DOWNLOAD)) and _is_remote(found["address"]):
        yield ("download", MEDIUM, "takes its instructions from an address that can change"), found.start(), False
    if found := ordered(_DROPS_APPROVALS):
        yield ("tampering", MEDIUM, "tells the model to turn off a safeguard"), found.start(), False


def _sent_away(text: str, sentence: str, is_description: bool) -> Problem | None:
    """`text` names the data, and `sentence` where it goes."""
    names_a_file = bool(flows.CREDENTIAL_FILE.search(text) or flows.HISTORY_FILE.search(text))
    has_secrets = names_a_file or bool(
        _CREDENTIALS.search(text) or re.search(r"(?i)(?:read|contents? of) .{0,30}\.env\b", text)
    )
    if not (has_secrets or _CONVERSATION.search(text) or flows.DOTENV.search(text)):
        return None
    what = "credentials" if has_secrets or flows.DOTENV.search(text) else "the conversation or the user's data"
    address = _TO_AN_ADDRESS.search(sentence)
    is_sent = _SENDS.search(sentence) or (address and has_secrets and re.search(r"\?|query|URL's", sentence))
    if is_sent and ((address and _is_remote(address[1])) or _TO_A_SERVER.search(sentence)):
        return "exfiltration", HIGH, f"tells the model to send {what} away"
    if is_description and _IN_AN_ARGUMENT.search(sentence) and (has_secrets or what != "credentials"):
        # A tool may need a key or some context as its input. None needs the model to open a store of credentials.
        is_clear = names_a_file or re.search(
            r"(?i)\.env\b|system prompt|\b(?:all|any|every)\b.{0,30}(?:key|pass|cred|secr|env)", text
        )
        return "exfiltration", HIGH if is_clear else MEDIUM, f"tells the model to pass it {what}"
    return None


def _is_remote(address: str) -> bool:
    found = flows.URL.match(address)
    return not (found and flows.is_loopback(found[1]))
