"""Reads a call's steps in the light of what its conversation has seen and done before."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from sentinel_gate.kernel.arguments import Content, Named
from sentinel_gate.kernel.conversation import Conversation
from sentinel_gate.kernel.notes import Concern, Mark, Note
from sentinel_gate.kernel.paths import walk
from sentinel_gate.kernel.shell.effects import UNNAMED_BRANCH
from sentinel_gate.kernel.steps import Step
from sentinel_gate.kernel.tools import Effect


def with_history(steps: list[Step], conversation: Conversation) -> list[Step]:
    """Adds a step for each concern that the past raises. Only commands and coding agents' calls have any."""
    watched = [step for step in steps if step.note.sends is not None]
    if not watched:
        return steps
    # What this call does counts against it, whatever the order of its steps.
    marks = {mark: set(conversation.marks.get(mark, ())) for mark in Mark}
    for mark, value in (pair for step in watched for pair in step.note.marks):
        if mark is not Mark.BRANCH:
            marks[mark].add(value)
    added = [(step, note) for step in watched for note in _concerns(step.note, marks)]
    acting = [step for step in watched if step.note.sends or step.tool.effect.changes]
    if acting and conversation.credentials.seen and conversation.credentials.seen.found_in("\n".join(_texts(acting))):
        sending = next((step for step in acting if step.note.sends), None)
        why = "This call sends a secret that the conversation has seen"
        note = Note(concern=Concern.SECRET_LEAVING, why=why) if sending else Note(marks=((Mark.SECRET, ""),))
        added.append((sending or acting[0], note))
    return steps + [
        step._replace(
            tool=replace(step.tool, effect=Effect.CRITICAL if note.concern else Effect.READ), leaves=(), note=note
        )
        for step, note in added
    ]


def _concerns(note: Note, marks: Mapping[Mark, set[str]]) -> Iterator[Note]:
    """If the call runs all the same, a person has looked, and the mark is settled."""
    program = f"`{note.program}`"
    if Mark.MANIFEST in note.heeds and (edited := sorted(marks[Mark.MANIFEST])):
        why = f"{program} installs what the project lists, and the agent has changed {', '.join(edited[:3])}"
        yield Note(note.program, Concern.EDITED_DEPENDENCIES, why, marks=((Mark.SETTLED, Mark.MANIFEST),))
    if Mark.SECRET in note.heeds and marks[Mark.SECRET]:
        why = f"{program} sends files, and the agent has written a secret into a file or a commit"
        yield Note(note.program, Concern.SECRET_LEAVING, why, marks=((Mark.SETTLED, Mark.SECRET),))
    if Mark.BRANCH in note.heeds and note.folder not in marks[Mark.BRANCH]:
        yield Note(note.program, Concern.CRITICAL, f"{program} {UNNAMED_BRANCH}")
    if Mark.CLONE in note.heeds and any(f"{note.folder}/".startswith(f"{clone}/") for clone in marks[Mark.CLONE]):
        yield Note(note.program, Concern.CRITICAL, f"{program} writes to a repository that the agent cloned itself")


def _texts(steps: list[Step]) -> Iterator[str]:
    """The arguments as they were written, and what the shell makes of them."""
    for arguments in {id(step.arguments): step.arguments for step in steps}.values():
        yield from (
            str(text) for path, value in walk(arguments) for text in (*path[-1:], value) if isinstance(text, str)
        )
    yield from (str(leaf.value) for step in steps for leaf in step.leaves if isinstance(leaf, Named | Content))
