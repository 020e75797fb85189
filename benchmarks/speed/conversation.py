"""Whether a call slows as its conversation grows: python -m benchmarks.speed.conversation"""

import itertools
from collections.abc import Iterator

from benchmarks.gate import write_config
from benchmarks.speed.bench import INBOX, Gate, bench, compare

LONG, SHORT, SAMPLE, ROUNDS = 4000, 100, 30, 10


def after(gate: Gate, calls: int) -> Iterator[bytes]:
    """More mails, in a conversation that has made that many calls. Every other one was a read that brought a mail."""
    conversation = gate.conversation()
    mails = gate.requests("mail", conversation)
    for turn in range(calls // 2 - 1):
        read = gate.agent.call(conversation, "inbox")
        found = INBOX[0] | {"id": f"n{turn}", "body": f"Order {turn} was packed on line {turn % 7} and is due soon."}
        gate.agent.ok("POST", f"/v1/calls/{read['id']}/result", {"result": [found]})
        gate.median_ms(itertools.islice(mails, 1))
    return mails


if __name__ == "__main__":
    with bench() as running:
        server = running.gate(write_config(running.folder, detection=True))
        long, pairs = after(server, LONG), []
        for _ in range(ROUNDS):
            both = (after(server, SHORT - SAMPLE // 2), long)
            pairs.append([server.median_ms(itertools.islice(mails, SAMPLE)) for mails in both])
    compare(f"around call {SHORT}", f"past call {LONG:,}", pairs)
