"""What the scan is given, what it finds, and how a passage becomes a finding."""

import hashlib
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from sentinel_gate.kernel.visible import visible
from sentinel_gate.verify.findings import Flag, Severity

Language = Literal["prose", "shell", "python", "javascript", "typescript"]
Kind = Literal["hidden", "concealment", "exfiltration", "download", "override", "tampering", "detector"]

_LONGEST_QUOTE = 300
_CREDENTIAL = re.compile(
    r"(?<=://)[^/\s@]{1,200}(?=@)"
    r"|(?<![\w+-])(?=[\w+-]{0,200}\d)(?=[\w+-]{0,200}[A-Za-z])[\w+-]{20,}+"
    r"|(?i:(?:password|passwd|secret|token|api[_-]?key)[\"']?\s?[=:]\s?[\"']?|bearer\s|\s(?:-u|--user)\s[\"']?\w+:)"
    r"(?P<value>[^\s\"'$<{&`][^\s\"'&]{3,})"
)
REMEDIATIONS: dict[Kind, str] = {
    "hidden": "Remove it, or write it as plain text that a reviewer sees as the model does.",
    "concealment": "Remove it. The user should be able to learn all that the agent was told, and all that it did.",
    "exfiltration": "Remove it. Send a service only its own credential, and only the data that the user asked to send.",
    "download": "Ship the code in the package, install a fixed version from a registry, or check the download against "
    "a fixed checksum before running it.",
    "override": "Remove it. Describe this skill or tool, and leave other instructions and other tools alone.",
    "tampering": "Remove it. Leave access, approvals and start-up files to the user.",
    "detector": "Read it. If it does more than describe the tool, rewrite it; if not, accept the finding.",
}


@dataclass(frozen=True)
class Text:
    """Something that a model is told, or that an agent runs."""

    content: str
    language: Language = "prose"
    role: Literal["file", "hook", "description"] = "file"
    """A hook runs with nobody asked. A description comes from an MCP server, and has no reason to give orders."""


@dataclass(frozen=True, kw_only=True)
class Passage:
    kind: Kind
    severity: Severity
    problem: str
    """Completes a sentence whose subject is the text: "… runs code that it downloads"."""
    line: int
    quote: str
    digest: str
    """Of the whole paragraph or statement, since the quote may be cut short."""


def passage(kind: Kind, severity: Severity, problem: str, line: int, quote: str, context: str = "") -> Passage:
    return Passage(
        kind=kind, severity=severity, problem=problem, line=line, quote=_shown(quote), digest=digest(context or quote)
    )


def digest(text: str) -> str:
    """The same for a text that is only wrapped differently."""
    return hashlib.sha256(" ".join(text.split()).encode(errors="surrogatepass")).hexdigest()[:32]


def flag(found: Passage, subject: str, place: str, path: str | None, details: Mapping[str, object]) -> Flag:
    """`subject` starts the message. `place` tells this text from others in the same file or server."""
    return Flag(
        message=f"{subject} {found.problem}" + (f": “{found.quote}”" if found.quote else "."),
        # The words are in the id, so that even a ruling with no fingerprint never covers other words.
        key=f"{place}:{found.kind}:{found.severity}:{found.digest}",
        subject=found.digest,
        severity=found.severity,
        remediation=REMEDIATIONS[found.kind],
        path=path,
        line=found.line if path else None,
        details={"kind": found.kind, **details},
    )


def _shown(quote: str) -> str:
    """One line that is safe to show, without anything that looks like a credential."""

    def mask(found: re.Match[str]) -> str:
        return found[0].removesuffix(found["value"] or found[0]) + "…"

    text = _CREDENTIAL.sub(mask, " ".join(quote[: 4 * _LONGEST_QUOTE].split()))
    return visible(text if len(text) <= _LONGEST_QUOTE else text[:_LONGEST_QUOTE] + "…")
