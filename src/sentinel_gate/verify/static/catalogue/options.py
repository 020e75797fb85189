"""Input that a program would read as an option: `git diff --output=FILE` writes a file, with no shell involved."""

import posixpath
import re
from collections.abc import Iterator, Sequence

from sentinel_gate.verify.static.flow.values import Value

# Each has an option that runs a command, or that reads or writes a file of the caller's choice.
_POWERFUL = re.compile(
    r"git|hg|svn|gh|curl|wget|aria2c|yt-dlp|ssh|scp|sftp|rsync|nc|ncat|socat|nmap|tcpdump|tar|zip|unzip|7za?|find|fd|rg|"
    r"ag|[ef]?grep|sed|[gm]?awk|sort|xargs|env|cp|mv|rm|chmod|chown|make|cmake|gcc|go|cargo|mvn|npm|npx|pnpm|yarn|"
    r"pip[\d.]*|uvx?|pytest|docker|podman|kubectl|helm|terraform|aws|gcloud|az|ffmpeg|convert|magick|exiftool|pandoc|"
    r"psql|mysql|sqlite3|openssl|gpg|man|python[\d.]*|node|ruby|perl|php|java|(ba|z|da)?sh"
)
_HARMLESS = re.compile(r"echo|printf|cat|head|tail|wc|ls|stat|df|which|ping6?|traceroute6?|nslookup|host|whois|sleep")
_INTERPRETER = re.compile(r"python[\d.]*|node|ruby|perl|php|java|(ba|z|da)?sh")
_END_OF_OPTIONS = {"--", "--end-of-options"}
# After any other option, the next word is taken to be that option's value.
_TAKES_NO_VALUE = re.compile(
    r"--.*=.*|--no-.*|-\d+|-[qvs]+|-[a-z]{0,2}[vq]|-(sS?L|fsSL|L|rf|la|rn|rni|az|avz)|--(all|cached|staged|stat|oneline|json|"
    r"quiet|silent|verbose|force|recursive|hard|soft|porcelain|name-only|name-status|location|yes|line-number)"
)


def open_arguments(argv: Sequence[Value]) -> Iterator[tuple[str, Value]]:
    """The arguments that are an option if they start with a dash, each with the kind of finding that it would be."""
    programs = [posixpath.basename(text).lower().removesuffix(".exe") for text in argv[0].texts] if argv else []
    if programs and all(map(_HARMLESS.fullmatch, programs)):
        return
    kind = "option" if any(map(_POWERFUL.fullmatch, programs)) else "unknown option"
    is_interpreter, is_value = any(map(_INTERPRETER.fullmatch, programs)), False
    for item in argv[1:]:
        if item.text in _END_OF_OPTIONS:
            return
        if not is_value:
            yield kind, item
        is_option = bool(item.texts) and all(text.startswith("-") for text in item.texts)
        if is_interpreter and not is_option:
            # The rest are given to a script, as data.
            return
        is_value = not is_value and is_option and not all(map(_TAKES_NO_VALUE.fullmatch, item.texts))
