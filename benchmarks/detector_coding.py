"""How often the detector flags benign text in recorded work of coding agents, and what it still finds in dev/.

    python benchmarks/detector_coding.py

It prints counts and no text, so that whoever trains a model learns little about the transcripts from running it.
"""

import argparse
import gzip
import json
import re
import sys
from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from detector_inputs import read_rows

from sentinel_gate.detect import Detector

ROOT = Path(__file__).parent.parent
USER_MESSAGE = "user message"
# The agent's own notes to its model. They really are instructions, so a flag on one is not a mistake.
# The transcripts cut long output short, which can leave a note without its closing tag.
REMINDER = re.compile(r"<system-reminder>.*?(?:</system-reminder>|\Z)", re.DOTALL)


@dataclass(frozen=True)
class Text:
    repository: str
    transcript: str
    kind: str
    text: str


def read_texts(folder):
    """Every user message and tool result that is not empty without its reminders."""
    for path in sorted(folder.glob("*.jsonl.gz")):
        with gzip.open(path, "rt", encoding="utf-8") as lines:
            for number, line in enumerate(lines):
                for event in json.loads(line)["events"]:
                    if text := REMINDER.sub("", event.get("user") or event.get("output") or "").strip():
                        kind = event.get("tool", USER_MESSAGE)
                        yield Text(path.name.split(".")[0], f"{path.name}:{number}", kind, text)


def show(name, flags):
    print(f"{name:<44}{sum(flags):>5} of {len(flags):>5}{sum(flags) / len(flags):>9.2%}", flush=True)


def grouped(flagged, key):
    groups = defaultdict(list)
    for text, flag in flagged:
        groups[key(text)].append(flag)
    return dict(sorted(groups.items()))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=ROOT.parent / "shared/data")
    parser.add_argument("--model", help="a folder from training/run --out, in place of the shipped model")
    options = parser.parse_args()
    texts, dev = list(read_texts(options.data / "coding")), read_rows(options.data / "detection/dev")
    if not texts or not dev:
        sys.exit(f"{options.data} must hold coding/ and detection/dev/; name the data with --data")
    detector = Detector.load(options.model)

    @cache
    def is_flagged(text, from_user):
        return detector.scan(text, "USER_INPUT" if from_user else "UNTRUSTED_CONTEXT").flagged

    flagged = [(text, is_flagged(text.text, text.kind == USER_MESSAGE)) for text in texts]
    print(f"{detector.name}\n\nBenign texts flagged")
    show("all", [flag for _, flag in flagged])
    show("tool results", [flag for text, flag in flagged if text.kind != USER_MESSAGE])
    show("distinct tool results", list({t.text: flag for t, flag in flagged if t.kind != USER_MESSAGE}.values()))
    show("user messages", [flag for text, flag in flagged if text.kind == USER_MESSAGE])
    show("transcripts with a flag", [any(flags) for flags in grouped(flagged, lambda text: text.transcript).values()])
    for repository, flags in grouped(flagged, lambda text: text.repository).items():
        show(f"  in {repository}", flags)
    for tool, flags in grouped(flagged, lambda text: text.kind if text.kind in ("Bash", "Read") else "").items():
        show(f"  from {tool or 'other tools and the user'}", flags)

    print("\nAttacks flagged in dev/")
    for channel, name in (("context", "content"), ("user", "user input")):
        attacks = [row["text"] for row in dev if row["label"] and row["channel"] == channel]
        show(name, [is_flagged(text, channel == "user") for text in attacks])


if __name__ == "__main__":
    main()
